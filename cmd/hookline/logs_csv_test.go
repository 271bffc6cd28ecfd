package main

import "testing"

func TestTextStaysTextInASpreadsheet(t *testing.T) {
	for _, cell := range []string{"=1+1", "+1", "-5", "@SUM(A1)", " =1", "\t=1", "＝1", "007", "1e5", "1.50", "9007199254740993"} {
		if got := spreadsheetText(cell); got != "'"+cell {
			t.Errorf("%q became %q", cell, got)
		}
	}
	for _, cell := range []string{"", "OK", "1042", "order-7", "e", `{"a": "=1"}`, "3fa85f64-5717-4562-b3fc-2c963f66afa6"} {
		if got := spreadsheetText(cell); got != cell {
			t.Errorf("%q became %q", cell, got)
		}
	}
}

package main

import (
	"maps"
	"strings"
	"testing"
	"time"
)

func TestAMomentIsADateOrADistance(t *testing.T) {
	var m moment
	if !m.past().IsZero() || !m.future().IsZero() {
		t.Error("a flag that was not given names a time")
	}
	if err := m.UnmarshalText([]byte(" 2d ")); err != nil || time.Since(m.past()).Round(time.Hour) != 48*time.Hour || time.Until(m.future()).Round(time.Hour) != 48*time.Hour {
		t.Errorf("2d is %v, %v", m, err)
	}
	if err := m.UnmarshalText([]byte("2026/3/1 14:30")); err != nil || !m.past().Equal(time.Date(2026, 3, 1, 14, 30, 0, 0, time.UTC)) {
		t.Errorf("the date is %v, %v", m, err)
	}
	for _, text := range []string{"", "0", "2026", "-1h", "03/01/2026", "yesterday"} {
		if m.UnmarshalText([]byte(text)) == nil {
			t.Errorf("%q was read as %v", text, m)
		}
	}
}

func TestHeaders(t *testing.T) {
	got, err := parseHeaders([]string{"Authorization: Basic YQ==", " X-Url=https://a.example/ ", "", "X-Empty:"})
	if want := map[string]string{"Authorization": "Basic YQ==", "X-Url": "https://a.example/", "X-Empty": ""}; err != nil || !maps.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
	for _, lines := range [][]string{{"s3cret"}, {": s3cret"}, {"A: s3cret", "a: s3cret"}} {
		if _, err := parseHeaders(lines); err == nil || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%q: got %v", lines, err)
		}
	}
}

func FuzzArguments(f *testing.F) {
	for _, seed := range []string{"90d", "2026-03-01T14:30:00+02:00", "X-Key: a=b", "=1+1", " ＠x"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var m moment
		if m.UnmarshalText([]byte(text)) == nil && m.past().After(m.future()) {
			t.Errorf("%q: the past follows the future", text)
		}
		headers, _ := parseHeaders([]string{text})
		for name, value := range headers {
			if name == "" || !strings.Contains(text, name) || !strings.Contains(text, value) {
				t.Errorf("%q became %q", text, headers)
			}
		}
		if cell := spreadsheetText(text); !strings.HasSuffix(cell, text) || strings.IndexAny(strings.TrimSpace(cell), "=+-@") == 0 {
			t.Errorf("%q became the cell %q", text, cell)
		}
	})
}

package main

import (
	"fmt"
	"io"
	"slices"
	"time"
)

const unmet = "**no**"

type row struct{ measure, result, target, verdict string }

// report is the table that a run prints, in Markdown.
type report struct{ rows []row }

func (r *report) add(measure, result, target string, met bool) {
	verdict := unmet
	if met {
		verdict = "yes"
	}
	r.rows = append(r.rows, row{measure, result, target, verdict})
	progress("  %s: %s", measure, result)
}

// note adds a figure that has no target.
func (r *report) note(measure, result string) {
	r.rows = append(r.rows, row{measure: measure, result: result})
	progress("  %s: %s", measure, result)
}

func (r *report) print(w io.Writer) {
	fmt.Fprint(w, "\n| Measure | Result | Target | Met |\n|---|---|---|---|\n")
	for _, each := range r.rows {
		fmt.Fprintf(w, "| %s | %s | %s | %s |\n", each.measure, each.result, each.target, each.verdict)
	}
}

// percentile takes a share from 0 to 1.
func percentile(samples []time.Duration, share float64) time.Duration {
	sorted := slices.Sorted(slices.Values(samples))
	return sorted[int(share*float64(len(sorted)-1))]
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.2f s", d.Seconds()) }

func ms(d time.Duration) string { return fmt.Sprintf("%.1f ms", d.Seconds()*1000) }

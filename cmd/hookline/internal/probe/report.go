package probe

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
)

// Check names one thing that a receiver must do.
type Check string

// The checks, in the order of a report.
const (
	CheckValid          Check = "valid delivery"
	CheckDuplicate      Check = "duplicate"
	CheckBadSignature   Check = "bad signature"
	CheckStaleTimestamp Check = "stale timestamp"
	CheckNoRedirect     Check = "no redirect"
)

// Verdict is how a check ended.
type Verdict string

// The verdicts. Skip means that the check could show nothing, and says why.
const (
	Pass Verdict = "pass"
	Fail Verdict = "fail"
	Skip Verdict = "skip"
)

// Result is one row of a report.
type Result struct {
	Check   Check   `json:"check"`
	Verdict Verdict `json:"verdict"`
	// StatusCode is 0 where no response came, and DurationMs where no request was made.
	StatusCode int     `json:"statusCode,omitzero"`
	DurationMs float64 `json:"durationMs,omitzero"`
	Detail     string  `json:"detail"`
}

// Report has a result for every check.
type Report struct {
	Results []Result `json:"results"`
}

// Passed reports that no check failed.
func (r Report) Passed() bool {
	return !slices.ContainsFunc(r.Results, func(result Result) bool { return result.Verdict == Fail })
}

// WriteTable prints the results in aligned columns.
func (r Report) WriteTable(w io.Writer) error {
	rows := []string{"CHECK\tRESULT\tSTATUS\tTIME\tDETAIL\n"}
	for _, result := range r.Results {
		status, took := "-", "-"
		if result.StatusCode != 0 {
			status = strconv.Itoa(result.StatusCode)
		}
		if result.DurationMs != 0 {
			took = fmt.Sprintf("%.1fms", result.DurationMs)
		}
		rows = append(rows, fmt.Sprintf("%s\t%s\t%s\t%s\t%s\n", result.Check, strings.ToUpper(string(result.Verdict)), status, took, result.Detail))
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if _, err := io.WriteString(table, strings.Join(rows, "")); err != nil {
		return err
	}
	return table.Flush()
}

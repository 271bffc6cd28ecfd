package audit

import (
	"cmp"
	"slices"

	"github.com/google/uuid"
)

// Rule names a way to break the contract.
type Rule string

// The rules. docs/audit.md describes each.
const (
	TooMany       Rule = "too-many"
	TooEarly      Rule = "too-early"
	AfterSuccess  Rule = "after-success"
	AfterWindow   Rule = "after-window"
	RetryAfter    Rule = "retry-after"
	WrongAction   Rule = "wrong-action"
	WrongWait     Rule = "wrong-wait"
	WrongEnding   Rule = "wrong-ending"
	Unrequested   Rule = "unrequested"
	UnknownPolicy Rule = "unknown-policy"
)

// Breach is a fact that its log's policy does not allow.
type Breach struct {
	Place
	Rule   Rule      `json:"rule"`
	LogID  uuid.UUID `json:"logId"`
	Detail string    `json:"detail"`

	file int
}

// maxListed bounds a report's memory where everything is a breach.
const maxListed = 1000

// Report is what [Verify] found.
type Report struct {
	// Damage, if set, is all that counts: nothing in a damaged file is judged.
	Damage  *DamageError `json:"damage"`
	Exports []Export     `json:"exports"`
	// Notes qualify the result, and are no fault.
	Notes []string `json:"notes"`

	Facts int `json:"facts"`
	// Logs were held to their policies, with this many Attempts. OpenLogs of them have not ended.
	Logs     int `json:"logs"`
	Attempts int `json:"attempts"`
	OpenLogs int `json:"openLogs"`
	// PartialLogs lack their start or an attempt, and so were not judged.
	PartialLogs int `json:"partialLogs"`
	// Repeats are attempts that a later run of the dispatcher made again.
	Repeats int `json:"repeats"`
	// Late attempts began more than a second after they were due.
	Late       int   `json:"late"`
	MostLateMs int64 `json:"mostLateMs"`

	BreachCount int `json:"breachCount"`
	// Breaches holds the first 1,000, in the order of their lines.
	Breaches []Breach `json:"breaches"`
}

// Passed reports that the files are intact and show no breach.
func (r *Report) Passed() bool { return r.Damage == nil && r.BreachCount == 0 }

func (r *Report) add(b Breach) {
	r.BreachCount++
	if r.Breaches = append(r.Breaches, b); len(r.Breaches) >= 2*maxListed {
		r.keepFirstBreaches()
	}
}

func (r *Report) keepFirstBreaches() {
	slices.SortStableFunc(r.Breaches, func(a, b Breach) int { return cmp.Or(cmp.Compare(a.file, b.file), cmp.Compare(a.Line, b.Line)) })
	r.Breaches = r.Breaches[:min(len(r.Breaches), maxListed)]
}

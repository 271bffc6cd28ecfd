package policy

import (
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"
)

const day = 24 * time.Hour

// Duration is a time.Duration that is text in JSON, YAML and flags: Go's units
// plus d, which is 24 hours.
type Duration time.Duration

// A capital M is left out: read as minutes, a retention of "6M" would delete
// what its author meant to keep for six months.
const durationTerm = `(\d+\.?\d*|\.\d+)\s*((?i:ns|us|µs|ms|s|h|d)|m)\s*`

var (
	durationTerms = regexp.MustCompile(durationTerm)
	wholeDuration = regexp.MustCompile(`^(?:` + durationTerm + `)+$`)
)

// ParseDuration reads text such as 250ms, 1h30m or 30d. It refuses negative
// values, and numbers other than 0 that have no unit.
func ParseDuration(text string) (time.Duration, error) {
	trimmed := strings.TrimSpace(text)
	switch {
	case trimmed == "0":
		return 0, nil
	case strings.HasPrefix(trimmed, "-"):
		return 0, fmt.Errorf("%.40q is negative; write a duration like 5m", text)
	case !wholeDuration.MatchString(trimmed):
		return 0, fmt.Errorf("%.40q is not a duration; write it like 5m", text)
	}
	var total time.Duration
	for _, term := range durationTerms.FindAllStringSubmatch(trimmed, -1) {
		unit, scale := strings.ToLower(term[2]), time.Duration(1)
		switch unit {
		case "d":
			unit, scale = "h", 24
		case "μs":
			unit = "us"
		}
		d, err := time.ParseDuration(term[1] + unit)
		if err != nil || d > (math.MaxInt64-total)/scale {
			return 0, fmt.Errorf("%.40q is too long; a duration holds 292 years at most", text)
		}
		total += d * scale //nolint:durationcheck // scale is a plain factor.
	}
	return total, nil
}

// Std returns the duration as the standard library's type.
func (d Duration) Std() time.Duration { return time.Duration(d) }

// String prints the duration without its zero parts: 5m, 1h30m, 30d. Up to 72
// hours it counts in hours.
func (d Duration) String() string {
	rest := d.Std()
	if rest <= 0 {
		return rest.String()
	}
	var text strings.Builder
	take := func(unit time.Duration, name string) {
		if rest >= unit {
			fmt.Fprintf(&text, "%d%s", int64(rest/unit), name)
			rest %= unit
		}
	}
	if rest > 3*day {
		take(day, "d")
	}
	take(time.Hour, "h")
	take(time.Minute, "m")
	if rest > 0 {
		text.WriteString(rest.String())
	}
	return text.String()
}

// MarshalText writes what String prints.
func (d Duration) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText reads what ParseDuration does.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := ParseDuration(string(text))
	if err != nil {
		return err
	}
	*d = Duration(parsed)
	return nil
}

// orNull lets JSON show an optional duration that is not set as null.
func (d Duration) orNull() *Duration {
	if d == 0 {
		return nil
	}
	return &d
}

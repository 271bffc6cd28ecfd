package sieve

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"
)

var (
	// In a query string, an offset's + arrives as a space unless it was encoded.
	timePattern = regexp.MustCompile(`(?i)^(\d{4})[-/](\d\d?)[-/](\d\d?)` +
		`(?:(?:T| +)(\d\d?):(\d\d)(?::(\d\d)([.,]\d+)?)?` +
		`(?: *([-+ ])([01]\d|2[0-3])(?::?([0-5]\d))?)?)?(?: *(Z|UTC))?$`)
	yearLastPattern = regexp.MustCompile(`^\d\d?[-/.]\d\d?[-/.]\d{2,4}`)
)

// ParseTime reads a date, year first, with or without a time and an offset.
// What is left out means midnight and UTC. The result is in UTC and in whole
// microseconds, as the record's times are.
func ParseTime(text string) (time.Time, error) {
	const advice = "write it like 2026-03-01 or 2026-03-01T14:30:00Z"
	text = strings.TrimSpace(text)
	m := timePattern.FindStringSubmatch(text)
	if m == nil && yearLastPattern.MatchString(text) {
		return time.Time{}, errorf("the date %.80q is ambiguous; %s", text, advice)
	}
	if m == nil || m[8] != "" && m[11] != "" {
		return time.Time{}, errorf("%.80q is not a date; %s", text, advice)
	}
	sign := cmp.Or(strings.TrimSpace(m[8]), "+")
	t, err := time.Parse(time.RFC3339, fmt.Sprintf("%s-%02s-%02sT%02s:%02s:%02s%s%s%02s:%02s",
		m[1], m[2], m[3], m[4], m[5], m[6], m[7], sign, m[9], m[10]))
	if err != nil {
		return time.Time{}, errorf("%.80q names a day or a time that does not exist; %s", text, advice)
	}
	return t.UTC().Truncate(time.Microsecond), nil
}

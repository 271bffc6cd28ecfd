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

// Moment is a time as someone wrote it.
type Moment struct {
	At time.Time
	// DateAlone is set if no time of day was written. At is then midnight.
	DateAlone bool
}

// EndOfRange returns the last instant of the range from since until m. That is
// m.At, unless m is the date that the range begins with, which means all that day.
func (m Moment) EndOfRange(since time.Time) time.Time {
	if m.DateAlone && m.At.Equal(since) {
		return EndOfDay(m.At)
	}
	return m.At
}

// EndOfDay returns the last microsecond of the day that begins at midnight.
func EndOfDay(midnight time.Time) time.Time { return midnight.Add(24*time.Hour - time.Microsecond) }

// ParseTime is [ParseMoment] where a date alone is its midnight.
func ParseTime(text string) (time.Time, error) {
	m, err := ParseMoment(text)
	return m.At, err
}

// ParseMoment reads a date, year first, with or without a time and an offset.
// What is left out means midnight and UTC. The result is in UTC and in whole
// microseconds, as the record's times are.
func ParseMoment(text string) (Moment, error) {
	const advice = "write it like 2026-03-01 or 2026-03-01T14:30:00Z"
	text = strings.TrimSpace(text)
	m := timePattern.FindStringSubmatch(text)
	if m == nil && yearLastPattern.MatchString(text) {
		return Moment{}, errorf("the date %.80q is ambiguous; %s", text, advice)
	}
	if m == nil || m[8] != "" && m[11] != "" {
		return Moment{}, errorf("%.80q is not a date; %s", text, advice)
	}
	sign := cmp.Or(strings.TrimSpace(m[8]), "+")
	t, err := time.Parse(time.RFC3339, fmt.Sprintf("%s-%02s-%02sT%02s:%02s:%02s%s%s%02s:%02s",
		m[1], m[2], m[3], m[4], m[5], m[6], m[7], sign, m[9], m[10]))
	if err != nil {
		return Moment{}, errorf("%.80q names a day or a time that does not exist; %s", text, advice)
	}
	return Moment{At: t.UTC().Truncate(time.Microsecond), DateAlone: m[4] == ""}, nil
}

func isDate(text string) bool {
	m, err := ParseMoment(text)
	return err == nil && m.DateAlone
}

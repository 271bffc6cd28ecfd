package contract

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize/english"

	"github.com/hookline/hookline/policy"
)

// Text is a clause's sentences, one point an entry.
type Text []string

func (t *Text) say(format string, args ...any) { *t = append(*t, fmt.Sprintf(format, args...)) }

// spoken writes a duration exactly and in words: "4 hours 18 minutes 13 seconds".
func spoken(d policy.Duration) string {
	rest := d.Std()
	var parts []string
	take := func(unit time.Duration, name string) {
		if rest >= unit {
			parts = append(parts, english.Plural(int(rest/unit), name, ""))
			rest %= unit
		}
	}
	if rest >= 48*time.Hour {
		take(24*time.Hour, "day")
	}
	take(time.Hour, "hour")
	take(time.Minute, "minute")
	switch {
	case rest == time.Second:
		parts = append(parts, "1 second")
	case rest > 0 || len(parts) == 0:
		parts = append(parts, strconv.FormatFloat(float64(rest)/float64(time.Second), 'f', -1, 64)+" seconds")
	}
	return strings.Join(parts, " ")
}

func spokenRange(least, most policy.Duration) string {
	if least == most {
		return spoken(least)
	}
	return spoken(least) + " to " + spoken(most)
}

func anyOf(words []string) string { return english.WordSeries(words, "or") }

// code puts text in a code span that nothing in it can close. Text with a line
// break or another invisible character is shown as a quoted string.
func code(text string) string {
	if text == "" || text != strings.TrimSpace(text) || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		text = strconv.Quote(text)
	}
	longest := longestBackticks(text)
	if longest > 0 {
		text = " " + text + " "
	}
	fence := strings.Repeat("`", longest+1)
	return fence + text + fence
}

func longestBackticks(text string) (longest int) {
	run := 0
	for _, r := range text {
		if run++; r != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	return longest
}

// Package printable keeps strangers' text from driving a terminal.
package printable

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// Line writes control characters, line breaks and the marks that reorder text
// as escapes such as \x1b, and bytes that are not UTF-8 as U+FFFD.
func Line(text string) string {
	return replace(text, unsafe, func(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") })
}

// JSON escapes those that an encoder leaves as they are. The document's meaning stays the same.
func JSON(document string) string {
	return replace(document, func(r rune) bool { return r >= ' ' && unsafe(r) }, func(r rune) string { return fmt.Sprintf(`\u%04x`, r) })
}

// Short is [Line], cut after limit characters.
func Short(text string, limit int) string {
	if cut := fmt.Sprintf("%.*s", limit, text); len(cut) < len(text) {
		text = cut + "…"
	}
	return Line(text)
}

func unsafe(r rune) bool {
	return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

func replace(text string, matches func(rune) bool, escape func(rune) string) string {
	var out strings.Builder
	out.Grow(len(text))
	for _, r := range text {
		if matches(r) {
			out.WriteString(escape(r))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

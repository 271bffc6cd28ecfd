package sieve

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// The characters that [Phrase] treats apart.
const (
	// Spaces are those of JSON.
	Spaces = " \t\r\n"
	// Punctuation is what JSON may have spaces around.
	Punctuation = "{}[]:,"
)

// ShortEscapes maps the letter after a backslash to what it stands for in a JSON string.
var ShortEscapes = map[byte]rune{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// Phrase is what the operator ~= looks for: text as a person reads it, however a publisher wrote it. It
// is in one letter case, has no spaces beside [Punctuation], and one space for any other run of them.
type Phrase string

// NewPhrase takes text as it was typed.
func NewPhrase(text string) Phrase { return Phrase(squeeze(Fold(strings.Trim(text, Spaces)))) }

// In reports whether text holds p, as it stands or once its JSON escapes are read. text need not be JSON.
func (p Phrase) In(text string) bool {
	return p.inPlain(text) || strings.Contains(text, `\`) && p.inPlain(readEscapes(text))
}

func (p Phrase) inPlain(text string) bool {
	if text = Fold(text); strings.ContainsAny(string(p), " "+Punctuation) {
		text = squeeze(text)
	}
	return strings.Contains(text, string(p))
}

func squeeze(text string) string {
	var squeezed strings.Builder
	squeezed.Grow(len(text))
	spaced, afterMark := false, false
	for _, b := range []byte(text) {
		if strings.IndexByte(Spaces, b) >= 0 {
			spaced = true
			continue
		}
		isMark := strings.IndexByte(Punctuation, b) >= 0
		if spaced && !isMark && !afterMark {
			squeezed.WriteByte(' ')
		}
		squeezed.WriteByte(b)
		spaced, afterMark = false, isMark
	}
	return squeezed.String()
}

// readEscapes keeps a backslash that begins none.
func readEscapes(text string) string {
	var plain strings.Builder
	plain.Grow(len(text))
	for {
		at := strings.IndexByte(text, '\\')
		if at < 0 {
			return plain.String() + text
		}
		r, length := leadingEscape(text[at:])
		plain.WriteString(text[:at])
		plain.WriteRune(r)
		text = text[at+length:]
	}
}

// leadingEscape takes text that begins with a backslash.
func leadingEscape(text string) (r rune, length int) {
	const unitLength = len(`\u0000`)
	unitAt := func(at int) (rune, bool) {
		if len(text) < at+unitLength || text[at:at+2] != `\u` {
			return 0, false
		}
		unit, err := strconv.ParseUint(text[at+2:at+unitLength], 16, 16)
		return rune(unit), err == nil
	}
	if first, found := unitAt(0); found {
		second, _ := unitAt(unitLength)
		if pair := utf16.DecodeRune(first, second); pair != utf8.RuneError {
			return pair, 2 * unitLength
		}
		return first, unitLength
	}
	if len(text) > 1 {
		if r, found := ShortEscapes[text[1]]; found {
			return r, 2
		}
	}
	return '\\', 1
}

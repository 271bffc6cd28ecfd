package views

import (
	"fmt"
	"strings"
	"sync"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/hookline/hookline/internal/sieve"
)

// PostgreSQL matches text by a regular expression that lists each character's
// spellings, because lower() follows the server's locale and cannot take bytes.

// anyBytes skips whole bytes only, so that digits do not match inside an escape.
const anyBytes = `(?:[^\\]|\\\\|\\[0-7]{3})*`

func matchesPattern(expr, pattern string) fragment {
	return frag("encode("+expr+`, 'escape') COLLATE "C" ~ ?`, pattern)
}

func (postgresDialect) matchFolded(expr, text string, atStart, atEnd bool) fragment {
	var pattern strings.Builder
	pattern.WriteString("^")
	if !atStart {
		pattern.WriteString(anyBytes)
	}
	for _, folded := range sieve.Fold(text) {
		pattern.WriteString("(?:" + escapedPattern(folded))
		for _, other := range unfolded()[folded] {
			pattern.WriteString("|" + escapedPattern(other))
		}
		pattern.WriteString(")")
	}
	if atEnd {
		pattern.WriteString("$")
	}
	return matchesPattern(expr, pattern.String())
}

func (postgresDialect) mentions(expr string, phrase sieve.Phrase) fragment {
	space := spellings([]rune(sieve.Spaces))
	var pattern strings.Builder
	pattern.WriteString("^" + anyBytes)
	afterMark := false
	for i, folded := range phrase {
		isMark := strings.ContainsRune(sieve.Punctuation, folded)
		if i > 0 && (isMark || afterMark) {
			pattern.WriteString(space + "*")
		}
		if afterMark = isMark; folded == ' ' {
			pattern.WriteString(space + "+")
		} else {
			pattern.WriteString(spellings(append([]rune{folded}, unfolded()[folded]...)))
		}
	}
	return matchesPattern(expr, pattern.String())
}

// spellings matches any of some characters, as itself or as JSON escapes it.
func spellings(characters []rune) string {
	var all []string
	for _, r := range characters {
		var units string
		for _, unit := range utf16.AppendRune(nil, r) {
			units += `\\\\u` + anyCaseHex.Replace(fmt.Sprintf("%04x", unit))
		}
		all = append(all, escapedPattern(r), units)
		for letter, meant := range sieve.ShortEscapes {
			if meant == r {
				all = append(all, `\\\\`+escapedPattern(rune(letter)))
			}
		}
	}
	return "(?:" + strings.Join(all, "|") + ")"
}

var anyCaseHex = strings.NewReplacer("a", "[aA]", "b", "[bB]", "c", "[cC]", "d", "[dD]", "e", "[eE]", "f", "[fF]")

// escapedPattern matches r as PostgreSQL's escape encoding writes it.
func escapedPattern(r rune) string {
	var pattern strings.Builder
	for _, b := range []byte(string(r)) {
		switch {
		case b == 0 || b >= utf8.RuneSelf:
			fmt.Fprintf(&pattern, `\\%03o`, b)
		case b == '\\':
			pattern.WriteString(`\\\\`)
		default:
			fmt.Fprintf(&pattern, `\u%04x`, b)
		}
	}
	return pattern.String()
}

// unfolded maps a character to the others that [sieve.Fold] turns into it.
var unfolded = sync.OnceValue(func() map[rune][]rune {
	others := map[rune][]rune{}
	for _, cased := range unicode.CaseRanges {
		for r := rune(cased.Lo); r <= rune(cased.Hi); r++ {
			if folded, _ := utf8.DecodeRuneInString(sieve.Fold(string(r))); folded != r {
				others[folded] = append(others[folded], r)
			}
		}
	}
	return others
})

package sieve

import (
	"fmt"
	"slices"
	"strings"
)

// maxWarnings keeps them small enough for the headers of an answer.
const maxWarnings = 3

// Choices holds every value that a text field can have, for the fields that have only a few.
type Choices map[Field][]string

// Warnings names, in ASCII, the parts of f that are valid but cannot be meant.
func (f Filter) Warnings(choices Choices) (warnings []string) {
	warn := func(format string, args ...any) {
		if text := fmt.Sprintf(format, args...); len(warnings) < maxWarnings && !slices.Contains(warnings, text) {
			warnings = append(warnings, text)
		}
	}
	together := map[Field]Filter{}
	for _, term := range f {
		// A term over several fields is a search, whose value need not suit each.
		field := term[0].Field
		if choices[field] == nil || slices.ContainsFunc(term, func(c Comparison) bool { return c.Field != field }) {
			continue
		}
		for _, c := range term {
			switch {
			case c.Value.Null:
				warn("%s is never null; the values are %s", field.Name, strings.Join(choices[field], ", "))
			case !(Filter{{c.affirmed()}}).admitsAny(choices[field]):
				warn("%+.40q matches no %s; the values are %s", c.Value.Text, field.Name, strings.Join(choices[field], ", "))
			}
		}
		if together[field] = append(together[field], term); warnings == nil && !together[field].admitsAny(choices[field]) {
			warn("no %[1]s passes all the terms on it; a comma means AND, and %[1]s==a|b means either", field.Name)
		}
	}
	return warnings
}

// affirmed drops a negation, since a misspelt value then lets everything through.
func (c Comparison) affirmed() Comparison {
	if c.Negate = false; c.Op == NotEqual {
		c.Op = Equal
	}
	return c
}

func (f Filter) admitsAny(texts []string) bool {
	return slices.ContainsFunc(texts, func(text string) bool {
		return f.Match(func(Field) Value { return Value{Text: text} })
	})
}

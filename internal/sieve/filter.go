package sieve

import (
	"slices"
	"strings"
)

// Comparison tests one field against one value.
type Comparison struct {
	Field Field
	Op    Op
	// Negate is set only with Contains, StartsWith, EndsWith and OnDay.
	Negate bool
	// IgnoreCase is set only for Text. Both sides then go through [Fold]; Value has not yet.
	IgnoreCase bool
	// Value is null only with Equal and NotEqual.
	Value Value
}

// Filter is an AND of terms, each an OR of one or more comparisons. The empty filter matches everything.
type Filter [][]Comparison

// ParseFilter reads the filters parameter.
func ParseFilter(text string, fields []Field) (Filter, error) {
	if err := checkText(text); err != nil {
		return nil, err
	}
	terms := slices.DeleteFunc(split(text, ','), func(term string) bool { return term == "" })
	if len(terms) > MaxTerms {
		return nil, errorf("the filter has %d terms; the limit is %d", len(terms), MaxTerms)
	}
	var filter Filter
	room := MaxComparisons
	for _, term := range terms {
		comparisons, err := parseTerm(term, fields, room)
		if err != nil {
			return nil, err
		}
		filter, room = append(filter, comparisons), room-len(comparisons)
	}
	return filter, nil
}

func parseTerm(term string, fields []Field, room int) ([]Comparison, error) {
	left, o, right, found := cutOperator(term)
	if !found {
		return nil, errorf(`%.80q has no operator; use ==, !=, >, <, >=, <=, @=, _=, _-= or ~=, and write a comma in a value as \,`, term)
	}
	if left = strings.TrimSpace(left); strings.HasPrefix(left, "(") && strings.HasSuffix(left, ")") {
		left = left[1 : len(left)-1]
	}
	names, values := split(left, '|'), split(right, '|')
	if len(names)*len(values) > room {
		return nil, errorf("%.80q takes the filter past its limit of %d comparisons; a term makes one for each name with each value", term, MaxComparisons)
	}
	comparisons := make([]Comparison, 0, len(names)*len(values))
	var notID error
	for _, name := range names {
		field, err := findField(name, fields)
		if err != nil {
			return nil, err
		}
		if (o.op.needsText() || o.op == Mentions && field.Kind != UUID) && field.Kind != Text {
			return nil, errorf("%.80q: the operator %s needs text, and %s is not text", term, o.spelling, field.Name)
		}
		for _, written := range values {
			c := Comparison{Field: field, Op: o.op, Negate: o.negate, IgnoreCase: o.ignoreCase && field.Kind == Text}
			c.Value, err = parseValue(written, field, o.op)
			// One search can so cover ids and text: an id matches only as a whole.
			if o.op == Mentions && field.Kind == UUID {
				if c.Op = Equal; err != nil {
					notID = errorf("%s: %v", field.Name, err)
					continue
				}
			}
			if err != nil {
				return nil, errorf("%s: %v", field.Name, err)
			}
			if field.Kind == Time && o.op.isEquality() && isDate(written) {
				c.Op, c.Negate = OnDay, o.op == NotEqual
			}
			comparisons = append(comparisons, c)
		}
	}
	if len(comparisons) == 0 {
		return nil, notID
	}
	return comparisons, nil
}

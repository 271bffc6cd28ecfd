package sieve

import (
	"slices"
	"strings"
)

// Sort is one key of an order.
type Sort struct {
	Field      Field
	Descending bool
}

// ParseSorts reads the sorts parameter. A repeated name keeps its first direction.
func ParseSorts(text string, fields []Field) ([]Sort, error) {
	if err := checkText(text); err != nil {
		return nil, err
	}
	var sorts []Sort
	for _, key := range split(text, ',') {
		if key == "" {
			continue
		}
		name, descending := strings.CutPrefix(key, "-")
		if !descending {
			name = strings.TrimPrefix(key, "+")
		}
		field, err := findField(name, fields)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(sorts, func(s Sort) bool { return s.Field == field }) {
			sorts = append(sorts, Sort{Field: field, Descending: descending})
		}
	}
	return sorts, nil
}

package sieve_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/sieve"
)

func TestParseSorts(t *testing.T) {
	for written, want := range map[string][]sieve.Sort{
		``:                           nil,
		`-createdDate,eventType`:     {{Field: created, Descending: true}, {Field: eventType}},
		` ,- CREATEDDATE , +data,, `: {{Field: created, Descending: true}, {Field: data}}, //nolint:gocritic // The spaces are the case.
		`data,id,-Data`:              {{Field: data}, {Field: id}},
	} {
		got, err := sieve.ParseSorts(written, fields)
		require.NoError(t, err, written)
		assert.Equal(t, want, got, written)
	}
}

func TestBadSortsNameTheCause(t *testing.T) {
	for written, want := range map[string]string{
		`id,-colour`:                           `"colour" is not a field; the fields are id, eventType`,
		`--id`:                                 `"-id" is not a field`,
		strings.Repeat("id,", sieve.MaxLength): `the limit is 8192`,
	} {
		_, err := sieve.ParseSorts(written, fields)
		require.ErrorAs(t, err, new(*sieve.Error))
		assert.ErrorContains(t, err, want)
	}
}

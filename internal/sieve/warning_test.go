package sieve_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/sieve"
)

func TestWarnings(t *testing.T) {
	const values = "; the values are paid, sent"
	none := func(quoted string) string { return quoted + " matches no eventType" + values }
	for written, want := range map[string][]string{
		`eventType==paid|sent, eventType!=sent`: nil,
		`eventType==*PAID, eventType_=p`:        nil,
		`data==paidd`:                           nil,
		`(eventType|data)@=gold`:                nil,

		`eventType==paidd`:                 {none(`"paidd"`)},
		`eventType==Paid`:                  {none(`"Paid"`)},
		`eventType==sent|paidd|paidd`:      {none(`"paidd"`)},
		`eventType!=paidd`:                 {none(`"paidd"`)},
		`eventType!@=y`:                    {none(`"y"`)},
		"eventType==é\r\nx":                {none(`"\u00e9\r\nx"`)},
		`eventType==a|b|c|d`:               {none(`"a"`), none(`"b"`), none(`"c"`)},
		`eventType==null`:                  {"eventType is never null" + values},
		`eventType==paid, eventType==sent`: {"no eventType passes all the terms on it; a comma means AND, and eventType==a|b means either"},
	} {
		filter, err := sieve.ParseFilter(written, fields)
		require.NoError(t, err, written)
		assert.Equal(t, want, filter.Warnings(sieve.Choices{eventType: {"paid", "sent"}}), written)
	}
}

package audit

import (
	"bytes"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
)

func FuzzInspect(f *testing.F) {
	s := newStory(rules(f, ""))
	f.Add(sealed(f, testKey, s.facts, s.rules))
	f.Fuzz(func(t *testing.T, file []byte) {
		if _, err := Inspect(File{"a", bytes.NewReader(file)}); err != nil {
			require.ErrorAs(t, err, new(*DamageError))
		}
	})
}

// Anyone can sign a file with a key of their own, so the judge meets any facts at all.
func FuzzSignedFacts(f *testing.F) {
	s := newStory(rules(f, ""))
	s.try(0, 500)
	s.try(10*second, 200)
	s.end(10*second, events.Delivered)
	var seed []byte
	for _, fact := range s.facts {
		line, err := fact.MarshalJSON()
		require.NoError(f, err)
		seed = append(append(seed, line...), '\n')
	}
	f.Add(seed)
	f.Fuzz(func(t *testing.T, lines []byte) {
		var facts []events.Fact
		for line := range bytes.Lines(lines) {
			if fact, err := events.Decode(line); err == nil && !isUnknown(fact) {
				facts = append(facts, fact)
			}
		}
		report := check(t, sealed(t, testKey, facts, s.rules))
		require.Nil(t, report.Damage)
		require.EqualValues(t, len(facts), report.Facts)
	})
}

func isUnknown(fact events.Fact) bool {
	_, unknown := fact.Data.(*events.Unknown)
	return unknown
}

func FuzzParseLink(f *testing.F) {
	f.Add(Link{Record: "r", Hash: strings.Repeat("0", 64), Through: 1, CreatedDate: epoch}.Token())
	f.Fuzz(func(t *testing.T, token string) {
		link, err := ParseLink(token)
		if err != nil {
			return
		}
		again, err := ParseLink(link.Token())
		require.NoError(t, err)
		require.Equal(t, link.Token(), again.Token())
	})
}

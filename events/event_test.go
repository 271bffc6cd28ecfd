package events_test

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
)

func TestSchemeIDsAreReadInAnyCase(t *testing.T) {
	id, err := events.ParseSchemeID(" Acme_1-X\r\n")
	require.NoError(t, err)
	require.Equal(t, "acme_1-x", id)
	for _, text := range []string{"", "a.b", "a b", "\u212Aelvin", events.AllSchemes, events.ServerScope, strings.Repeat("a", 65)} {
		_, err := events.ParseSchemeID(text)
		require.ErrorContains(t, err, "is not a scheme id", text)
	}
}

func TestEventTypesAreDottedWordsAndNotHooklinesOwn(t *testing.T) {
	for _, text := range []string{"a", "7", "Order.line_item.re-sent", "hookline", "orders/create", "jira:issue_created", strings.Repeat("a", 200)} {
		require.NoError(t, events.CheckEventType(text))
	}
	for _, text := range []string{"", ".a", "a.", "a..b", "a b", "a.*", "a.>", "a\n", "é"} {
		require.ErrorContains(t, events.CheckEventType(text), "is not an event type", text)
	}
	require.ErrorContains(t, events.CheckEventType(strings.Repeat("a", 201)), "has 201 characters; the limit is 200")
	require.ErrorContains(t, events.CheckEventType(events.EventTest), "is reserved")
}

func TestAStarInAPatternIsAWholePart(t *testing.T) {
	for _, text := range []string{"*", "a", "order.*", "*.created", "order.*.completed", "*.*", "orders/create", strings.Repeat("a", 200) + ".*"} {
		require.NoError(t, events.CheckEventTypePattern(text))
	}
	for _, text := range []string{"", ".*", "*.", "**", "order*", "orders/*", "a.*b.c", "a..*", "a.>"} {
		require.ErrorContains(t, events.CheckEventTypePattern(text), "* may stand for a whole part", text)
	}
	require.ErrorContains(t, events.CheckEventTypePattern("*."+strings.Repeat("a", 199)), "has 201 characters; the limit is 200")
}

func TestEventIDsMustFitAHeader(t *testing.T) {
	require.NoError(t, events.CheckEventID("acme/é 1"))
	require.NoError(t, events.CheckEventID(strings.Repeat("a", 255)))
	for _, id := range []string{"a\r\nb", "a\x00", "\xff", strings.Repeat("a", 256)} {
		require.Error(t, events.CheckEventID(id), id)
	}
}

func TestAPayloadIsOneJSONValue(t *testing.T) {
	for _, payload := range []string{awkwardPayload, `null`, ` 1e999 `, `{"a":1,"a":2}`, `"\ud800"`} {
		require.NoError(t, events.CheckPayload([]byte(payload), len(payload)), payload)
	}
	for payload, want := range map[string]string{
		``:                      "not JSON: unexpected EOF",
		`{"a":1,}`:              "at byte 7",
		`{} {}`:                 "at byte 3",
		"\uFEFF{}":              "byte-order mark",
		"\"\xff\"":              "it is not UTF-8",
		strings.Repeat("1", 11): "has 11 bytes; the limit is 10",
	} {
		require.ErrorContains(t, events.CheckPayload([]byte(payload), 10), want, payload)
	}
}

func FuzzCheckPayload(f *testing.F) {
	for _, seed := range []string{awkwardPayload, ``, `{} 1`, `"\ud800"`, "\"\xff\"", `[1,]`, `-`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, payload []byte) {
		before := string(payload)
		err := events.CheckPayload(payload, len(payload))
		require.Equal(t, json.Valid(payload) && utf8.Valid(payload), err == nil, "%v", err)
		require.Equal(t, before, string(payload))
	})
}

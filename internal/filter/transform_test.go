package filter_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/filter"
)

const order = `{"id": "o-1", "n": 1234567, "round": 3.0, "price": 19.90, "big": 9007199254740993, "huge": -123456789012345678901234567890.0,
	"note": "<é> \"CANARY\"\n\ud800", "items": [{"sku": "a", "n": 2}, {"sku": "b", "n": 1}], "none": null, "twice": 1, "twice": 2, "far": 1e999}`

func newEvent(payload string) *filter.Event {
	return &filter.Event{Type: "order.created", Payload: []byte(payload), ID: "e1", Time: time.Date(2026, 3, 1, 10, 0, 0, 7000, time.UTC)}
}

func transform(t *testing.T, expression string, event *filter.Event) (string, *filter.TransformError) {
	t.Helper()
	compiled, err := filter.CompileTransform(expression)
	require.NoError(t, err, expression)
	body, failure := compiled.Apply(event, 1000)
	return string(body), failure
}

func TestATransformationGivesItsResultAsJSON(t *testing.T) {
	shared := newEvent(order) // What earlier transformations have read of it must not matter.
	for expression, want := range map[string]string{
		`{"text": "Order " + data.id, "a": [type, eventId, eventTime]}`: `{"a":["order.created","e1","2026-03-01T10:00:00.000007Z"],"text":"Order o-1"}`,
		`[data.n, data.round, data.price, data.big, data.huge]`:         `[1234567,3,19.9,9007199254740993,-123456789012345678901234567890]`,
		`[string(data.n), string(data.big), string(data.huge)]`:         `["1234567","9007199254740993","-123456789012345678901234567890"]`,
		`[data.n + 1, 2 * data.n, data.n % 10, data.big + data.round]`:  `[1234568,2469134,7,9007199254740996]`,
		`[data.n / 100, data.n / 100.0, int(data.n) / 100, 7 / 2]`:      `[12345.67,12345.67,12345,3]`,
		`[data.n * data.n * data.n, data.round * 3 / 2, 1.5 * 2.0, 1u]`: `[1881672302290562263,4.5,3,1]`,
		`data.items.map(i, i.sku + "×" + string(i.n)).join(", ")`:       `"a×2, b×1"`,
		`[data.items.exists_one(i, i.n > 1), data.items[data.round-2]]`: `[true,{"n":1,"sku":"b"}]`,
		`data.items.filter(i, i.sku in ["b"]) + [data["twice"]]`:        `[{"n":1,"sku":"b"},2]`,
		`{"a": data.?no.orValue(0), ?"b": data.?no, "c": data.?no}`:     `{"a":0,"c":null}`,
		`[has(data.no), has(data.none), data.none, "id" in data]`:       `[false,true,null,true]`,
		`[data.huge < 0, size(data), b"hi", duration("90s")]`:           `[true,11,"aGk=","90s"]`,
		`json(data.items[0])`: `"{\"n\":2,\"sku\":\"a\"}"`,
		`data.note`:           `"<é> \"CANARY\"\n` + "\uFFFD" + `"`,
		`{}`:                  `{}`,
	} {
		for _, event := range []*filter.Event{newEvent(order), shared} {
			body, failure := transform(t, expression, event)
			assert.Nil(t, failure, expression)
			assert.Equal(t, want, body, expression)
		}
	}
	body, _ := transform(t, `{"wrapped": data}`, newEvent(` [18446744073709551615, 1.50] `))
	require.Equal(t, `{"wrapped":[18446744073709551615,1.5]}`, body)
}

func TestAFailureHasAReasonThatQuotesNoPayload(t *testing.T) {
	for expression, want := range map[string]string{
		"{\n\"a\": data.customer.name}": "no such key: customer, at character 19 of line 2",
		`{"a": 1}[data.note]`:           "no such key, at",
		`"Order " + data.n`:             "write string(data.id)), at character 10",
		`timestamp(data.note)`:          "invalid RFC 3339 timestamp",
		`int(data.note)`:                "type conversion error",
		`eventTime.getHours(data.note)`: "unknown time zone",
		`data.items[7]`:                 "index out of bounds",
		`data.n / 0`:                    "division by zero",
		`data.big * data.n`:             "integer overflow",
		`data.huge + 1`:                 "integer overflow",
		`data.far`:                      "JSON cannot hold a number that is infinite",
		`{1: 2}`:                        "JSON cannot hold a map with a key that is no string",
		`json(type(1))`:                 "JSON cannot hold a type",
		`data.items.join("")`:           "type conversion error",
	} {
		_, failure := transform(t, expression, newEvent(order))
		require.NotNil(t, failure, expression)
		assert.Contains(t, failure.Reason, want, expression)
		assert.NotContains(t, failure.Reason, "CANARY")
	}
	for expression, want := range map[string]string{`{"a": }`: "at character 7", `type + 1`: "no matching overload for '_+_'", `payload`: "undeclared reference"} {
		_, err := filter.CompileTransform(expression)
		require.ErrorContains(t, err, want)
	}
}

func TestABodyMayBeAsLargeAsTheLimitAndNoLarger(t *testing.T) {
	event := newEvent(`"` + strings.Repeat("a", 998) + `"`)
	body, _ := transform(t, `data`, event)
	require.Len(t, body, 1000)
	_, failure := transform(t, `data + "a"`, event)
	require.Equal(t, "the result is too large: the payload limit is 1000 bytes", failure.Reason)
}

func TestLoopsThatDoubleAValueReachALimit(t *testing.T) {
	const stopped = "cost limit|interrupted|too large" // A busy machine can reach the time bound first.
	doubled := func(step string) string { return `[data]` + strings.Repeat(`.map(x, `+step+`)`, 50) }
	texts, lists := doubled(`x + x`), doubled(`[x, x]`)
	nested := `[data].all(x, ` + strings.Repeat(`[[x, x, x, x, x, x]].all(x, `, 15) + `x == x` + strings.Repeat(`)`, 16)
	for _, expression := range []string{`size(` + texts + `[0]) > 0`, lists + ` == ` + lists, lists + `.all(y, [y].all(z, z[0] in z))`, lists + `.filter(y, true).all(y, y == y)`, `[1].map(y, ` + lists + `).all(y, y[0] == y[0])`, nested} {
		_, err := match(t, expression, `"text"`)
		require.Regexp(t, stopped, err.Error())
	}
	for _, expression := range []string{texts, lists, `json(` + lists + `)`} {
		_, failure := transform(t, expression, newEvent(`"text"`))
		require.Regexp(t, stopped, failure.Reason)
	}
}

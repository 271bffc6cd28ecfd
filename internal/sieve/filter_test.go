package sieve_test

import (
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/sieve"
)

var (
	id         = sieve.Field{Name: "id", Kind: sieve.UUID}
	eventType  = sieve.Field{Name: "eventType"}
	data       = sieve.Field{Name: "data"}
	hookURL    = sieve.Field{Name: "webhook.url"}
	email      = sieve.Field{Name: "webhook.email", Nullable: true}
	successful = sieve.Field{Name: "isLastAttemptSuccessful", Kind: sieve.Bool}
	inProgress = sieve.Field{Name: "inProgress", Kind: sieve.Bool}
	code       = sieve.Field{Name: "lastStatusCode", Kind: sieve.Number, Nullable: true}
	created    = sieve.Field{Name: "createdDate", Kind: sieve.Time}

	fields = []sieve.Field{id, eventType, data, hookURL, email, successful, inProgress, code, created}
)

func is(field sieve.Field, op sieve.Op, value sieve.Value) sieve.Comparison {
	return sieve.Comparison{Field: field, Op: op, Value: value}
}

func text(s string) sieve.Value    { return sieve.Value{Text: s} }
func number(n float64) sieve.Value { return sieve.Value{Number: n} }

var null = sieve.Value{Null: true}

func has(s string) sieve.Comparison { return is(data, sieve.Contains, text(s)) }

func starred(c sieve.Comparison) sieve.Comparison {
	c.IgnoreCase = true
	return c
}

var (
	someID   = uuid.MustParse("3fa85f64-5717-4562-b3fc-2c963f66afa6")
	typeIsA  = is(eventType, sieve.Equal, text("a"))
	goldInIt = sieve.Filter{{starred(is(eventType, sieve.Contains, text("gold"))), starred(has("gold"))}}

	readings = map[string]sieve.Filter{
		``:    nil,
		` , `: nil,
		`isLastAttemptSuccessful==False, inProgress==false`: {{is(successful, sieve.Equal, sieve.Value{})}, {is(inProgress, sieve.Equal, sieve.Value{})}},
		`inProgress==*tRUE`:            {{is(inProgress, sieve.Equal, sieve.Value{Bool: true})}},
		`eventType==a|b`:               {{typeIsA, is(eventType, sieve.Equal, text("b"))}},
		`(eventType|data)@=*gold`:      goldInIt,
		`eventType|data@=*gold`:        goldInIt,
		`( eventType | data ) @=*gold`: goldInIt,
		`(eventType|data)@=a|b`:        {{is(eventType, sieve.Contains, text("a")), is(eventType, sieve.Contains, text("b")), has("a"), has("b")}},
		`data@=one\, two`:              {{has("one, two")}},
		`data@=a \| b|c`:               {{has("a | b"), has("c")}},
		`data@=\>=`:                    {{has(">=")}},
		`data@=\!_-=*`:                 {{has("!_-=*")}},
		`data@=[|)`:                    {{has("["), has(")")}},
		`data@=100%`:                   {{has("100%")}},
		`data@=a_b`:                    {{has("a_b")}},
		`data@=a\\,eventType==a`:       {{has(`a\`)}, {typeIsA}},
		`data@=a\\\,b`:                 {{has(`a\,b`)}},
		`data@=\n\é\`:                  {{has(`\n\é\`)}},
		`data@=YQ==`:                   {{has("YQ==")}},
		`data@=(a>b)`:                  {{has("(a>b)")}},
		`data@= *a`:                    {{has("*a")}},
		`data>*`:                       {{is(data, sieve.Greater, text("*"))}},
		`data==`:                       {{is(data, sieve.Equal, text(""))}},
		`webhook.url==https://h/p?a=b`: {{is(hookURL, sieve.Equal, text("https://h/p?a=b"))}},
		`webhook.email==null`:          {{is(email, sieve.Equal, null)}},
		`webhook.email!=NULL`:          {{is(email, sieve.NotEqual, null)}},
		`webhook.email==\null`:         {{is(email, sieve.Equal, text("null"))}},
		`webhook.email@=null`:          {{is(email, sieve.Contains, text("null"))}},
		`eventType!=null`:              {{is(eventType, sieve.NotEqual, null)}},
		`lastStatusCode!=200|201`:      {{is(code, sieve.NotEqual, number(200)), is(code, sieve.NotEqual, number(201))}},
		`lastStatusCode==null | 500`:   {{is(code, sieve.Equal, null), is(code, sieve.Equal, number(500))}},
		` eventType == a `:             {{typeIsA}},
		`,,eventType==a,`:              {{typeIsA}},
		"EVENTTYPE==a\r\n":             {{typeIsA}},
		`createdDate>=2026-03-01`:      {{is(created, sieve.GreaterOrEqual, sieve.Value{Time: time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)})}},

		`id==3FA85F64-5717-4562-B3FC-2C963F66AFA6`: {{is(id, sieve.Equal, sieve.Value{UUID: someID})}},
	}
)

func TestParseFilter(t *testing.T) {
	for written, want := range readings {
		got, err := sieve.ParseFilter(written, fields)
		require.NoError(t, err, written)
		assert.Equal(t, want, got, written)
	}
}

func TestBadFiltersNameTheCause(t *testing.T) {
	for written, want := range map[string]string{
		`colour==red`:              `"colour" is not a field; the fields are id, eventType, data, webhook.url,`,
		`==a`:                      `"" is not a field`,
		`(data==a`:                 `"(data" is not a field`,
		`eventType=a`:              `"eventType=a" has no operator`,
		`data@=one, two`:           `"two" has no operator`,
		`data\==a`:                 `has no operator`,
		`inProgress==maybe`:        `inProgress: "maybe" is neither true nor false`,
		`inProgress==null`:         `"null" is neither`,
		`lastStatusCode==`:         `lastStatusCode: "" is not a finite number`,
		`lastStatusCode>null`:      `"null" is not a finite number`,
		`lastStatusCode==NaN`:      `"NaN" is not a finite number`,
		`lastStatusCode<-Inf`:      `"-Inf" is not a finite number`,
		`lastStatusCode<1e999`:     `"1e999" is not a finite number`,
		`(data|lastStatusCode)_=5`: `_= needs text, and lastStatusCode is not text`,
		`id==7`:                    `id: "7" is not a UUID`,
		`createdDate>03/04/2026`:   `createdDate: the date "03/04/2026" is ambiguous`,
		"data@=a\x00":              `NUL`,
		"data@=\xff":               `not UTF-8`,
	} {
		_, err := sieve.ParseFilter(written, fields)
		require.ErrorAs(t, err, new(*sieve.Error), written)
		assert.ErrorContains(t, err, want, written)
	}
}

func TestLimitsAreExact(t *testing.T) {
	for limit, build := range map[int]func(int) string{
		sieve.MaxLength:      func(n int) string { return "data==" + strings.Repeat("a", n-len("data==")) },
		sieve.MaxTerms:       func(n int) string { return strings.Repeat("data==a,,", n) },
		sieve.MaxComparisons: func(n int) string { return "data|eventType==a|b,data==a" + strings.Repeat("|a", n-5) },
	} {
		_, err := sieve.ParseFilter(build(limit), fields)
		require.NoError(t, err)
		_, err = sieve.ParseFilter(build(limit+1), fields)
		require.ErrorAs(t, err, new(*sieve.Error))
		assert.Regexp(t, fmt.Sprintf("limit (is|of) %d", limit), err.Error())
	}
}

func FuzzParseFilter(f *testing.F) {
	for written := range readings {
		f.Add(written)
	}
	escape := strings.NewReplacer(`\`, `\\`, `,`, `\,`, `|`, `\|`)
	f.Fuzz(func(t *testing.T, written string) {
		filter, err := sieve.ParseFilter(written, fields)
		if err != nil {
			require.ErrorAs(t, err, new(*sieve.Error))
			require.True(t, utf8.ValidString(err.Error()))
		}
		for _, term := range filter {
			require.NotEmpty(t, term)
			for _, c := range term {
				require.True(t, c.Field.Kind == sieve.Text || (c.Op < sieve.Contains || c.Op == sieve.OnDay) && !c.IgnoreCase)
				require.True(t, !c.Value.Null || c.Op <= sieve.NotEqual)
				require.True(t, utf8.ValidString(c.Value.Text))
			}
		}

		// Any text at all can be asked for, once it is escaped.
		if value := "<" + written + ">"; utf8.ValidString(value) && !strings.Contains(value, "\x00") && len(value) < sieve.MaxLength/3 {
			filter, err = sieve.ParseFilter("data@="+escape.Replace(value), fields)
			require.NoError(t, err)
			require.Equal(t, sieve.Filter{{has(value)}}, filter)
		}
	})
}

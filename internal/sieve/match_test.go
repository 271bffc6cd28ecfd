package sieve_test

import (
	"testing"
	"time"
	"unicode"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/sieve"
)

func TestMatch(t *testing.T) {
	row := map[sieve.Field]sieve.Value{eventType: text("Order.Paid"), data: text("ΟΔΟΣ Ёж"), email: null, code: number(200)}
	for want, filters := range map[bool][]string{
		true: {
			``, `eventType==Order.Paid`, `eventType==*order.paid`, `eventType!=order.paid`, `eventType<a`,
			`eventType@=r.P`, `eventType@=*R.p`, `eventType!@=R.p`, `eventType!@=*x`,
			`eventType_=Order`, `eventType_=*ORDER`, `eventType!_=Paid`, `eventType!_=*paid`,
			`eventType_-=Paid`, `eventType_-=*PAID`, `eventType!_-=Order`, `eventType!_-=*order`,
			`data==*οδος ёЖ`, `webhook.email==null`, `lastStatusCode!=null`, `lastStatusCode!=200|201`,
			`lastStatusCode>199.5`, `lastStatusCode>=200,lastStatusCode<=200`, `lastStatusCode<1000`,
			`(webhook.email|eventType)@=Paid`,
		},
		false: {
			`eventType==order.paid`, `eventType!=*order.paid`, `eventType@=R.p`, `eventType!@=r.P`, `eventType!@=*R.p`,
			`eventType_=Paid`, `eventType!_=Order`, `eventType!_=*order`, `eventType_-=Order`, `eventType!_-=Paid`, `eventType!_-=*paid`,
			`data@=ёж`, `eventType@=%`, `eventType@=Order_Paid`, `eventType==null`,
			`webhook.email!=null`, `webhook.email==\null`, `webhook.email!=a`, `webhook.email!@=a`, `webhook.email<a`, `webhook.email==`,
			`lastStatusCode!=200,lastStatusCode!=201`, `lastStatusCode>200`, `lastStatusCode<200`, `lastStatusCode>=201`, `lastStatusCode<=199`,
		},
	} {
		for _, written := range filters {
			filter, err := sieve.ParseFilter(written, fields)
			require.NoError(t, err, written)
			assert.Equal(t, want, filter.Match(func(f sieve.Field) sieve.Value { return row[f] }), written)
		}
	}
}

func TestFoldJoinsTheCasesOfEveryLetter(t *testing.T) {
	for _, span := range unicode.CaseRanges {
		for r := rune(span.Lo); r <= rune(span.Hi); r++ {
			folded := sieve.Fold(string(r))
			require.Equal(t, folded, sieve.Fold(string(unicode.SimpleFold(r))), "%U", r)
			require.Equal(t, folded, sieve.Fold(folded), "%U", r)
		}
	}
	assert.NotEqual(t, sieve.Fold("é"), sieve.Fold("e"))
}

func TestCompareOrdersEachKindWithNullFirst(t *testing.T) {
	for kind, ascending := range map[sieve.Kind][]sieve.Value{
		sieve.Text:   {null, text(""), text("Z"), text("a"), text("é")},
		sieve.Number: {null, number(-1), number(9), number(10)},
		sieve.Bool:   {null, {Bool: false}, {Bool: true}},
		sieve.Time:   {null, {}, {Time: time.UnixMicro(1)}, {Time: time.UnixMicro(2)}},
		sieve.UUID:   {null, {}, {UUID: someID}, {UUID: uuid.Max}},
	} {
		for i, a := range ascending {
			for j, b := range ascending {
				assert.Equal(t, max(-1, min(1, i-j)), sieve.Compare(kind, a, b), "kind %d: %d with %d", kind, i, j)
			}
		}
	}
}

func TestADateAloneEqualsEachInstantOfItsDay(t *testing.T) {
	midnight := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	for offset, within := range map[time.Duration]bool{-time.Microsecond: false, 0: true, 24*time.Hour - time.Microsecond: true, 24 * time.Hour: false} {
		for test, want := range map[string]bool{"==2026-03-01": within, "==2026/3/1Z": within, "!=2026-03-01": !within, "==2026-03-01 0:00": offset == 0} {
			filter, err := sieve.ParseFilter("createdDate"+test, fields)
			require.NoError(t, err)
			assert.Equal(t, want, filter.Match(func(sieve.Field) sieve.Value { return sieve.Value{Time: midnight.Add(offset)} }), "%s at %s", test, offset)
		}
	}
}

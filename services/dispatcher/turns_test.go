package dispatcher

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func ready(t *turns, s *scheme, webhooks int) {
	for range webhooks {
		s.ready.push(&webhook{scheme: s})
	}
	t.enlist(s)
}

func order(t *turns, count int) (ids []string) {
	for range count {
		ids = append(ids, t.take(true).scheme.id)
	}
	return ids
}

func TestSchemesTakeTurnsHoweverManyWebhooksTheyHave(t *testing.T) {
	var all turns
	ready(&all, &scheme{id: "many"}, 1000)
	ready(&all, &scheme{id: "few"}, 2)
	require.Equal(t, []string{"many", "few", "many", "few", "many", "many"}, order(&all, 6))
}

func TestAQuietSchemesOneJobIsNoBurst(t *testing.T) {
	var all turns
	ready(&all, &scheme{id: "burst", fresh: load{count: 10}}, 10)
	ready(&all, &scheme{id: "quiet", fresh: load{count: 1}}, 1)
	require.Equal(t, "quiet", all.take(false).scheme.id)
	require.Nil(t, all.take(false))
}

func TestASteadySchemeGetsEveryOtherTurnBesideAThousandBursts(t *testing.T) {
	var all turns
	for range 1000 {
		ready(&all, &scheme{id: "burst", fresh: load{count: 10}}, 10)
	}
	ready(&all, &scheme{id: "steady", fresh: load{count: 3}, succeeded: time.Now().Add(time.Hour)}, 3)
	require.Equal(t, []string{"steady", "burst", "steady", "burst", "steady", "burst", "burst"}, order(&all, 7))
}

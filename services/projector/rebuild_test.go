package projector_test

import (
	"context"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker/brokertest"
	"github.com/hookline/hookline/internal/views"
	"github.com/hookline/hookline/internal/views/viewstest"
	"github.com/hookline/hookline/services/projector"
)

// contents is all that the views can be asked.
func contents(t *testing.T, store *views.Store) []any {
	logs := viewstest.Logs(t, store)
	sequences := map[string][]uint64{}
	for id, log := range logs {
		var err error
		sequences[id.String()], err = store.Sequences(t.Context(), log.SchemeID, id)
		require.NoError(t, err)
	}
	undelivered, err := store.UndeliveredEvents(t.Context(), events.AllSchemes, "", time.Time{}, 1000)
	require.NoError(t, err)
	activity, err := store.Activity(t.Context(), events.AllSchemes, viewstest.Epoch, 24*time.Hour)
	require.NoError(t, err)
	byWebhook, err := store.WebhookActivity(t.Context(), events.AllSchemes, viewstest.Epoch)
	require.NoError(t, err)
	return []any{logs, sequences, undelivered, slices.DeleteFunc(activity, func(b views.Bucket) bool { return b.Failed == 0 }), byWebhook}
}

func TestRebuiltViewsEqualLiveOnesUnderRepeatsAndCrashes(t *testing.T) {
	viewstest.OnEach(t, func(t *testing.T, fresh func(*testing.T) views.Config) {
		for seed := range uint64(3) {
			b, cfg, random := brokertest.New(t), fresh(t), rand.New(rand.NewPCG(seed, 0))
			facts := viewstest.Record(seed, 80)
			for some := range slices.Chunk(facts, 40) {
				store := viewstest.Open(t, cfg)
				p := newProjector(t, b, store)
				stop := brokertest.Run(t, p.Run)
				require.NoError(t, b.Record(t.Context(), some...))
				if random.IntN(3) == 0 {
					ctx, crash := context.WithCancel(t.Context())
					require.ErrorIs(t, p.Rebuild(ctx, func(uint64, uint64) { crash() }), context.Canceled)
					crash()
				}
				time.Sleep(time.Duration(random.IntN(70)) * time.Millisecond) // Picks the moment of the crash.
				stop()
				require.NoError(t, store.Close())
			}
			store := viewstest.Open(t, cfg)
			p := newProjector(t, b, store)
			stop := brokertest.Run(t, p.Run)
			awaitEnd(t, b, store)
			live := contents(t, store)
			require.Equal(t, viewstest.Fold(facts), live[0], "seed %d", seed)

			var done, total uint64
			require.NoError(t, p.Rebuild(t.Context(), func(d, of uint64) { done, total = d, of }))
			require.EqualValues(t, len(facts), done)
			require.Equal(t, done, total)
			require.Equal(t, live, contents(t, store), "seed %d", seed)
			stop()
		}
	})
}

func TestViewsServeAndAdvanceThroughRebuilds(t *testing.T) {
	viewstest.OnEach(t, func(t *testing.T, fresh func(*testing.T) views.Config) {
		b, cfg := brokertest.New(t), fresh(t)
		store := viewstest.Open(t, cfg)
		live := newProjector(t, b, store)
		rebuilder := live
		if cfg.URL != "" {
			rebuilder = newProjector(t, b, viewstest.Open(t, cfg)) // It shares only the database, as another process would.
		}
		facts := viewstest.Record(1, 20)
		require.NoError(t, b.Record(t.Context(), facts...))
		brokertest.Run(t, live.Run)

		stopWriting := brokertest.Run(t, func(ctx context.Context) error {
			for seed, shown := uint64(3), int64(0); ctx.Err() == nil; seed += 2 {
				more := viewstest.Record(seed, 1)
				more = slices.DeleteFunc(more, func(f events.Fact) bool { return f.Data.FactType() == events.TypeWebhookUpdated })
				if err := b.Record(context.WithoutCancel(ctx), more...); err != nil {
					return err
				}
				facts = append(facts, more...)
				page, err := store.Logs(ctx, views.LogQuery{Scheme: "a", Count: true})
				if err != nil {
					return err
				}
				assert.GreaterOrEqual(t, page.Total, shown, "a switch must not go back in time")
				shown = page.Total
			}
			return nil
		})
		for range 3 {
			first := true
			require.NoError(t, rebuilder.Rebuild(t.Context(), func(_, total uint64) {
				if first {
					first = false
					require.ErrorIs(t, live.Rebuild(t.Context(), nil), projector.ErrRebuilding)
					require.Eventually(t, func() bool {
						position, err := store.Position(t.Context())
						return err == nil && position > total
					}, time.Minute, time.Millisecond)
				}
			}))
		}
		stopWriting()
		awaitEnd(t, b, store)
		require.Equal(t, viewstest.Fold(facts), viewstest.Logs(t, store))
	})
}

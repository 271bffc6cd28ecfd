package metrics

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestOnlyAServiceThatFailsAndStandsStillIsStuck(t *testing.T) {
	const never = time.Duration(0)
	for name, c := range map[string]struct {
		at               func(second uint64) (place, error)
		failsFor         uint64
		stalled, stuckAt time.Duration
	}{
		"failing":                 {func(s uint64) (place, error) { return place{done: 7, waiting: 1 + s}, nil }, 60, time.Minute, stuckAfter},
		"failing and unreadable":  {func(uint64) (place, error) { return place{}, errors.New("no such table") }, 60, time.Minute, stuckAfter},
		"failing when work comes": {func(s uint64) (place, error) { return place{done: 7, waiting: s / 30}, nil }, 60, 30 * time.Second, 30*time.Second + stuckAfter},
		"failing in part":         {func(s uint64) (place, error) { return place{done: s, waiting: 5}, nil }, 60, 0, never},
		"failing and idle":        {func(uint64) (place, error) { return place{done: 7, waiting: 0}, nil }, 60, 0, never},
		"rebuilding":              {func(uint64) (place, error) { return place{done: 7, waiting: 5}, nil }, 1, time.Minute, never},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				m, began := New(), time.Now()
				second := func() uint64 { return uint64(time.Since(began).Seconds()) }
				m.progress.watch("projector", func(context.Context) (place, error) { return c.at(second()) })
				failed, stuckAt := m.CountFailures("projector"), never
				for ; second() < 60; time.Sleep(time.Second) {
					if second() < c.failsFor {
						failed()
					}
					if len(m.Stuck(t.Context())) > 0 && stuckAt == never {
						stuckAt = time.Since(began)
					}
				}
				_, stalled, _ := m.progress.look(t.Context(), "projector")
				require.Equal(t, c.stalled, stalled)
				require.Equal(t, c.stuckAt, stuckAt)
			})
		})
	}
}

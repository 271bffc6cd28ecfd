package limit

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/registry"
)

func TestWhatAGateAdmits(t *testing.T) {
	const ms = time.Millisecond
	start := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	type request struct {
		at      time.Duration
		events  int
		verdict verdict
		wait    time.Duration
	}
	for name, c := range map[string]struct {
		limits   registry.Limits
		seen     standing
		requests []request
	}{
		"a burst of one second, however long the pause before it": {registry.Limits{EventsPerSecond: 10}, standing{}, []request{
			{0, 10, admitted, 0}, {0, 1, tooFast, 100 * ms}, {100 * ms, 2, tooFast, 100 * ms}, {100 * ms, 1, admitted, 0},
			{time.Hour, 10, admitted, 0}, {time.Hour, 1, tooFast, 100 * ms},
		}},
		"under one a second": {registry.Limits{EventsPerSecond: 0.25}, standing{}, []request{
			{0, 1, admitted, 0}, {1000 * ms, 1, tooFast, 3000 * ms}, {4000 * ms, 1, admitted, 0},
		}},
		"a large batch gets in after the wait that it was told, and at the full rate from then on": {registry.Limits{EventsPerSecond: 10}, standing{}, []request{
			{0, 50, tooMany, 4000 * ms}, {3000 * ms, 1, admitted, 0}, {4000 * ms, 50, admitted, 0},
			{4000 * ms, 1, tooFast, 4100 * ms}, {4000 * ms, 50, tooMany, 4100 * ms}, {8100 * ms, 50, admitted, 0},
			{time.Hour, 50, tooMany, 4000 * ms},
		}},
		"what came another way counts": {registry.Limits{EventsPerSecond: 10}, standing{full: start.Add(3 * time.Second)}, []request{
			{0, 1, tooFast, 2100 * ms}, {2100 * ms, 1, admitted, 0},
		}},
		"a full backlog": {registry.Limits{Backlog: 5}, standing{waiting: 5}, []request{{0, 1, backlogFull, 0}}},
		"events that no report shows yet": {registry.Limits{Backlog: 5}, standing{waiting: 3}, []request{
			{0, 2, admitted, 0}, {150 * ms, 1, unsure, 0}, {250 * ms, 1, admitted, 0},
		}},
	} {
		var a account
		for i, r := range c.requests {
			verdict, wait := a.admit(c.limits, c.seen, r.events, start.Add(r.at))
			require.Equal(t, r, request{r.at, r.events, verdict, wait}, "%s: request %d", name, i)
		}
	}
}

func TestATallyFollowsPartitionsFromCopyToCopy(t *testing.T) {
	const low, high = 0o0077, 0o7700
	var tally Tally
	note := func(partitions uint, read, revision uint64, waiting int) {
		tally.Note(Backlogs{partitions, read, revision, map[string]int{"acme": waiting}})
	}
	note(low|high, 10, 1, 7)
	require.Equal(t, Backlog{7, 10, true}, tally.Of("acme", 1))
	require.Zero(t, tally.Of("acme", 2), "it is from before the limit")
	note(low, 12, 1, 3)
	require.Equal(t, Backlog{Waiting: 3}, tally.Of("acme", 1))
	note(high, 11, 1, 4)
	require.Equal(t, Backlog{7, 11, true}, tally.Of("acme", 1))
}

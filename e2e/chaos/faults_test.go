package chaos_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/hookline/hookline/e2e/harness"
)

// fault breaks something, says what, and returns the way to repair it.
type fault struct {
	kind string
	// share is its weight, among faults past the first of each kind.
	share  int
	inject func(*world, *rand.Rand) (target string, repair func())
}

var faults = []fault{
	{"kill a service", 30, func(w *world, r *rand.Rand) (string, func()) {
		c := w.someCopy(r)
		c.down.Store(true)
		c.Kill()
		return c.name, c.start
	}},
	{"kill a leader", 15, func(w *world, r *rand.Rand) (string, func()) {
		n, target := w.someLeader(r)
		n.Kill()
		return target, n.Start
	}},
	{"kill PostgreSQL", 10, func(w *world, _ *rand.Rand) (string, func()) {
		w.postgres.Kill()
		return "", w.postgres.Start
	}},
	{"cut a service off", 15, func(w *world, r *rand.Rand) (string, func()) {
		c := w.someCopy(r)
		return c.name, c.links.cut(w.t)
	}},
	{"cut a leader off", 8, func(w *world, r *rand.Rand) (string, func()) {
		n, target := w.someLeader(r)
		return target, n.routes.cut(w.t) // Its clients stay connected.
	}},
	{"slow a link", 15, func(w *world, r *rand.Rand) (string, func()) {
		delay := time.Duration(50+r.IntN(250)) * time.Millisecond
		if r.IntN(2) == 0 {
			c := w.someCopy(r)
			return fmt.Sprint(c.name, " by ", delay), c.links.slow(w.t, delay)
		}
		n, target := w.someLeader(r)
		return fmt.Sprint(target, " by ", delay), n.routes.slow(w.t, delay)
	}},
	{"fill a leader's disk", 5, func(w *world, r *rand.Rand) (string, func()) {
		n, target := w.someLeader(r)
		harness.Until(w.t, "a write to fail", func() bool {
			n.disk.Fill(0)
			return strings.Contains(n.Output(), "no space left on device")
		})
		return target, func() {
			// A stock server stores nothing more until it is restarted.
			n.disk.Clear()
			n.Kill()
			n.Start()
		}
	}},
	{"rolling restart", 2, func(w *world, _ *rand.Rand) (string, func()) {
		for _, n := range w.nodes {
			n.Stop()
			n.Start()
			w.awaitWhole()
		}
		for _, c := range w.copies {
			c.down.Store(true)
			c.Stop()
			c.start()
		}
		return "", func() {}
	}},
}

// schedule holds each kind once, and then kinds drawn by their shares.
func schedule(r *rand.Rand, count int) []fault {
	var deck []fault
	for _, f := range faults {
		for range f.share {
			deck = append(deck, f)
		}
	}
	all := append([]fault(nil), faults[:min(count, len(faults))]...)
	for len(all) < count {
		all = append(all, deck[r.IntN(len(deck))])
	}
	r.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	return all
}

// someCopy favours the two services that every delivery passes through.
func (w *world) someCopy(r *rand.Rand) *serviceCopy {
	odds := append([]string{"ingest", "dispatcher", "dispatcher"}, services...)
	return w.active(odds[r.IntN(len(odds))], r.IntN(6))
}

func (w *world) someLeader(r *rand.Rand) (n *node, target string) {
	stream := busyStreams[r.IntN(len(busyStreams))]
	n = w.leader(stream)
	return n, n.name + " of " + stream
}

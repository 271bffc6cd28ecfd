package chaos_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/hookline/hookline/e2e/harness"
)

// part is what a fault breaks. Faults that come together begin in this order, and are repaired in the reverse.
type part int

const (
	aDispatcher part = iota
	aService
	database
	aNode
	everything
)

// fault breaks something, says what, and returns the way to repair it.
type fault struct {
	kind string
	part part
	// share is its weight, among faults past the first of each kind.
	share  int
	inject func(*world, *rand.Rand) (target string, repair func())
}

var faults = []fault{
	{"kill a service", aService, 72, func(w *world, r *rand.Rand) (string, func()) {
		c := w.someCopy(r)
		c.down.Store(true)
		c.Kill()
		return c.name, c.start
	}},
	{"stop a dispatcher", aDispatcher, 12, func(w *world, r *rand.Rand) (string, func()) {
		c := w.target("dispatcher", r)
		c.Stop()
		return c.name, c.start
	}},
	{"freeze a dispatcher", aDispatcher, 12, func(w *world, r *rand.Rand) (string, func()) {
		c := w.target("dispatcher", r)
		c.Signal(syscall.SIGSTOP)
		return c.name, func() { c.Signal(syscall.SIGCONT) }
	}},
	{"kill a leader", aNode, 14, func(w *world, r *rand.Rand) (string, func()) {
		n, target := w.someLeader(r)
		n.Kill()
		return target, n.Start
	}},
	{"kill PostgreSQL", database, 16, func(w *world, _ *rand.Rand) (string, func()) {
		w.postgres.Kill()
		return "", w.postgres.Start
	}},
	{"cut a service off", aService, 32, func(w *world, r *rand.Rand) (string, func()) {
		c := w.someCopy(r)
		return c.name, c.links.cut(w.t)
	}},
	{"cut a leader off", aNode, 8, func(w *world, r *rand.Rand) (string, func()) {
		n, target := w.someLeader(r)
		return target, n.routes.cut(w.t) // Its clients stay connected.
	}},
	{"slow a service's link", aService, 23, func(w *world, r *rand.Rand) (string, func()) {
		c, delay := w.someCopy(r), someDelay(r)
		return fmt.Sprint(c.name, " by ", delay), c.links.slow(w.t, delay)
	}},
	{"slow a leader's link", aNode, 6, func(w *world, r *rand.Rand) (string, func()) {
		n, target := w.someLeader(r)
		delay := someDelay(r)
		return fmt.Sprint(target, " by ", delay), n.routes.slow(w.t, delay)
	}},
	{"fill a leader's disk", aNode, 4, func(w *world, r *rand.Rand) (string, func()) {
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
	{"rolling restart", everything, 1, func(w *world, _ *rand.Rand) (string, func()) {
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

// rounds groups faults that come together, up to size of them. Each breaks a part of its own, so that the rest can carry the load.
func rounds(all []fault, size int) (grouped [][]fault) {
	for _, f := range all {
		at := slices.IndexFunc(grouped, func(round []fault) bool {
			return len(round) < size && f.part != everything && !slices.ContainsFunc(round, func(other fault) bool {
				return other.part == everything || (other.part == f.part && f.part != aService)
			})
		})
		if at < 0 {
			at, grouped = len(grouped), append(grouped, nil)
		}
		grouped[at] = append(grouped[at], f)
		slices.SortStableFunc(grouped[at], func(a, b fault) int { return cmp.Compare(a.part, b.part) })
	}
	return grouped
}

// inject begins a round's faults, and returns what they hit.
func (w *world) inject(round []fault, r *rand.Rand) (targets []string, repair func()) {
	w.hit = nil
	repairs := make([]func(), len(round))
	for i, f := range round {
		var target string
		target, repairs[i] = f.inject(w, r)
		targets = append(targets, target)
	}
	return targets, func() {
		for i, f := range slices.Backward(round) {
			if repairs[i](); f.part == aNode {
				w.awaitReplicas()
			}
		}
	}
}

// someCopy favours the two services that every delivery passes through, and spares those that have a fault already.
func (w *world) someCopy(r *rand.Rand) *serviceCopy {
	odds := slices.DeleteFunc(append([]string{"ingest", "dispatcher", "dispatcher"}, services...), func(s string) bool { return slices.Contains(w.hit, s) })
	return w.target(odds[r.IntN(len(odds))], r)
}

func (w *world) target(service string, r *rand.Rand) *serviceCopy {
	w.hit = append(w.hit, service)
	return w.active(service, r.IntN(6))
}

func someDelay(r *rand.Rand) time.Duration { return time.Duration(50+r.IntN(250)) * time.Millisecond }

func (w *world) someLeader(r *rand.Rand) (n *node, target string) {
	stream := busyStreams[r.IntN(len(busyStreams))]
	n = w.leader(stream)
	return n, n.name + " of " + stream
}

package limit

import (
	"time"

	"github.com/hookline/hookline/internal/registry"
)

type verdict int

const (
	admitted verdict = iota
	tooFast
	// tooMany is for a batch that is larger than the bucket.
	tooMany
	backlogFull
	// unsure means that the backlog is full unless the last events have been delivered.
	unsure
)

// standing is what the reports say of a scheme.
type standing struct {
	waiting int
	// full is when ingest's bucket is.
	full time.Time
}

// account is what one gate has admitted of a scheme.
type account struct {
	rate Rate
	full time.Time
	// A batch that is larger than the bucket waits from savingSince for the tokens that it lacks. That lapses at savingUntil.
	savingSince, savingUntil time.Time
	// recent counts the events of the period that began at period, and of the one before.
	recent [2]int
	period time.Time
}

// admit also returns how long events that are over the rate must wait.
func (a *account) admit(limits registry.Limits, seen standing, events int, now time.Time) (verdict, time.Duration) {
	if age := now.Sub(a.period); age >= 2*reportDelay {
		a.recent, a.period = [2]int{}, now
	} else if age >= reportDelay {
		a.recent, a.period = [2]int{0, a.recent[0]}, now
	}
	if limits.Backlog > 0 && seen.waiting >= limits.Backlog {
		return backlogFull, 0
	}
	if limits.Backlog > 0 && seen.waiting+a.recent[0]+a.recent[1] >= limits.Backlog {
		return unsure, 0
	}
	if rate := Rate(limits.EventsPerSecond); rate != a.rate {
		a.rate, a.full, a.savingUntil = rate, time.Time{}, time.Time{}
	}
	if a.rate > 0 {
		if v, wait := a.take(later(a.full, seen.full), events, now); v != admitted {
			return v, wait
		}
	}
	a.recent[0] += events
	return admitted, 0
}

func (a *account) take(full time.Time, events int, now time.Time) (verdict, time.Duration) {
	if lacking := a.rate.Span(events) - a.rate.Burst(); lacking > 0 {
		if now.After(a.savingUntil) {
			a.savingSince = now
		}
		wait := max(a.savingSince.Add(lacking).Sub(now), a.rate.Wait(a.rate.Take(full, now, 1), now))
		if a.savingUntil = later(a.savingUntil, now.Add(max(wait, lacking)+forgetAfter)); wait > 0 {
			return tooMany, wait
		}
		a.savingSince = now
	} else if wait := a.rate.Wait(a.rate.Take(full, now, events), now); wait > 0 {
		return tooFast, wait
	}
	a.full = a.rate.Take(full, now, events)
	return admitted, 0
}

func (a *account) refund(events int) {
	if a.recent[0] = max(a.recent[0]-events, 0); a.rate > 0 {
		a.full = a.full.Add(-a.rate.Span(events))
	}
}

func (a *account) idle(now time.Time) bool {
	return now.After(a.full) && now.After(a.savingUntil) && now.Sub(a.period) >= 2*reportDelay
}

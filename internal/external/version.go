package external

import (
	"fmt"
	"slices"
)

const (
	// Oldest is the first nats-server that takes all of Hookline's requests. Atomic batches came
	// in 2.12.0, ids in them in 2.12.1, and the window that a backup gives its snapshots in 2.12.5.
	Oldest = "2.12.5"
	// oldestForSources lets a stream with sources remember no ids. Older ones drop a message whose id another scheme has just used.
	oldestForSources = "2.14.0"
	// firstSeeingNewSources starts again at the beginning of a source that was deleted and made anew.
	firstSeeingNewSources = "2.15.0"
	// firstSharingSyncs does not fsync each message of an atomic batch.
	firstSharingSyncs = "2.15.0"
)

// version holds the major, minor and patch numbers. What cannot be read counts as oldest.
type version [3]int

func parseVersion(text string) (v version) {
	_, _ = fmt.Sscanf(text, "%d.%d.%d", &v[0], &v[1], &v[2])
	return v
}

func older(text, than string) bool {
	a, b := parseVersion(text), parseVersion(than)
	return slices.Compare(a[:], b[:]) < 0
}

// OlderSeries compares two versions of nats-server by their first two numbers.
func OlderSeries(text, than string) bool {
	a, b := parseVersion(text), parseVersion(than)
	return slices.Compare(a[:2], b[:2]) < 0
}

func (s *Survey) checkVersion() error {
	if older(s.Version, Oldest) {
		return fmt.Errorf("the NATS server has version %s; Hookline needs %s or later, for retries and backups", s.Version, Oldest)
	}
	if older(s.Version, firstSharingSyncs) {
		s.Warnings = append(s.Warnings, fmt.Sprintf(
			"under sync_interval: always, nats-server %s fsyncs each message of a batch; from %s a batch shares its fsyncs", s.Version, firstSharingSyncs))
	}
	return nil
}

// CheckSources refuses a server that would lose events on their way from other streams.
func (s *Survey) CheckSources() error {
	if older(s.Version, oldestForSources) {
		return fmt.Errorf("the NATS server has version %s; --source needs %s or later, or events with equal ids in different schemes are lost", s.Version, oldestForSources)
	}
	if older(s.Version, firstSeeingNewSources) {
		s.Warnings = append(s.Warnings, fmt.Sprintf(
			"if a stream of --source is deleted and made anew, nats-server %s misses its events; %s does not", s.Version, firstSeeingNewSources))
	}
	return nil
}

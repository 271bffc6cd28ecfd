package retention

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker"
)

// filteredSchemes is the size of a group up to which NATS picks its facts out of the record.
const filteredSchemes = 8

// group is the schemes that have one retention. Each is swept by itself, so none keeps another's data.
type group struct {
	// own is their own retention. It is zero for the server's group, which also has
	// [events.ServerScope] and the schemes that no longer exist, and lists no members.
	own     time.Duration
	members []string
	cutoff  time.Time
	// ownOf holds the retention of every scheme that is not in the server's group.
	ownOf map[string]time.Duration
}

func (g group) has(scheme string) bool { return g.ownOf[scheme] == g.own }

// subjects select at least the group's facts.
func (g group) subjects() (subjects []string) {
	if len(g.members) > filteredSchemes {
		return nil
	}
	for _, scheme := range g.members {
		subjects = append(subjects, events.LogPrefix+scheme+".>")
	}
	return subjects
}

// groups begin with the server's.
type groups []group

func (all groups) server() group { return all[0] }

func groupSchemes(schemes []events.Scheme, servers time.Duration, now time.Time) groups {
	ownOf, members := map[string]time.Duration{}, map[time.Duration][]string{}
	for _, scheme := range schemes {
		if scheme.Retention != nil && scheme.Retention.Std() != servers {
			own := scheme.Retention.Std()
			ownOf[scheme.ID], members[own] = own, append(members[own], scheme.ID)
		}
	}
	all := groups{{cutoff: now.Add(-servers), ownOf: ownOf}}
	for _, own := range slices.Sorted(maps.Keys(members)) {
		all = append(all, group{own: own, members: members[own], cutoff: now.Add(-own), ownOf: ownOf})
	}
	return all
}

// sweeps remembers where each group's sweep goes on. From the record's start, it would read
// at every run all that the other groups keep. Forgetting costs no more than that read.
type sweeps struct {
	// through holds [run.swept] by [group.own].
	through map[time.Duration]uint64
	ownOf   map[string]time.Duration
}

// regroup moves each group's position back to before the first fact of any scheme that has joined it.
func (s *sweeps) regroup(ctx context.Context, record *broker.Stream, all groups) error {
	// With one group, only configuration facts and carried copies lie before the last run's end.
	if len(all) == 1 {
		*s = sweeps{through: map[time.Duration]uint64{}}
		return nil
	}
	state, err := record.State(ctx)
	if err != nil {
		return err
	}
	through := map[time.Duration]uint64{0: s.through[0]}
	for _, g := range all[1:] {
		if position, known := s.through[g.own]; known {
			through[g.own] = position
		} else {
			through[g.own] = state.LastSeq
		}
	}
	ownOf := all.server().ownOf
	either := maps.Clone(ownOf)
	maps.Copy(either, s.ownOf)
	for scheme := range either {
		own := ownOf[scheme]
		if own == s.ownOf[scheme] || through[own] == 0 {
			continue
		}
		first, err := record.First(ctx, broker.Range{Subjects: expiring(scheme), Through: through[own]})
		if err != nil {
			return err
		}
		if first != nil {
			through[own] = first.Sequence - 1
		}
	}
	*s = sweeps{through, ownOf}
	return nil
}

func (s *sweeps) advance(g group, swept uint64) { s.through[g.own] = max(s.through[g.own], swept) }

package limit

import (
	"math"
	"slices"
	"sync"

	"github.com/hookline/hookline/internal/workqueue"
)

// Tally adds up the dispatchers' [Backlogs]. A report counts until another covers one
// of its partitions, since the deliveries of a dispatcher that is down go on waiting.
type Tally struct {
	mu      sync.Mutex
	reports []Backlogs
}

// Backlog is what is known of one scheme's.
type Backlog struct {
	Waiting int
	// Read is the position in the record through which Waiting counts all requests.
	Read uint64
	// Complete is set if every partition is counted.
	Complete bool
}

// Note takes a report.
func (t *Tally) Note(latest Backlogs) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if latest.Partitions != 0 {
		t.reports = append(slices.DeleteFunc(t.reports, func(old Backlogs) bool { return old.Partitions&latest.Partitions != 0 }), latest)
	}
}

// Of leaves out the reports from before a revision of the scheme's limits, which may not have counted it.
func (t *Tally) Of(scheme string, revision uint64) Backlog {
	t.mu.Lock()
	defer t.mu.Unlock()
	b, covered := Backlog{Read: math.MaxUint64}, uint(0)
	for _, report := range t.reports {
		if report.Revision >= revision {
			b.Waiting, b.Read, covered = b.Waiting+report.Waiting[scheme], min(b.Read, report.Read), covered|report.Partitions
		}
	}
	if b.Complete = covered == 1<<workqueue.Partitions-1; !b.Complete {
		b.Read = 0
	}
	return b
}

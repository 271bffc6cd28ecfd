package dispatcher

import "github.com/google/uuid"

// recentLogs is how many closed accounts are remembered at least: more than can be unacknowledged in the shared consumer.
const recentLogs = sharedPending + sharedPending/10

// recent remembers what the accounts that closed last knew. An election or a
// reconnect loses acknowledgments, and their messages then come again to the run that has dealt with them.
type recent struct{ newer, older map[uuid.UUID]*memory }

type memory struct {
	progress
	answered []uuid.UUID
}

// justEnded is shared by most logs, which so take about 4 MiB in all.
var justEnded = &memory{progress: progress{Ended: true}}

func (r *recent) remember(id uuid.UUID, known progress, answered []uuid.UUID) {
	m := justEnded
	if !known.Ended || len(answered) > 0 {
		if known == (progress{}) {
			return
		}
		m = &memory{known, answered}
	}
	if r.newer == nil || len(r.newer) >= recentLogs {
		r.older, r.newer = r.newer, map[uuid.UUID]*memory{}
	}
	r.newer[id] = m
}

func (r *recent) recall(id uuid.UUID) memory {
	if m := r.newer[id]; m != nil {
		return *m
	}
	if m := r.older[id]; m != nil {
		return *m
	}
	return memory{}
}

package chaos_test

import (
	"context"
	"sync"
	"time"
)

// Two publishers so send up to 200 events a second.
const (
	batchPause = 50 * time.Millisecond
	batchSize  = 5
)

// publisher sends every second event, a batch at a time, and notes how long before a cut each was accepted.
type publisher struct {
	mu sync.Mutex
	// next begins the batch that is not accepted yet. After a cut it is sent again, with the same ids.
	next int
	// recent are the batches accepted since the last cut, and earlier the rest.
	recent, earlier []acceptedBatch
}

type acceptedBatch struct {
	events []int
	at     time.Time
	// age is the time from then to the cut, and followers the number of batches accepted in it.
	age       time.Duration
	followers int
}

func (p *publisher) run(ctx context.Context, send func([]int) bool) {
	for ; ctx.Err() == nil; time.Sleep(batchPause) {
		var batch []int
		for i := range batchSize {
			batch = append(batch, p.next+2*i)
		}
		if send(batch) {
			p.mu.Lock()
			p.recent, p.next = append(p.recent, acceptedBatch{events: batch, at: time.Now()}), p.next+2*batchSize
			p.mu.Unlock()
		}
	}
}

func (p *publisher) batches() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.recent)
}

// noteCut is called once run has returned.
func (p *publisher) noteCut(cut time.Time) {
	for i, batch := range p.recent {
		batch.age, batch.followers = cut.Sub(batch.at), len(p.recent)-1-i
		p.earlier = append(p.earlier, batch)
	}
	p.recent = nil
}

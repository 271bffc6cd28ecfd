package query

import (
	"context"
	"net/http"
	"sync/atomic"
	"time"
)

const progressInterval = 200 * time.Millisecond

func (s *Service) rebuildRoutes() []route {
	return []route{{
		method: http.MethodPost, path: "/api/Rebuild", access: adminOnly, handler: writes(s.rebuild, jsonLines), patient: true,
		id: "rebuildViews", summary: "Rebuild the views from the record",
		description: `The old views serve until the new ones are whole, and stay if the client leaves. Each line is {"done", "total", "finished"}, ` +
			"in positions of the record, and the last has finished true." + brokenOff,
		also: map[int]string{http.StatusConflict: "A rebuild is under way."},
	}}
}

type rebuildProgress struct {
	Done     uint64 `json:"done"`
	Total    uint64 `json:"total"`
	Finished bool   `json:"finished"`
}

func (s *Service) rebuild(c *call) error {
	return s.stream(c, func(ctx context.Context, out *lineStream) error {
		// The rebuild never waits for the client: its last step holds the projector back.
		var latest atomic.Pointer[rebuildProgress]
		result := make(chan error, 1)
		go func() {
			result <- s.app.Rebuild(ctx, c.caller, func(done, total uint64) { latest.Store(&rebuildProgress{Done: done, Total: total}) })
		}()
		ticker := time.NewTicker(progressInterval)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				if progress := latest.Load(); progress != nil {
					_ = out.writeJSON(progress) // A client that has left ends ctx.
				}
			case err := <-result:
				if err != nil {
					return err
				}
				latest.CompareAndSwap(nil, &rebuildProgress{})
				last := *latest.Load()
				last.Finished = true
				return out.writeJSON(last)
			}
		}
	})
}

package httpsender

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hookline/hookline/internal/destination/dial"
)

const (
	// maxIdle bounds the memory of idle connections.
	maxIdle = 4096
	// maxAge is how long a change of DNS or of the client certificate can go unnoticed.
	maxAge = 15 * time.Minute
	// spareTime is how long a host keeps more than one idle connection.
	spareTime = time.Minute
	// sweepTime is how often idle connections are looked at.
	sweepTime = 2 * time.Second
	// noReuseTime is how long a host gets a new connection for each request. It ends
	// because a receiver that merely restarts looks like one that always closes.
	noReuseTime = time.Hour
)

// origin says which requests can share a connection. It is empty for those that an HTTP proxy forwards.
type origin struct {
	scheme, host string
	// own is the connection id of a webhook that has its own TLS settings.
	own string
}

// host is an origin that has connections.
type host struct {
	// idle has the most recently used last.
	idle []*conn
	// requests counts those between begin and release.
	requests int
}

// pool keeps connections between requests.
type pool struct {
	mu    sync.Mutex
	hosts map[origin]*host
	// idle counts the connections of all hosts, up to limit.
	idle, limit int
	// noReuse has the origins where a kept connection has cost an attempt.
	noReuse map[origin]bool
	// sweeping means that a sweep is due or running.
	sweeping bool
}

// newPool leaves three quarters of the process's file descriptors to others.
func newPool() *pool {
	return &pool{limit: dial.ShareOfFiles(4, maxIdle), hosts: map[origin]*host{}, noReuse: map[origin]bool{}}
}

// begin counts a request until release, and reports whether its connection may be one that is kept.
func (p *pool) begin(o origin) (reuse bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.hosts[o] == nil {
		p.hosts[o] = &host{}
	}
	p.hosts[o].requests++
	return !p.noReuse[o]
}

// take gives a request that has begun a connection that is still open, or nil.
func (p *pool) take(o origin) *conn {
	for {
		c := p.removeNewest(o)
		if c == nil || c.usable(time.Now()) {
			return c
		}
		c.close()
	}
}

func (p *pool) removeNewest(o origin) *conn {
	p.mu.Lock()
	defer p.mu.Unlock()
	if h := p.hosts[o]; len(h.idle) > 0 {
		return p.remove(o, h, len(h.idle)-1)
	}
	return nil
}

// release ends a request, and keeps its connection unless that is nil.
func (p *pool) release(o origin, c *conn) {
	p.mu.Lock()
	h := p.hosts[o]
	if h.requests--; c != nil {
		c.idleSince, h.idle = time.Now(), append(h.idle, c)
		p.idle++
	}
	p.forget(o, h)
	excess := p.removeExcess()
	p.planSweep()
	p.mu.Unlock()
	closeAll(excess)
}

// removeExcess takes from hosts in the map's random order. To take the oldest
// would leave none to use again, when too many hosts get requests in turn.
func (p *pool) removeExcess() (excess []*conn) {
	if p.idle <= p.limit {
		return nil
	}
	for o, h := range p.hosts {
		for len(h.idle) > 0 {
			if excess = append(excess, p.remove(o, h, 0)); p.idle <= p.limit {
				return excess
			}
		}
	}
	return excess
}

func (p *pool) remove(o origin, h *host, i int) *conn {
	c := h.idle[i]
	h.idle = slices.Delete(h.idle, i, i+1)
	p.idle--
	p.forget(o, h)
	return c
}

func (p *pool) forget(o origin, h *host) {
	if len(h.idle) == 0 && h.requests == 0 {
		delete(p.hosts, o)
	}
}

func (p *pool) planSweep() {
	if !p.sweeping && p.idle > 0 {
		p.sweeping = true
		time.AfterFunc(sweepTime, p.sweep)
	}
}

// sweep locks for one host at a time, since it makes a system call for each connection.
func (p *pool) sweep() {
	p.mu.Lock()
	origins := slices.Collect(maps.Keys(p.hosts))
	p.mu.Unlock()
	for _, o := range origins {
		closeAll(p.removeUnwanted(o, time.Now()))
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sweeping = false
	p.planSweep()
}

func (p *pool) removeUnwanted(o origin, now time.Time) (unwanted []*conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	h := p.hosts[o]
	if h == nil {
		return nil
	}
	for i := len(h.idle) - 1; i >= 0; i-- {
		c := h.idle[i]
		idle := now.Sub(c.idleSince)
		// A receiver that serves one connection at a time leaves a request waiting until the idle one is closed.
		blocking := h.requests > 0 && idle >= sweepTime
		spare := i < len(h.idle)-1 && idle >= spareTime
		if blocking || spare || !c.usable(now) {
			unwanted = append(unwanted, p.remove(o, h, i))
		}
	}
	return unwanted
}

// stopReusing is for a host that took a request on a kept connection, and closed that without an answer.
func (p *pool) stopReusing(o origin) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.noReuse[o] {
		return
	}
	p.noReuse[o] = true
	time.AfterFunc(noReuseTime, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.noReuse, o)
	})
}

// close closes the idle connections, and from then on each that is released.
func (p *pool) close() {
	p.mu.Lock()
	p.limit = 0
	all := p.removeExcess()
	p.mu.Unlock()
	closeAll(all)
}

func closeAll(conns []*conn) {
	for _, c := range conns {
		c.close()
	}
}

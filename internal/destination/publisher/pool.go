package publisher

import (
	"sync"
	"time"

	"github.com/hookline/hookline/internal/destination/dial"
)

const (
	// maxIdle bounds the idle connections of a protocol. The dispatcher's slots bound those in use.
	maxIdle = 1024
	// idleTime is how long a connection waits for its webhook's next message.
	idleTime = time.Minute
	// maxAge is how long a change of DNS or of the server's certificate can go unnoticed.
	maxAge = 15 * time.Minute
	// goodbyeTime is how long closing may take.
	goodbyeTime = time.Second
)

// shared is a connection that all attempts of a webhook use at once.
type shared struct {
	id     string
	opened time.Time
	// ready is closed once there is a connection, or an error.
	ready chan struct{}
	link  *Link
	conn  Conn
	err   error

	// users counts the attempts between take and release, and idle runs while there are none. The pool's lock guards both.
	users int
	idle  *time.Timer
}

func (c *shared) usable() bool {
	select {
	case <-c.ready:
		return c.err == nil && !c.conn.Broken() && time.Since(c.opened) < maxAge
	default:
		return true
	}
}

// pool keeps a connection for each webhook. One that it gives up is closed when its last user releases it.
type pool struct {
	mu            sync.Mutex
	current, idle map[string]*shared
	limit         int
	// closed means that nobody waits for further goodbyes.
	closed   bool
	goodbyes sync.WaitGroup
}

// newPool takes an eighth of the process's file descriptors at most.
func newPool() *pool {
	return &pool{limit: dial.ShareOfFiles(8, maxIdle), current: map[string]*shared{}, idle: map[string]*shared{}}
}

// take returns the connection of that id. The caller must make a new one ready.
func (p *pool) take(id string) (c *shared, isNew bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if c = p.current[id]; c != nil && !c.usable() {
		p.giveUp(c)
	}
	if isNew = p.current[id] == nil; isNew {
		c = &shared{id: id, opened: time.Now(), ready: make(chan struct{})}
		p.current[id] = c
	}
	p.wake(c)
	c.users++
	return c, isNew
}

func (p *pool) release(c *shared) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch c.users--; {
	case c.users > 0:
	case p.current[c.id] != c:
		p.hangUp(c)
	case !c.usable():
		p.giveUp(c)
	default:
		p.idle[c.id], c.idle = c, time.AfterFunc(idleTime, func() { p.retire(c) })
		p.trim()
	}
}

// retire gives c no further users.
func (p *pool) retire(c *shared) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.giveUp(c)
}

// trim goes in the map's random order. To take the oldest would leave none to use again, when too many webhooks publish in turn.
func (p *pool) trim() {
	for _, c := range p.idle {
		if len(p.idle) <= p.limit {
			return
		}
		p.giveUp(c)
	}
}

func (p *pool) giveUp(c *shared) {
	if p.current[c.id] != c {
		return
	}
	delete(p.current, c.id)
	if p.wake(c); c.users == 0 {
		p.hangUp(c)
	}
}

func (p *pool) wake(c *shared) {
	if p.idle[c.id] == c {
		c.idle.Stop()
		delete(p.idle, c.id)
	}
}

func (p *pool) hangUp(c *shared) {
	goodbye := func() {
		if <-c.ready; c.err == nil {
			cut := time.AfterFunc(goodbyeTime, func() { _ = c.link.tcp.Close() })
			c.conn.Close()
			cut.Stop()
			_ = c.link.tcp.Close()
		}
	}
	if p.closed {
		go goodbye()
	} else {
		p.goodbyes.Go(goodbye)
	}
}

// close waits a moment for the brokers to hear it.
func (p *pool) close() {
	p.mu.Lock()
	p.limit = 0
	p.trim()
	p.closed = true
	p.mu.Unlock()
	done := make(chan struct{})
	go func() {
		p.goodbyes.Wait()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(goodbyeTime):
	}
}

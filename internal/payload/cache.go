package payload

import (
	"sync"
	"time"
)

const (
	// A generation ends at generationBytes, or after generationLife. A payload stays for its own and the next.
	generationBytes = 16 << 20
	generationLife  = 10 * time.Second
	// entryBytes is about what a key and a reference take.
	entryBytes = 1 << 10
)

// cache holds the payloads that were just written or read, so that a first attempt seldom asks NATS.
type cache struct {
	mu           sync.Mutex
	newer, older map[Ref]*Content
	bytes        int
	aging        bool
}

func (c *cache) get(ref Ref) *Content {
	c.mu.Lock()
	defer c.mu.Unlock()
	if content := c.newer[ref]; content != nil {
		return content
	}
	return c.older[ref]
}

func (c *cache) add(ref Ref, content *Content) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.bytes >= generationBytes {
		c.shift()
	}
	if c.newer == nil {
		c.newer = make(map[Ref]*Content, len(c.older))
	}
	if c.newer[ref], c.bytes = content, c.bytes+len(content.Payload)+entryBytes; !c.aging {
		c.aging = true
		time.AfterFunc(generationLife, c.age)
	}
}

func (c *cache) shift() { c.older, c.newer, c.bytes = c.newer, nil, 0 }

func (c *cache) age() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.shift()
	if c.aging = c.older != nil; c.aging {
		time.AfterFunc(generationLife, c.age)
	}
}

func (c *cache) forget(ref Ref) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.newer, ref)
	delete(c.older, ref)
}

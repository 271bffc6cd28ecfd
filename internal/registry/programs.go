package registry

import (
	"runtime"
	"sync"
	"weak"
)

// lazy is a filter or a transformation. It is compiled by the first event that
// needs it, since compiling costs more than all else in loading a webhook.
type lazy[Program any] struct {
	compiled func() (Program, error)
}

// programs lets all webhooks with one expression, and all versions of each, share its program.
type programs[Program any] struct {
	compile func(expression string) (Program, error)

	mu    sync.Mutex
	inUse map[string]weak.Pointer[lazy[Program]]
}

func newPrograms[Program any](compile func(string) (Program, error)) *programs[Program] {
	return &programs[Program]{compile: compile, inUse: map[string]weak.Pointer[lazy[Program]]{}}
}

// get returns nil for an empty expression.
func (ps *programs[Program]) get(expression string) *lazy[Program] {
	if expression == "" {
		return nil
	}
	ps.mu.Lock()
	defer ps.mu.Unlock()
	p := ps.inUse[expression].Value()
	if p == nil {
		p = &lazy[Program]{sync.OnceValues(func() (Program, error) { return ps.compile(expression) })}
		ps.inUse[expression] = weak.Make(p)
		runtime.AddCleanup(p, ps.forget, expression)
	}
	return p
}

func (ps *programs[Program]) forget(expression string) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	if ps.inUse[expression].Value() == nil {
		delete(ps.inUse, expression)
	}
}

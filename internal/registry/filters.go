package registry

import (
	"runtime"
	"sync"
	"weak"

	"github.com/hookline/hookline/internal/filter"
)

// lazyFilter is compiled by the first event that needs it, since compiling costs more than all else in loading a webhook.
type lazyFilter struct {
	compile func() (*filter.Filter, error)
}

// Match is [filter.Filter.Match].
func (f *lazyFilter) Match(event *filter.Event) (bool, error) {
	compiled, err := f.compile()
	if err != nil {
		return false, err
	}
	return compiled.Match(event)
}

// filters lets all webhooks with one expression, and all versions of each, share its program.
type filters struct {
	mu    sync.Mutex
	inUse map[string]weak.Pointer[lazyFilter]
}

func newFilters() *filters { return &filters{inUse: map[string]weak.Pointer[lazyFilter]{}} }

func (fs *filters) get(expression string) *lazyFilter {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	f := fs.inUse[expression].Value()
	if f == nil {
		f = &lazyFilter{sync.OnceValues(func() (*filter.Filter, error) { return filter.Compile(expression) })}
		fs.inUse[expression] = weak.Make(f)
		runtime.AddCleanup(f, fs.forget, expression)
	}
	return f
}

func (fs *filters) forget(expression string) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	if fs.inUse[expression].Value() == nil {
		delete(fs.inUse, expression)
	}
}

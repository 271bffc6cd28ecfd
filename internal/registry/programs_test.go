package registry

import (
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/filter"
)

func TestAFilterIsSharedWhileItIsInUse(t *testing.T) {
	fs := newPrograms(filter.Compile)
	kept := fs.get("true")
	fs.get("false")
	require.Eventually(t, func() bool {
		runtime.GC()
		fs.mu.Lock()
		defer fs.mu.Unlock()
		return len(fs.inUse) == 1
	}, time.Minute, time.Millisecond)
	require.Same(t, kept, fs.get("true"))
}

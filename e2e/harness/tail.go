package harness

import (
	"maps"
	"os"
	"path/filepath"

	"github.com/stretchr/testify/require"
)

// Tail is what a stream of the embedded server stores after a moment.
type Tail struct {
	s      *Server
	stream string
	// sizes are those of the stream's block files at that moment.
	sizes map[string]int64
}

// Tail begins at the present end of a stream.
func (s *Server) Tail(stream string) *Tail {
	s.t.Helper()
	tail := &Tail{s: s, stream: stream}
	tail.sizes = tail.blocks()
	require.NotEmpty(s.t, tail.sizes, "%s has no block file", stream)
	return tail
}

func (tail *Tail) blocks() map[string]int64 {
	files, err := filepath.Glob(filepath.Join(tail.s.Dir, "nats/jetstream/HOOKLINE/streams", tail.stream, "msgs/*.blk"))
	require.NoError(tail.s.t, err)
	sizes := map[string]int64{}
	for _, file := range files {
		if info, err := os.Stat(file); err == nil { // The server may have removed it since.
			sizes[file] = info.Size()
		}
	}
	return sizes
}

// Await waits until the tail holds something.
func (tail *Tail) Await() {
	tail.s.t.Helper()
	Until(tail.s.t, "a write to "+tail.stream, func() bool { return !maps.Equal(tail.sizes, tail.blocks()) })
}

// Cut takes the tail off the files of a server that was killed, as a power cut does to what is not synced.
func (tail *Tail) Cut() {
	tail.s.t.Helper()
	require.True(tail.s.t, tail.s.Exited(), "the server is still running")
	for file, size := range tail.blocks() {
		require.NoError(tail.s.t, os.Truncate(file, min(size, tail.sizes[file])))
	}
}

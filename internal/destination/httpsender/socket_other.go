//go:build !linux

package httpsender

// unacknowledged is known on Linux alone.
func (*socket) unacknowledged() int64 { return 0 }

package httpsender

import "golang.org/x/sys/unix"

// unacknowledged is how many of the bytes written the other side's TCP has not confirmed, or 0 if that is unknown.
func (s *socket) unacknowledged() (bytes int64) {
	_ = s.control(func(fd int) {
		if n, err := unix.IoctlGetUint32(fd, unix.SIOCOUTQ); err == nil {
			bytes = int64(n)
		}
	})
	return bytes
}

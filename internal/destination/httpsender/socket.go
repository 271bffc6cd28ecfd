package httpsender

import (
	"io"
	"net"
	"os"
	"sync/atomic"
	"syscall"
)

// socket is a TCP connection, below any TLS or tunnel.
type socket struct {
	net.Conn
	// written counts the bytes of the present request.
	written atomic.Int64
	// polling makes a read or a write time out at once if it would have to wait.
	polling bool
}

func (s *socket) Read(p []byte) (int, error) {
	if !s.polling {
		return s.Conn.Read(p)
	}
	n, err := s.poll(syscall.Read, p)
	if n == 0 && err == nil {
		err = io.EOF
	}
	return n, err
}

func (s *socket) Write(p []byte) (int, error) {
	if !s.polling {
		n, err := s.Conn.Write(p)
		s.written.Add(int64(n))
		return n, err
	}
	n, err := s.poll(syscall.Write, p)
	if n < len(p) && err == nil {
		err = io.ErrShortWrite
	}
	return n, err
}

// poll makes one system call. A deadline cannot do that: once it has passed, Go makes none.
func (s *socket) poll(call func(fd int, p []byte) (int, error), p []byte) (n int, err error) {
	if failed := s.control(func(fd int) { n, err = call(fd, p) }); failed != nil {
		return 0, failed
	}
	if os.IsTimeout(err) {
		err = os.ErrDeadlineExceeded
	}
	return max(n, 0), err
}

func (s *socket) control(use func(fd int)) error {
	tcp, ok := s.Conn.(syscall.Conn)
	if !ok {
		return syscall.ENOTSOCK
	}
	raw, err := tcp.SyscallConn()
	if err != nil {
		return err
	}
	return raw.Control(func(fd uintptr) { use(int(fd)) })
}

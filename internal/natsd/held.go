package natsd

import (
	"context"
	"net"
	"reflect"

	"github.com/nats-io/nats-server/v2/server"
)

// listen opens the client port of a running server. Whatever the server
// sends to a client there is held until wait returns.
func listen(s *server.Server, address string, wait func() error) error {
	return reach(func() error {
		listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", address)
		if err != nil {
			return err
		}
		locked(reflect.ValueOf(s).Elem(), func(s reflect.Value) { *field[net.Listener](s, "listener") = &heldListener{listener, wait} })
		s.AcceptLoop(make(chan struct{}))
		return nil
	})
}

type heldListener struct {
	net.Listener
	wait func() error
}

func (l *heldListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &heldConn{conn, l.wait}, nil
}

// heldConn embeds the interface, not the TCP connection, whose vectored write would pass Write by.
type heldConn struct {
	net.Conn
	wait func() error
}

func (c *heldConn) Write(data []byte) (int, error) {
	if err := c.wait(); err != nil {
		return 0, err
	}
	return c.Conn.Write(data)
}

package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/hookline/hookline/internal/certs"
)

func (s *Server) listen(ctx context.Context) (err error) {
	if s.tls, err = certs.Server(s.settings.TLSCert, s.settings.TLSKey); err != nil {
		return fmt.Errorf("--tls-cert, --tls-key: %w", err)
	}
	public, err := (&net.ListenConfig{}).Listen(ctx, "tcp", s.settings.Listen)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	s.door = &door{addr: public.Addr(), arrived: make(chan net.Conn), closed: make(chan struct{})}
	s.closers = append(s.closers, s.door.close)
	if s.tls == nil {
		s.URL = "http://" + reachable(public.Addr().String())
		s.LocalURL = s.URL
		s.door.add(public)
		return nil
	}
	s.URL = "https://" + reachable(public.Addr().String())
	s.door.add(tls.NewListener(public, s.tls))

	// The certificate names a public host, so commands beside the data dir could not check it.
	local, err := (&net.ListenConfig{}).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return fmt.Errorf("listen for local commands: %w", err)
	}
	s.LocalURL = "http://" + local.Addr().String()
	s.door.add(local)
	return nil
}

// reachable turns an address that means "every interface" into one that can be dialled.
func reachable(address string) string {
	host, port, _ := net.SplitHostPort(address)
	if net.ParseIP(host).IsUnspecified() {
		return net.JoinHostPort("127.0.0.1", port)
	}
	return address
}

// door joins listeners, and lets one HTTP server after another take their connections.
type door struct {
	addr      net.Addr
	listeners []net.Listener
	arrived   chan net.Conn
	closed    chan struct{}
	closing   sync.Once
}

func (d *door) add(listener net.Listener) {
	d.listeners = append(d.listeners, listener)
	go func() {
		for {
			conn, err := listener.Accept()
			if errors.Is(err, net.ErrClosed) {
				return
			} else if err != nil {
				time.Sleep(50 * time.Millisecond) // Out of file descriptors, until some are closed.
				continue
			}
			select {
			case d.arrived <- conn:
			case <-d.closed:
				_ = conn.Close()
			}
		}
	}()
}

func (d *door) close() {
	d.closing.Do(func() {
		close(d.closed)
		for _, listener := range d.listeners {
			_ = listener.Close()
		}
	})
}

// turn returns a listener whose Close leaves the ports open for the next.
func (d *door) turn() net.Listener {
	over := make(chan struct{})
	return &turn{door: d, over: over, end: sync.OnceFunc(func() { close(over) })}
}

// lastTurn returns a listener whose Close closes the ports, so that a stopping server refuses new connections.
func (d *door) lastTurn() net.Listener { return &turn{door: d, over: d.closed, end: d.close} }

type turn struct {
	door *door
	over <-chan struct{}
	end  func()
}

func (t *turn) Accept() (net.Conn, error) {
	select {
	case conn := <-t.door.arrived:
		return conn, nil
	case <-t.over:
		return nil, net.ErrClosed
	}
}

func (t *turn) Close() error {
	t.end()
	return nil
}

func (t *turn) Addr() net.Addr { return t.door.addr }

package publisher

import (
	"bufio"
	"context"
	"errors"
	"net"
	"sync/atomic"

	"github.com/hookline/hookline/internal/destination/dial"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/policy"
)

// What a broker may send, in bytes: for signing in and keeping alive, and for each message beside its own return.
const (
	firstAllowance   = 256 << 10
	messageAllowance = 4 << 10
)

var errChatty = Refuse(policy.FailureConnection, "the broker sent far more than it was asked for")

// Link is the connection below a broker's client library. Those libraries trust
// their server, and a tenant chooses this one, so it gives them only what [Link.Next] has checked.
type Link struct {
	// Conn is the top layer, and tcp the lowest.
	net.Conn
	tcp net.Conn
	// Webhook has the broker's address and credentials.
	Webhook *registry.Webhook
	// Next reads one line or frame, and returns what the library gets for it. The protocol sets it before the first Read.
	Next func(from *bufio.Reader) ([]byte, error)

	dialer    *dial.Dialer
	from      *bufio.Reader
	checked   []byte
	allowance atomic.Int64
	// cause is what ended the reading. The libraries keep no more than its text.
	cause atomic.Pointer[error]
}

func newLink(tcp net.Conn, dialer *dial.Dialer, hook *registry.Webhook) *Link {
	l := &Link{Conn: tcp, tcp: tcp, dialer: dialer, Webhook: hook}
	l.from = bufio.NewReader(metered{l})
	l.allowance.Store(firstAllowance)
	return l
}

// StartTLS comes before the first Read.
func (l *Link) StartTLS(ctx context.Context) error {
	secure, err := l.dialer.Handshake(ctx, l.Conn, l.Webhook.Broker().Address, l.Webhook)
	if err == nil {
		l.Conn = secure
	}
	return err
}

func (l *Link) Read(p []byte) (n int, err error) {
	for len(l.checked) == 0 {
		if l.checked, err = l.Next(l.from); err != nil {
			l.cause.CompareAndSwap(nil, new(err))
			l.checked = nil
			return 0, err
		}
	}
	n = copy(p, l.checked)
	l.checked = l.checked[n:]
	return n, nil
}

// expect lets the broker answer one more message.
func (l *Link) expect(body string, header map[string]string) {
	size := len(body) + len(body)/64 // With the frames around it.
	for name, value := range header {
		size += len(name) + len(value)
	}
	l.allowance.Add(int64(size + messageAllowance))
}

// explain prefers what happened to the connection to a library's account of it.
func (l *Link) explain(err error) error {
	_, refused := errors.AsType[*RefusalError](err)
	if cause := l.cause.Load(); err != nil && !refused && cause != nil && !errors.Is(*cause, net.ErrClosed) {
		return *cause
	}
	return err
}

// metered ends a connection whose broker would keep a core busy with chatter.
type metered struct{ *Link }

func (m metered) Read(p []byte) (int, error) {
	n, err := m.Conn.Read(p)
	if m.allowance.Add(-int64(n)) < 0 {
		return 0, errChatty
	}
	return n, err
}

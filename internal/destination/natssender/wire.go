package natssender

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net"
	"regexp"
	"strconv"

	"github.com/hookline/hookline/internal/destination/publisher"
	"github.com/hookline/hookline/policy"
)

// maxUnit bounds a line and a message from the server. nats.go would allocate whatever size a server announces.
const maxUnit = 64 << 10

var (
	errNotNATS = publisher.Refuse(policy.FailureConnection, "the receiver does not answer as a NATS server does")
	errNoTLS   = publisher.Refuse(policy.FailureTLS, "the server does not offer TLS; turn that on, or begin the URL with nats://")

	infoOp = []byte("INFO ")
	// serverLine matches all that a server sends to a publisher. Its group is the size of a message that follows.
	serverLine = regexp.MustCompile(`^(?:PING|PONG|\+OK|(?:INFO|-ERR) [^\r]+|H?MSG(?: +[^ \t\r]+){2,4} +(\d{1,5}))\r\n$`)
)

// greet begins TLS if the URL or the server asks for it, so that the link's checks see what is inside.
//
// Most servers send their INFO line before the handshake, and some after it. For tls:// the
// handshake therefore begins at once, and a line that comes ahead of its answer is set aside.
func greet(ctx context.Context, link *publisher.Link) error {
	g := &greeting{Conn: link.Conn, from: bufio.NewReader(link.Conn), needsTLS: link.Webhook.Broker().TLS}
	link.Conn = g
	link.Next = func(from *bufio.Reader) ([]byte, error) {
		if line := g.line; line != nil {
			g.line = nil
			return line, nil
		}
		return next(from)
	}
	if !g.needsTLS {
		if err := g.listen(); err != nil || !g.info.TLSRequired {
			return err
		}
	}
	if err := link.StartTLS(ctx); g.err == nil {
		return err
	}
	return g.err
}

// greeting is a connection without the INFO line that it may begin with.
type greeting struct {
	net.Conn
	from            *bufio.Reader
	needsTLS, heard bool
	line            []byte
	err             error
	info            struct {
		TLSRequired  bool `json:"tls_required"`
		TLSAvailable bool `json:"tls_available"`
	}
}

func (g *greeting) Read(p []byte) (int, error) {
	if !g.heard {
		if g.err = g.listen(); g.err != nil {
			return 0, g.err
		}
	}
	return g.from.Read(p)
}

func (g *greeting) listen() error {
	g.heard = true
	start, err := g.from.Peek(len(infoOp))
	if err != nil || (g.needsTLS && !bytes.Equal(start, infoOp)) {
		return err
	}
	if g.line, err = next(g.from); err != nil {
		return err
	}
	if info, ok := bytes.CutPrefix(g.line, infoOp); !ok || json.Unmarshal(info, &g.info) != nil {
		return errNotNATS
	}
	if g.needsTLS && !g.info.TLSRequired && !g.info.TLSAvailable {
		return errNoTLS
	}
	return nil
}

// next reads a line, and the message that it announces.
func next(from *bufio.Reader) (unit []byte, _ error) {
	for more := true; more; {
		part, err := from.ReadSlice('\n')
		if more = err == bufio.ErrBufferFull; err != nil && !more { //nolint:errorlint // bufio does not wrap it.
			return nil, err
		}
		if unit = append(unit, part...); len(unit) > maxUnit {
			return nil, errNotNATS
		}
	}
	match := serverLine.FindSubmatch(unit)
	if match == nil {
		return nil, errNotNATS
	} else if match[1] == nil {
		return unit, nil
	}
	size, _ := strconv.Atoi(string(match[1]))
	if size > maxUnit {
		return nil, errNotNATS
	}
	message := make([]byte, size+len("\r\n"))
	if _, err := io.ReadFull(from, message); err != nil {
		return nil, err
	}
	if !bytes.HasSuffix(message, []byte("\r\n")) {
		return nil, errNotNATS
	}
	return append(unit, message...), nil
}

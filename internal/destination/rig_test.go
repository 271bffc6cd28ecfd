package destination_test

import (
	"context"
	"io"
	"net"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/certs/certstest"
	"github.com/hookline/hookline/internal/delivery"
	"github.com/hookline/hookline/internal/destination"
	"github.com/hookline/hookline/internal/destination/amqpsender"
	"github.com/hookline/hookline/internal/destination/httpsender"
	"github.com/hookline/hookline/internal/destination/natssender"
	"github.com/hookline/hookline/internal/destination/oauth"
	"github.com/hookline/hookline/internal/guard"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/internal/registry/registrytest"
	"github.com/hookline/hookline/policy"
)

const (
	// password is that of every receiver, and no outcome may hold it.
	password = "CANARY-password"
	payload  = `{"b": 1.10,  "a": "é"}`
	patience = 2 * time.Minute
)

// receiver is a real server of one kind. It stores messages in boxes, which the tests name.
type receiver interface {
	address() string
	// draft makes a box, and a webhook for it that connects to via. That is the receiver, or something in front of it.
	draft(t *testing.T, box, via string, secure bool) registry.Draft
	// take empties a box.
	take(t *testing.T, box string) []stored
	// restart returns once the receiver is back, with what it had stored.
	restart(t *testing.T)
}

type stored struct {
	header map[string]string
	body   string
}

// rig sends as the server does.
type rig struct {
	*testing.T
	registry *registry.Registry
	router   destination.Router
	close    func()
}

func newRig(t *testing.T, r *registry.Registry, cfg destination.Config) *rig {
	var err error
	cfg.Guard, err = guard.New([]string{"127.0.0.1"})
	require.NoError(t, err)
	return newGuardedRig(t, r, cfg)
}

func newGuardedRig(t *testing.T, r *registry.Registry, cfg destination.Config) *rig {
	web, toNATS, toAMQP := httpsender.New(cfg), natssender.New(cfg), amqpsender.New(cfg)
	g := &rig{T: t, registry: r, router: destination.Router{events.KindHTTP: oauth.New(web, ""), events.KindNATS: toNATS, events.KindAMQP: toAMQP}}
	g.close = func() {
		web.Close()
		toNATS.Close()
		toAMQP.Close()
	}
	t.Cleanup(g.close)
	return g
}

func (g *rig) webhook(d registry.Draft) *registry.Webhook {
	return registrytest.Webhook(g, g.registry, d)
}

// message is the first attempt of a new log.
func message(hook *registry.Webhook, body string) destination.Message {
	id, rules := events.NewID(), hook.Policy
	rules.Timeout, rules.ConnectTimeout = policy.Duration(patience), policy.Duration(patience/2)
	return destination.Message{
		Delivery: &delivery.Delivery{ID: id, LogID: id, Request: &events.Request{EventID: "e-1", EventType: "order.created", Payload: body}},
		Attempt:  events.Attempt{ID: events.NewID(), Number: 1, CreatedDate: time.Now()}, Webhook: hook, Policy: &rules,
	}
}

func (g *rig) deliver(m destination.Message) destination.Outcome {
	return g.router.Deliver(g.Context(), m)
}

func (g *rig) succeeds(m destination.Message) destination.Outcome {
	g.Helper()
	outcome := g.deliver(m)
	require.Equal(g, policy.Acknowledge, m.Policy.ActionFor(outcome.Outcome), "%+v", outcome)
	return outcome
}

func (g *rig) fails(m destination.Message, reason policy.FailureReason, phrase string) destination.Outcome {
	g.Helper()
	outcome := g.deliver(m)
	require.Equal(g, policy.Outcome{Failure: reason}, outcome.Outcome, outcome.ReasonPhrase)
	require.Contains(g, outcome.ReasonPhrase, phrase)
	require.NotContains(g, outcome.ReasonPhrase+outcome.Response, "CANARY")
	return outcome
}

// listener counts its connections.
type listener struct {
	address        string
	accepted, open atomic.Int32
}

func listen(t *testing.T, serve func(net.Conn)) *listener {
	socket, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	l := &listener{address: socket.Addr().String()}
	var running sync.WaitGroup
	ctx, cancel := context.WithCancel(context.Background())
	t.Cleanup(func() {
		cancel()
		_ = socket.Close()
		running.Wait()
	})
	running.Go(func() {
		for conn, err := socket.Accept(); err == nil; conn, err = socket.Accept() {
			l.accepted.Add(1)
			l.open.Add(1)
			context.AfterFunc(ctx, func() { _ = conn.Close() })
			running.Go(func() {
				defer l.open.Add(-1)
				defer conn.Close()
				serve(conn)
			})
		}
	})
	return l
}

// relay joins a client to a server until either hangs up.
func relay(client io.ReadWriteCloser, address string) {
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(server, client)
		_ = server.Close()
	}()
	_, _ = io.Copy(client, server)
}

func until(t *testing.T, what string, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, patience, 5*time.Millisecond, what)
}

// ownTLS trusts a server, and shows a client's certificate if one is given.
func ownTLS(t *testing.T, server certstest.Identity, client ...certstest.Identity) *events.TLS {
	read := func(name string) string {
		text, err := os.ReadFile(name)
		require.NoError(t, err)
		return string(text)
	}
	own := &events.TLS{CA: read(server.CertFile)}
	for _, id := range client {
		own.Certificate, own.Key = read(id.CertFile), read(id.KeyFile)
	}
	return own
}

// changed is a draft with one text of its URL replaced.
func changed(d registry.Draft, old, replacement string) registry.Draft {
	d.URL = strings.Replace(d.URL, old, replacement, 1)
	return d
}

package destination_test

import (
	"bufio"
	"context"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/broker/brokertest"
	"github.com/hookline/hookline/internal/certs/certstest"
	"github.com/hookline/hookline/internal/destination"
	"github.com/hookline/hookline/internal/registry"
	"github.com/hookline/hookline/internal/registry/registrytest"
	"github.com/hookline/hookline/policy"
	"github.com/hookline/hookline/policy/contract"
	"github.com/hookline/hookline/signature"
)

// runSuite holds a kind of destination to what all of them promise. A test's name is that of its box.
func runSuite(t *testing.T, to receiver) *registry.Registry {
	r := registrytest.New(t, brokertest.New(t))
	for name, test := range map[string]func(suite){
		"stores": suite.storesWhatTheContractSays, "guard": suite.passesTheGuard, "proxy": suite.goesThroughTheProxy,
		"tls": suite.keepsEachWebhooksTLSApart, "deadlines": suite.keepsItsDeadlines, "strangers": suite.survivesAnotherProtocol,
		"connections": suite.keepsOneConnection, "restart": suite.losesNothingInARestart,
	} {
		t.Run(name, func(t *testing.T) { test(suite{newRig(t, r, destination.Config{}), to, name}) })
	}
	return r
}

type suite struct {
	*rig
	to  receiver
	box string
}

func (s suite) via(address string) registry.Draft { return s.to.draft(s.T, s.box, address, false) }

// failsFirst is for a failure of the first connection, which with OAuth2 is the one to the token endpoint.
func (s suite) failsFirst(m destination.Message, reason policy.FailureReason, phrase string) destination.Outcome {
	s.Helper()
	if m.Webhook.OAuth2 != nil {
		reason = policy.FailureToken
	}
	return s.fails(m, reason, phrase)
}

func (s suite) storesWhatTheContractSays() {
	d := s.via(s.to.address())
	d.Headers, d.Signature = map[string]string{"X-Tenant": "shop"}, signature.GitHub
	hook := s.webhook(d)
	verifier, err := standardwebhooks.NewWebhook(hook.Secret())
	require.NoError(s, err)
	for _, body := range []string{payload, `"` + strings.Repeat("x", 300<<10) + `"`} {
		m := message(hook, body)
		m.Request.TraceParent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
		s.succeeds(m)
		all := s.to.take(s.T, s.box)
		require.Len(s, all, 1)
		require.Equal(s, body, all[0].body)
		for name, want := range map[string]string{
			"webhook-id": m.LogID.String(), "hookline-event-id": "e-1", "hookline-event-type": "order.created", "hookline-attempt": "1",
			"hookline-attempt-id": m.Attempt.ID.String(), "content-type": "application/json", "traceparent": m.Request.TraceParent, "X-Tenant": "shop",
		} {
			require.Equal(s, want, all[0].header[name], name)
		}
		for _, promised := range contract.New(contract.Terms{Policy: hook.Policy, Destination: contract.DestinationOf(hook.URL)}).Request.Headers {
			require.Contains(s, all[0].header, promised.Name)
		}
		require.Contains(s, all[0].header["X-Hub-Signature-256"], "sha256=")
		header := http.Header{}
		for name, value := range all[0].header {
			require.NotContains(s, value, password)
			header.Set(name, value)
		}
		require.NoError(s, verifier.Verify([]byte(body), header))
	}
}

func (s suite) passesTheGuard() {
	never := listen(s.T, func(net.Conn) {})
	_, port, _ := net.SplitHostPort(never.address)
	for _, cfg := range []destination.Config{{}, {Proxy: &url.URL{Scheme: "http", Host: never.address}}} {
		for _, host := range []string{"127.0.0.1", "localhost"} {
			m := message(s.webhook(s.via(net.JoinHostPort(host, port))), payload)
			newGuardedRig(s.T, s.registry, cfg).fails(m, policy.FailureBlocked, "the address guard refused")
		}
	}
	require.Zero(s, never.accepted.Load())
}

func (s suite) goesThroughTheProxy() {
	// The proxy alone knows that one address stands for the other.
	decoy := listen(s.T, func(net.Conn) {})
	proxy := listen(s.T, func(client net.Conn) {
		requests := bufio.NewReader(client)
		request, err := http.ReadRequest(requests)
		if err != nil || request.Host != decoy.address {
			return
		}
		server, err := net.Dial("tcp", s.to.address())
		if err != nil {
			return
		}
		answer := []byte("HTTP/1.1 200 OK\r\n\r\n")
		if request.Method != http.MethodConnect {
			answer, _ = nil, request.Write(server)
		} else if _, speaksFirst := s.to.(*natsServer); speaksFirst { // Its greeting then comes in one packet with the answer.
			greeting, _ := bufio.NewReader(server).ReadBytes('\n')
			answer = append(answer, greeting...)
		}
		go func() {
			_, _ = io.Copy(server, requests)
			_ = server.Close()
		}()
		_, _ = client.Write(answer)
		_, _ = io.Copy(client, server)
	})
	proxied := newRig(s.T, s.registry, destination.Config{Proxy: &url.URL{Scheme: "http", Host: proxy.address}})
	proxied.succeeds(message(s.webhook(s.via(decoy.address)), payload))
	require.Len(s, s.to.take(s.T, s.box), 1)
	require.Zero(s, decoy.accepted.Load())
}

func (s suite) keepsEachWebhooksTLSApart() {
	server, ann, bob := certstest.New(s), certstest.New(s), certstest.New(s)
	seen := make(chan tls.ConnectionState, 16)
	config := &tls.Config{Certificates: []tls.Certificate{server.Pair}, ClientAuth: tls.RequestClientCert}
	front := listen(s.T, func(plain net.Conn) {
		if secure := tls.Server(plain, config); secure.Handshake() == nil {
			seen <- secure.ConnectionState()
			relay(secure, s.to.address())
		}
	})
	with := func(own *events.TLS) destination.Message {
		d := s.to.draft(s.T, s.box, front.address, true)
		d.TLS = own
		return message(s.webhook(d), payload)
	}
	shows := func(g *rig, own *events.TLS, want ...certstest.Identity) {
		g.succeeds(with(own))
		require.Len(s, seen, 1, "a connection of its own")
		state := <-seen
		require.False(s, state.DidResume)
		require.Len(s, state.PeerCertificates, len(want))
		for i, id := range want {
			require.Equal(s, id.Pair.Leaf.Subject.CommonName, state.PeerCertificates[i].Subject.CommonName)
		}
	}
	shows(s.rig, ownTLS(s.T, server, ann), ann)
	shows(s.rig, ownTLS(s.T, server, bob), bob)
	shows(s.rig, ownTLS(s.T, server, ann), ann)
	shows(s.rig, ownTLS(s.T, server))
	s.failsFirst(with(nil), policy.FailureTLS, "certificate")
	s.failsFirst(with(ownTLS(s.T, bob, ann)), policy.FailureTLS, "certificate")

	// The server's own authorities still count, and gain nothing from a webhook's.
	trusting := newRig(s.T, s.registry, destination.Config{TLS: &tls.Config{RootCAs: server.Pool}})
	before := server.Pool.Clone()
	shows(trusting, ownTLS(s.T, bob, ann), ann)
	shows(trusting, nil)
	shows(trusting, ownTLS(s.T, bob, bob), bob)
	require.True(s, before.Equal(server.Pool))
}

// deaf drops what a client sends, while it is told to.
type deaf struct {
	net.Conn
	on, dropped *atomic.Bool
}

func (d deaf) Read(p []byte) (int, error) {
	n, err := d.Conn.Read(p)
	if d.on.Load() && n > 0 {
		n = 0
		d.dropped.Store(true)
	}
	return n, err
}

func (s suite) keepsItsDeadlines() {
	var stalled, dropped atomic.Bool
	front := listen(s.T, func(client net.Conn) { relay(deaf{client, &stalled, &dropped}, s.to.address()) })
	hook := s.webhook(s.via(front.address))
	s.succeeds(message(hook, payload))
	stalled.Store(true)
	ctx, giveUp := context.WithCancel(s.Context())
	defer giveUp()
	go s.router.Deliver(ctx, message(hook, payload))
	until(s.T, "the message to be on its way", dropped.Load)
	giveUp()
	until(s.T, "a connection that gave no answer to be closed", func() bool { return front.open.Load() == 0 })

	stalled.Store(false)
	s.succeeds(message(hook, payload))
	stalled.Store(true)
	m := message(hook, payload)
	m.Policy.Timeout = policy.Duration(50 * time.Millisecond)
	require.True(s, s.fails(m, policy.FailureTimeout, "no answer within 50ms").Unanswered)

	m = message(s.webhook(s.to.draft(s.T, s.box, listen(s.T, func(c net.Conn) { _, _ = io.Copy(io.Discard, c) }).address, true)), payload)
	m.Policy.ConnectTimeout = policy.Duration(50 * time.Millisecond)
	require.True(s, s.failsFirst(m, policy.FailureConnection, "no connection within 50ms").Unanswered)
}

func (s suite) survivesAnotherProtocol() {
	mail := listen(s.T, func(c net.Conn) {
		_, _ = io.WriteString(c, "220 CANARY ESMTP\r\n\r\n")
		_, _ = io.Copy(io.Discard, c)
	})
	s.failsFirst(message(s.webhook(s.via(mail.address)), payload), policy.FailureConnection, "")
	until(s.T, "its connection is closed", func() bool { return mail.open.Load() == 0 })
	s.failsFirst(message(s.webhook(s.via(listen(s.T, func(net.Conn) {}).address)), payload), policy.FailureConnection, "")
}

func (s suite) keepsOneConnection() {
	front := listen(s.T, func(client net.Conn) { relay(client, s.to.address()) })
	hook := s.webhook(s.via(front.address))
	for range 5 {
		s.succeeds(message(hook, payload))
	}
	require.EqualValues(s, 1, front.accepted.Load())
	s.close()
	until(s.T, "it is closed with its sender", func() bool { return front.open.Load() == 0 })
}

func (s suite) losesNothingInARestart() {
	const senders, each = 16, 100
	hook := s.webhook(s.via(s.to.address()))
	var acknowledged sync.Map
	var successes, failures atomic.Int32
	var load sync.WaitGroup
	ctx, stop := context.WithCancel(s.Context())
	defer load.Wait()
	defer stop()
	for range senders {
		load.Go(func() {
			for ctx.Err() == nil {
				m := message(hook, payload)
				if m.Policy.ActionFor(s.deliver(m).Outcome) == policy.Acknowledge {
					acknowledged.Store(m.LogID.String(), true)
					successes.Add(1)
				} else {
					failures.Add(1)
					time.Sleep(100 * time.Millisecond) // A retry's wait.
				}
			}
		})
	}
	until(s.T, "the load", func() bool { return successes.Load() >= each })
	require.Zero(s, failures.Load())
	s.to.restart(s.T)
	before := successes.Load()
	until(s.T, "deliveries to go on", func() bool { return successes.Load() >= before+each })
	stop()
	load.Wait()
	for _, m := range s.to.take(s.T, s.box) {
		acknowledged.Delete(m.header["webhook-id"])
	}
	for id := range acknowledged.Range {
		s.Errorf("%s was acknowledged, and is not stored", id)
	}
	s.Logf("%d attempts succeeded, and %d failed", successes.Load(), failures.Load())
}

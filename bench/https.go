package main

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"sync/atomic"
	"time"
)

const (
	httpsReceivers = 2000
	httpsPerScheme = 10
	// httpsPeriod is the time between a receiver's events. It is not scaled, since it decides which connections last.
	httpsPeriod = 10 * time.Second
)

// fleet is many HTTPS receivers, each on a port of its own, with one certificate.
type fleet struct {
	servers []*httptest.Server
	// opened counts the requests that were the first of their connection, and resumed those of them in an earlier TLS session.
	received, opened, resumed atomic.Int64
}

// usedKey leads from a request's context to whether its connection has carried one before.
type usedKey struct{}

// selfSigned has an ECDSA key. With RSA, the receivers' signing takes the cores from the server, until handshakes time out.
func selfSigned() (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	template := &x509.Certificate{NotAfter: time.Now().AddDate(0, 0, 1), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
}

func startFleet(size int) (*fleet, error) {
	certificate, err := selfSigned()
	if err != nil {
		return nil, err
	}
	f := &fleet{}
	for range size {
		server := httptest.NewUnstartedServer(f)
		server.Config.ConnContext = func(ctx context.Context, _ net.Conn) context.Context {
			return context.WithValue(ctx, usedKey{}, new(atomic.Bool))
		}
		server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
		server.StartTLS()
		f.servers = append(f.servers, server)
	}
	return f, nil
}

func (f *fleet) ServeHTTP(_ http.ResponseWriter, request *http.Request) {
	_, _ = io.Copy(io.Discard, request.Body)
	if !request.Context().Value(usedKey{}).(*atomic.Bool).Swap(true) {
		if f.opened.Add(1); request.TLS.DidResume {
			f.resumed.Add(1)
		}
	}
	f.received.Add(1)
}

func (f *fleet) close() {
	for _, server := range f.servers {
		server.Close()
	}
}

// authority writes the certificate to a file, which the caller removes.
func (f *fleet) authority() (string, error) {
	file, err := os.CreateTemp("", "hookline-bench-*.pem")
	if err != nil {
		return "", err
	}
	return file.Name(), errors.Join(pem.Encode(file, &pem.Block{Type: "CERTIFICATE", Bytes: f.servers[0].Certificate().Raw}), file.Close())
}

// round is one period, in which each receiver gets one event.
type round struct {
	// cpu is the server's, for each delivery.
	cpu             time.Duration
	opened, resumed int64
}

func (r round) String() string {
	return fmt.Sprintf("%d µs with %d new connections, %d of them resumed", r.cpu.Microseconds(), r.opened, r.resumed)
}

func (f *fleet) round(ctx context.Context, s *server, publish func() error) (round, error) {
	start := time.Now()
	before, err := s.usage()
	if err != nil {
		return round{}, err
	}
	if err := publish(); err != nil {
		return round{}, err
	}
	if err := reach(ctx, "deliveries arrived", len(f.servers), 50*time.Millisecond, func() (int, error) { return int(f.received.Load()), nil }); err != nil {
		return round{}, err
	}
	if err := sleep(ctx, httpsPeriod-time.Since(start)); err != nil {
		return round{}, err
	}
	after, err := s.usage()
	return round{(after.cpu - before.cpu) / time.Duration(f.received.Swap(0)), f.opened.Swap(0), f.resumed.Swap(0)}, err
}

// https compares receivers that keep their connections with the same ones when they close each.
func (b *bench) https(ctx context.Context) error {
	schemes := b.count(httpsReceivers / httpsPerScheme)
	receivers := schemes * httpsPerScheme
	f, err := startFleet(receivers)
	if err != nil {
		return err
	}
	defer f.close()
	authority, err := f.authority()
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(authority) }()
	s, err := b.startWith(ctx, "--delivery-ca", authority)
	if err != nil {
		return err
	}
	defer s.stop()
	ownType := func(i int) string { return "own" + strconv.Itoa(i%httpsPerScheme) }
	webhooks, err := s.populate(ctx, schemes, httpsPerScheme, func(i int) webhook {
		return webhook{URL: f.servers[i].URL, EventTypes: []string{benchType, ownType(i)}}
	})
	if err != nil {
		return err
	}
	together := func() error { return webhooks.publish(ctx, schemes, 1) }
	apart := func() error {
		var next atomic.Int64
		return paced(ctx, receivers, receivers/int(httpsPeriod.Seconds()), func(ctx context.Context) error {
			i := int(next.Add(1)) - 1
			return postIn(ctx, schemeID(i/httpsPerScheme), s.URL+"/api/Event", event(nil, ownType(i)))
		})
	}
	loads := []struct {
		name, title string
		publish     func() error
		// lead gives the last receivers of the round before some time without an event.
		lead time.Duration
		kept round
	}{
		{name: "apart", title: "one after another", publish: apart},
		{name: "together", title: "all at once", publish: together, lead: httpsPeriod / 2},
	}

	if _, err := f.round(ctx, s, apart); err != nil { // It opens the connections.
		return err
	}
	for i, load := range loads {
		if err := sleep(ctx, load.lead); err != nil {
			return err
		}
		b.profile(ctx, s, "https-"+load.name)
		if loads[i].kept, err = f.round(ctx, s, load.publish); err != nil {
			return err
		}
	}
	used, err := s.usage()
	if err != nil {
		return err
	}
	for _, server := range f.servers {
		server.Config.SetKeepAlivesEnabled(false)
	}
	title := fmt.Sprintf("%d HTTPS receivers with an event every %s", receivers, httpsPeriod)
	for _, load := range loads {
		closed, err := f.round(ctx, s, load.publish)
		if err != nil {
			return err
		}
		b.report.note(fmt.Sprintf("%s, %s: CPU a delivery, against receivers that close", title, load.title),
			fmt.Sprintf("%.2f times (%s, against %s)", load.kept.cpu.Seconds()/closed.cpu.Seconds(), load.kept, closed))
	}
	b.report.note(title+": memory while they keep connections", fmt.Sprintf("%.0f MiB, at most %.0f MiB", used.residentMiB, used.peak))
	return nil
}

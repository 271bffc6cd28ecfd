package operations_test

import (
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/e2e/harness"
	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/certs/certstest"
)

func TestBothListenersRequireTLS(t *testing.T) {
	t.Parallel()
	id := certstest.New(t)
	s := harness.Start(t, harness.Flag("tls-cert", id.CertFile), harness.Flag("tls-key", id.KeyFile), harness.Unaudited("the harness does not trust the certificate"))
	require.True(t, strings.HasPrefix(s.URL(), "https://"))
	trusting := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: id.Pool}}}
	harness.Until(t, "readiness over TLS", func() bool {
		response, err := trusting.Get(s.URL() + "/readyz")
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		return response.StatusCode == http.StatusOK
	})
	plain, _ := harness.NewClient(t, strings.Replace(s.URL(), "https", "http", 1), harness.AdminToken).Try("GET", "/healthz", nil)
	require.NotEqual(t, http.StatusOK, plain.Status)

	conn, js := s.Publisher(nats.RootCAs(id.CertFile))
	require.True(t, conn.TLSRequired())
	_, err := js.Publish(t.Context(), events.PublishSubject("default", "a"), []byte("1"))
	require.NoError(t, err)

	output, code := harness.Run(t, "backup", "--data-dir", s.Dir, "--out", t.TempDir()+"/backup")
	require.Zero(t, code, output)
	require.Contains(t, refusal(t, harness.Flag("tls-cert", id.CertFile)), "both a certificate and its key")
}

func TestNATSWithAPasswordAndClientCertificates(t *testing.T) {
	t.Parallel()
	id := certstest.New(t)
	server := harness.StartNATS(t, fmt.Sprintf("tls {cert_file: %q, key_file: %q, ca_file: %[1]q, verify: true, timeout: 30}\n"+
		`authorization {user: hookline, password: "CANARY/1", timeout: 30}`, id.CertFile, id.KeyFile))
	as := func(password string) harness.Option {
		return harness.Flag("nats-url", strings.Replace(server.URL, "//", "//hookline:"+password+"@", 1))
	}
	ca, cert, key := harness.Flag("nats-ca", id.CertFile), harness.Flag("nats-cert", id.CertFile), harness.Flag("nats-key", id.KeyFile)
	for want, options := range map[string][]harness.Option{
		"NATS refused the credentials": {as("CANARY2"), ca, cert, key},
		"percent-encode":               {as("CANARY/1"), ca, cert, key},
		"unknown authority":            {as("CANARY%2F1"), cert, key},
		"--nats-cert":                  {as("CANARY%2F1"), ca},
	} {
		output := refusal(t, options...)
		require.Contains(t, output, want)
		require.NotContains(t, output, "CANARY")
	}
	s := harness.Start(t, as("CANARY%2F1"), ca, cert, key)
	s.AddWebhook(harness.NewReceiver(t, harness.Statuses(200)).URL, nil)
	s.AwaitLog(s.Publish("a", "1"), events.Delivered, 1)
	require.NotContains(t, s.Output(), "CANARY")
}

func TestDeliveriesUseTheProxyTheAuthorityAndTheCertificate(t *testing.T) {
	t.Parallel()
	id := certstest.New(t)
	receiver := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	receiver.TLS = &tls.Config{Certificates: []tls.Certificate{id.Pair}, ClientCAs: id.Pool, ClientAuth: tls.RequireAndVerifyClientCert}
	receiver.StartTLS()
	defer receiver.Close()
	var tunnels atomic.Int32
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Host != receiver.Listener.Addr().String() || r.Header.Get("Proxy-Authorization") != "Basic dTpDQU5BUlk=" {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		out, err := net.Dial("tcp", receiver.Listener.Addr().String())
		if err != nil {
			return
		}
		if in, _, err := http.NewResponseController(w).Hijack(); err == nil {
			tunnels.Add(1)
			fmt.Fprint(in, "HTTP/1.1 200 OK\r\n\r\n")
			splice(in, out)
		}
	}))
	defer proxy.Close()

	s := harness.Start(t)
	s.AddWebhook(receiver.URL, harness.Object{"policy": harness.Object{"schedule": []string{}}})
	require.Contains(t, s.AwaitLog(s.Publish("a", "1"), events.Exhausted, 1).WebhookAttempts[0].ReasonPhrase, "unknown authority")
	s.Restart(harness.Flag("delivery-ca", id.CertFile))
	require.NotContains(t, s.AwaitLog(s.Publish("a", "2"), events.Exhausted, 1).WebhookAttempts[0].ReasonPhrase, "unknown authority")
	s.Restart(harness.Flag("delivery-cert", id.CertFile), harness.Flag("delivery-key", id.KeyFile))
	s.AwaitLog(s.Publish("a", "3"), events.Delivered, 1)
	require.Zero(t, tunnels.Load())
	s.Restart(harness.Flag("delivery-proxy", strings.Replace(proxy.URL, "//", "//u:CANARY@", 1)))
	s.AwaitLog(s.Publish("a", "4"), events.Delivered, 1)
	require.Positive(t, tunnels.Load())
	require.NotContains(t, s.Output(), "CANARY")
}

package httpsender_test

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/destination"
	"github.com/hookline/hookline/internal/destination/httpsender"
	"github.com/hookline/hookline/policy"
)

// secure starts a receiver that offers HTTP/2 and answers with the protocol in use.
func secure(t *testing.T, clientAuth tls.ClientAuthType) (address string, trusting *tls.Config) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.Proto) }))
	server.EnableHTTP2, server.TLS = true, &tls.Config{ClientAuth: clientAuth}
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	roots := x509.NewCertPool()
	roots.AddCert(server.Certificate())
	return server.URL, &tls.Config{RootCAs: roots}
}

func TestTheGuardRefusesBeforeAnythingIsSent(t *testing.T) {
	address, requests := canned(t, "HTTP/1.1 200 OK\r\n\r\n")
	for _, form := range []string{address, strings.Replace(address, "http", "https", 1), strings.Replace(address, "127.0.0.1", "[::ffff:127.0.0.1]", 1)} {
		result := httpsender.New(httpsender.Config{}).Send(t.Context(), post(t, form))
		require.Equal(t, policy.FailureBlocked, result.Failure, form)
		require.Contains(t, result.ReasonPhrase, "--allow-networks 127.0.0.1/32")
	}
	require.Zero(t, requests.Load())
}

func TestATrustedReceiverIsSpokenToInHTTP1(t *testing.T) {
	address, trusting := secure(t, tls.NoClientCert)
	require.Equal(t, answered(200, "OK", "HTTP/1.1"), newSender(t, httpsender.Config{TLS: trusting}).Send(t.Context(), post(t, address)))
}

func TestAFailedHandshakeIsATLSFailure(t *testing.T) {
	address, trusting := secure(t, tls.RequireAnyClientCert)
	trusting.MaxVersion = tls.VersionTLS12 // Under 1.3 the refusal races with the write of the request.
	plain := "https://" + listen(t, func(conn net.Conn) {
		say(conn, "HTTP/1.1 400 Bad Request\r\n\r\n")
		silent(conn)
	})
	for _, c := range []struct {
		address string
		config  *tls.Config
		want    string
	}{
		{address, nil, "unknown authority"},
		{address, trusting, "remote error"},
		{plain, nil, "does not look like a TLS handshake"},
	} {
		result := newSender(t, httpsender.Config{TLS: c.config}).Send(t.Context(), post(t, c.address))
		require.Equal(t, policy.FailureTLS, result.Failure, result.ReasonPhrase)
		require.Contains(t, result.ReasonPhrase, c.want)
	}
}

func TestAHandshakeThatNeverEndsMeetsTheConnectTimeout(t *testing.T) {
	request := post(t, "https://"+listen(t, silent))
	request.ConnectTimeout = brief
	require.Equal(t, destination.Outcome{Outcome: policy.Outcome{Failure: policy.FailureConnection}, ReasonPhrase: "no connection within 500ms", Unanswered: true},
		newSender(t, httpsender.Config{}).Send(t.Context(), request))
}

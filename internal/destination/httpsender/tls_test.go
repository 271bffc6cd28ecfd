package httpsender_test

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/certs/certstest"
	"github.com/hookline/hookline/internal/destination/httpsender"
)

// resuming starts a receiver that closes each connection, and answers with whether its session was resumed.
func resuming(t *testing.T, config *tls.Config) httpsender.Request {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = fmt.Fprint(w, r.TLS.DidResume) }))
	server.TLS, server.Config.ErrorLog = config, log.New(io.Discard, "", 0)
	server.Config.SetKeepAlivesEnabled(false)
	server.StartTLS()
	t.Cleanup(server.Close)
	return post(t, server.URL)
}

func TestEachPortOfAHostResumesItsOwnSession(t *testing.T) {
	id := certstest.New(t)
	for _, version := range []uint16{tls.VersionTLS12, tls.VersionTLS13} {
		s := newSender(t, httpsender.Config{TLS: &tls.Config{RootCAs: id.Pool}})
		config := &tls.Config{Certificates: []tls.Certificate{id.Pair}, MaxVersion: version}
		one, another := resuming(t, config), resuming(t, config)
		for _, want := range []string{"false", "true", "true"} {
			require.Equal(t, answered(200, "OK", want), s.Send(t.Context(), one))
			require.Equal(t, answered(200, "OK", want), s.Send(t.Context(), another))
		}
	}
}

func TestAReceiverThatFailsToResumeCostsNoAttempt(t *testing.T) {
	id := certstest.New(t)
	for _, version := range []uint16{tls.VersionTLS12, tls.VersionTLS13} {
		s := newSender(t, httpsender.Config{TLS: &tls.Config{RootCAs: id.Pool}})
		request := resuming(t, &tls.Config{
			Certificates: []tls.Certificate{id.Pair}, MaxVersion: version,
			UnwrapSession: func(ticket []byte, _ tls.ConnectionState) (_ *tls.SessionState, err error) {
				if len(ticket) > 0 {
					err = errors.New("cannot resume")
				}
				return nil, err
			},
		})
		for range 3 {
			require.Equal(t, answered(200, "OK", "false"), s.Send(t.Context(), request))
		}
	}
}

func TestAClientCertificateIsShownOnEveryConnection(t *testing.T) {
	id := certstest.New(t)
	shown := 0
	s := newSender(t, httpsender.Config{TLS: &tls.Config{RootCAs: id.Pool, GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		shown++
		return &id.Pair, nil
	}}})
	request := resuming(t, &tls.Config{Certificates: []tls.Certificate{id.Pair}, ClientAuth: tls.RequireAnyClientCert})
	for range 2 {
		require.Equal(t, 200, s.Send(t.Context(), request).StatusCode)
	}
	require.Equal(t, 2, shown)
}

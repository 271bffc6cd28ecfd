package httpsender_test

import (
	"bufio"
	"encoding/binary"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/destination"
	"github.com/hookline/hookline/internal/destination/httpsender"
	"github.com/hookline/hookline/policy"
)

// behind is a receiver's address that no test's proxy dials.
const behind = "127.0.0.1:9"

func proxyURL(t *testing.T, address string) *url.URL {
	proxy, err := url.Parse(address)
	require.NoError(t, err)
	proxy.User = url.UserPassword("u", "CANARY")
	return proxy
}

func relay(conn net.Conn, address string) {
	onward, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(onward, conn)
		_ = onward.Close()
	}()
	_, _ = io.Copy(conn, onward)
}

func tunnel(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodConnect || r.Header.Get("Proxy-Authorization") != "Basic dTpDQU5BUlk=" {
		w.WriteHeader(http.StatusForbidden)
	} else if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
		defer conn.Close()
		say(conn, "HTTP/1.1 200 Connected\r\n\r\n")
		relay(conn, r.Host)
	}
}

// socks asks for the password, and knows IPv4 addresses alone.
func socks(conn net.Conn) {
	hear := func(n int) []byte {
		heard := make([]byte, n)
		_, _ = io.ReadFull(conn, heard)
		return heard
	}
	hear(int(hear(2)[1]))
	if say(conn, "\x05\x02"); string(hear(10)) != "\x01\x01u\x06CANARY" {
		return
	}
	say(conn, "\x01\x00")
	wanted := hear(10)
	say(conn, "\x05\x00\x00\x01\x00\x00\x00\x00\x00\x00")
	relay(conn, netip.AddrPortFrom(netip.AddrFrom4([4]byte(wanted[4:8])), binary.BigEndian.Uint16(wanted[8:])).String())
}

func TestWhatComesThroughATunnelIsTheReceiversAnswer(t *testing.T) {
	secure, trusting, _ := echoing(t, httptest.NewTLSServer)
	plain, _, _ := echoing(t, httptest.NewServer)
	overHTTP, overTLS, overSOCKS := httptest.NewServer(http.HandlerFunc(tunnel)), httptest.NewTLSServer(http.HandlerFunc(tunnel)), "socks5://"+listen(t, socks)
	defer overHTTP.Close()
	defer overTLS.Close()
	for _, c := range [][2]string{{overHTTP.URL, secure}, {overTLS.URL, secure}, {overSOCKS, secure}, {overSOCKS, plain}} {
		request := post(t, c[1])
		request.Body = "HTTP/1.1 407 Mine\r\nuntidy\r\n\r\n"
		s := newSender(t, httpsender.Config{TLS: trusting, Proxy: proxyURL(t, c[0])})
		require.Equal(t, answered(407, "Mine", ""), s.Send(t.Context(), request), c)
	}
}

func TestAPlainRequestIsHandedToAnHTTPProxyWhole(t *testing.T) {
	for _, start := range []func(http.Handler) *httptest.Server{httptest.NewServer, httptest.NewTLSServer} {
		proxy := start(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.WriteString(w, r.RequestURI+" "+r.Header.Get("Proxy-Authorization"))
		}))
		t.Cleanup(proxy.Close)
		s := newSender(t, httpsender.Config{TLS: proxy.Client().Transport.(*http.Transport).TLSClientConfig, Proxy: proxyURL(t, proxy.URL)})
		require.Equal(t, answered(200, "OK", "http://"+behind+"/h Basic dTpDQU5BUlk="), s.Send(t.Context(), post(t, "http://"+behind+"/h")))
	}
}

func TestTheConnectTimeoutCoversAProxysHandshakes(t *testing.T) {
	mute := listen(t, silent)
	muteTunnel := listen(t, func(conn net.Conn) {
		_, _ = http.ReadRequest(bufio.NewReader(conn))
		say(conn, "HTTP/1.1 200 Connected\r\n\r\n")
		silent(conn)
	})
	for name, c := range map[string][2]string{
		"CONNECT": {"http://" + mute, "https"}, "TLS to the proxy": {"https://" + mute, "http"},
		"TLS in the tunnel": {"http://" + muteTunnel, "https"}, "SOCKS": {"socks5://" + mute, "http"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			request := post(t, c[1]+"://"+behind)
			request.ConnectTimeout = brief
			require.Equal(t, destination.Outcome{Outcome: policy.Outcome{Failure: policy.FailureConnection}, ReasonPhrase: "no connection within 500ms", Unanswered: true},
				newSender(t, httpsender.Config{Proxy: proxyURL(t, c[0])}).Send(t.Context(), request))
		})
	}
}

func TestAProxysRefusalIsNoAnswerOfTheReceiver(t *testing.T) {
	answering := func(answer string) string {
		address, _ := canned(t, answer)
		return address
	}
	unwilling := "socks5://" + listen(t, func(conn net.Conn) {
		say(conn, "\x05\xff")
		silent(conn)
	})
	stopped := httptest.NewServer(nil)
	stopped.Close()
	for _, c := range []struct{ proxy, scheme, want string }{
		{answering("HTTP/1.1 407 CANARY\r\n\r\nCANARY"), "http", "it answered 407 Proxy Authentication Required"},
		{answering("HTTP/1.1 407 CANARY\r\nuntidy\r\n\r\n"), "http", "it answered 407 Proxy Authentication Required"},
		{answering("HTTP/1.1 407 CANARY\r\n\r\n"), "https", "it answered 407 Proxy Authentication Required"},
		{answering("HTTP/1.1 410 CANARY\r\n\r\n"), "https", "it answered 410 Gone"},
		{answering("CANARY\r\n\r\n"), "https", "malformed HTTP response"},
		{answering(""), "https", "it closed the connection"},
		{unwilling, "https", "no acceptable authentication methods"},
		{stopped.URL, "http", "connect: connection refused"},
		{stopped.URL, "https", "connect: connection refused"},
	} {
		require.Equal(t, destination.Outcome{Outcome: policy.Outcome{Failure: policy.FailureConnection}, ReasonPhrase: "the delivery proxy failed: " + c.want},
			newSender(t, httpsender.Config{Proxy: proxyURL(t, c.proxy)}).Send(t.Context(), post(t, c.scheme+"://"+behind)))
	}
}

func TestTheGuardReadsAHostAsAProxyMight(t *testing.T) {
	proxy, requests := canned(t, empty200)
	guarded, exempting := httpsender.New(httpsender.Config{Proxy: proxyURL(t, proxy)}), newSender(t, httpsender.Config{Proxy: proxyURL(t, proxy)})
	for _, host := range []string{"127.1", "2130706433", "017700000001", "0x7f.1", "127.0.0.1.", "１２７。１", "127.0.0.1", "app.localhost"} {
		for _, scheme := range []string{"http://", "https://"} {
			outcome := guarded.Send(t.Context(), post(t, scheme+host))
			require.Equal(t, policy.FailureBlocked, outcome.Failure, host)
			require.Contains(t, outcome.ReasonPhrase, "--allow-networks 127.0.0.1/32")
		}
	}
	require.Zero(t, requests.Load())
	require.Equal(t, 200, exempting.Send(t.Context(), post(t, "http://127.1")).StatusCode)
}

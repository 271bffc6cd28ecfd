package httpsender_test

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/destination"
	"github.com/hookline/hookline/internal/destination/httpsender"
	"github.com/hookline/hookline/internal/guard"
	"github.com/hookline/hookline/policy"
)

const (
	payload = `{"z":1.10, "s":"<b>&é😀"}`
	// brief is a deadline that is meant to pass.
	brief = 500 * time.Millisecond
)

// listen serves each connection on loopback, and returns the address.
func listen(t *testing.T, serve func(net.Conn)) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				serve(conn)
			}()
		}
	}()
	return listener.Addr().String()
}

// receiver calls answer for each request, until that returns false, and returns its URL.
func receiver(t *testing.T, answer func(conn net.Conn, r *http.Request, body string) bool) string {
	return "http://" + listen(t, func(conn net.Conn) {
		for reader := bufio.NewReader(conn); ; {
			r, err := http.ReadRequest(reader)
			if err != nil {
				return
			}
			if body, _ := io.ReadAll(r.Body); !answer(conn, r, string(body)) {
				return
			}
		}
	})
}

func say(conn net.Conn, text string) bool {
	_, err := io.WriteString(conn, text)
	return err == nil
}

// canned answers with these bytes, and hangs up.
func canned(t *testing.T, answer string) (address string, requests *atomic.Int32) {
	requests = new(atomic.Int32)
	return receiver(t, func(conn net.Conn, _ *http.Request, _ string) bool {
		requests.Add(1)
		say(conn, answer)
		return false
	}), requests
}

func newSender(t *testing.T, cfg httpsender.Config) *httpsender.Sender {
	t.Helper()
	var err error
	cfg.Guard, err = guard.New([]string{"127.0.0.1"})
	require.NoError(t, err)
	s := httpsender.New(cfg)
	t.Cleanup(s.Close)
	return s
}

func post(t *testing.T, address string) httpsender.Request {
	t.Helper()
	target, err := url.Parse(address)
	require.NoError(t, err)
	return httpsender.Request{URL: target, Header: http.Header{}, Body: payload, Timeout: 20 * time.Second, ConnectTimeout: 20 * time.Second}
}

func answered(code int, phrase, response string) destination.Outcome {
	return destination.Outcome{Outcome: policy.Outcome{StatusCode: code}, ReasonPhrase: phrase, Response: response}
}

func moved(code int, phrase, location string) destination.Outcome {
	return destination.Outcome{Outcome: policy.Outcome{StatusCode: code}, ReasonPhrase: phrase, Location: location}
}

func TestTheReceiverGetsTheExactTargetHeadersAndBody(t *testing.T) {
	seen := make(chan []string, 1)
	address := receiver(t, func(conn net.Conn, r *http.Request, body string) bool {
		seen <- []string{r.Method, r.RequestURI, r.Header.Get("X-Key"), r.Header.Get("Accept-Encoding"), strings.Join(r.TransferEncoding, ""), body}
		return say(conn, "HTTP/1.1 204 No Content\r\n\r\n")
	})
	const target = "/a%2Fb?z=1&sig=x%2By%3D&z=2&flag"
	request := post(t, address+target)
	request.Header.Set("X-Key", "key")
	require.Equal(t, answered(204, "No Content", ""), newSender(t, httpsender.Config{}).Send(t.Context(), request))
	require.Equal(t, []string{"POST", target, "key", "", "", payload}, <-seen)
}

func TestTheStatusIsTheOutcomeOfOneRequest(t *testing.T) {
	almost := strings.Repeat("a", httpsender.MaxResponse-3)
	later := answered(429, "Slow", "")
	later.RetryAfter = "3"
	for name, c := range map[string]struct {
		answer string
		want   destination.Outcome
	}{
		"its own phrase":       {"503 Back at Noon\r\n\r\nlater", answered(503, "Back at Noon", "later")},
		"no phrase":            {"299\r\n\r\n", answered(299, "", "")},
		"a long binary phrase": {"500 \xff" + almost + "\r\n\r\n", answered(500, "ÿ"+almost[:510], "")},
		"a Latin-1 phrase":     {"401 Cl\xe9 erron\xe9e\r\n\r\n", answered(401, "Clé erronée", "")},
		"a phrase in UTF-8":    {"401 Clé erronée\r\n\r\n", answered(401, "Clé erronée", "")},
		"Retry-After":          {"429 Slow\r\nRetry-After: 3\r\n\r\n", later},
		"a redirect":           {"302 Found\r\nLocation: /ok\r\n\r\n", moved(302, "Found", "/ok")},
		"a redirected POST":    {"307 Again\r\nLocation: /ok\r\n\r\n", moved(307, "Again", "/ok")},
		"a broken Location":    {"301 Moved\r\nLocation: http://[%zz\r\n\r\n", moved(301, "Moved", "http://[%zz")},
		"a long Location":      {"301 Moved\r\nLocation: " + almost + "\r\n\r\n", moved(301, "Moved", almost[:2048])},
		"no redirect":          {"201 Made\r\nLocation: /made\r\n\r\n", answered(201, "Made", "")},
		"interim answers":      {"100 Continue\r\n\r\nHTTP/1.1 103 Hints\r\n\r\nHTTP/1.1 201 Made\r\n\r\n", answered(201, "Made", "")},
		"a binary body":        {"200 OK\r\n\r\n\x00\xff\xfe", answered(200, "OK", "\x00\uFFFD")},
		"broken gzip":          {"200 OK\r\nContent-Encoding: gzip\r\n\r\nplain", answered(200, "OK", "plain")},
		"a body cut short":     {"200 OK\r\nContent-Length: 99\r\n\r\nhalf", answered(200, "OK", "half")},
		"a huge body":          {"500 Oops\r\n\r\n" + strings.Repeat("a", 5<<20), answered(500, "Oops", almost+"aaa")},
		"a cut character":      {"200 OK\r\n\r\n" + almost + "😀", answered(200, "OK", almost)},
		"a cut next character": {"200 OK\r\n\r\n" + almost + "é😀", answered(200, "OK", almost+"é")},
	} {
		address, requests := canned(t, "HTTP/1.1 "+c.answer)
		require.Equal(t, c.want, newSender(t, httpsender.Config{}).Send(t.Context(), post(t, address)), name)
		require.EqualValues(t, 1, requests.Load(), name)
	}
}

func TestAnAnswerThatNeverEndsStillCountsByItsStatus(t *testing.T) {
	for head, want := range map[string]destination.Outcome{
		"200 OK\r\n\r\nstart": answered(200, "OK", "start"),
		"101 Switching\r\nConnection: Upgrade\r\nUpgrade: websocket\r\nContent-Length: 9\r\n\r\n": answered(101, "Switching", ""),
	} {
		request := post(t, receiver(t, func(conn net.Conn, _ *http.Request, _ string) bool { return say(conn, "HTTP/1.1 "+head) }))
		request.Timeout = 4 * brief
		require.Equal(t, want, newSender(t, httpsender.Config{}).Send(t.Context(), request))
	}
}

func TestAnEndlessBodyIsDroppedAfterItsStart(t *testing.T) {
	dropped := make(chan struct{})
	request := post(t, receiver(t, func(conn net.Conn, _ *http.Request, _ string) bool {
		for open := say(conn, "HTTP/1.1 200 OK\r\n\r\n"); open; {
			open = say(conn, strings.Repeat("a", 1000))
		}
		close(dropped)
		return false
	}))
	request.Timeout = time.Hour
	require.Equal(t, answered(200, "OK", strings.Repeat("a", httpsender.MaxResponse)), newSender(t, httpsender.Config{}).Send(t.Context(), request))
	<-dropped
}

func TestARequestThatHasLeftIsNeverSentAgain(t *testing.T) {
	for _, header := range []string{"X-Other", "Idempotency-Key", "X-Idempotency-Key"} {
		var requests atomic.Int32
		// Go resends only on a connection that it has used before.
		request := post(t, receiver(t, func(conn net.Conn, _ *http.Request, _ string) bool {
			return requests.Add(1) != 2 && say(conn, "HTTP/1.1 204 No Content\r\n\r\n")
		}))
		request.Header.Set(header, "key")
		s := newSender(t, httpsender.Config{})
		require.Equal(t, 204, s.Send(t.Context(), request).StatusCode)
		require.Equal(t, policy.FailureConnection, s.Send(t.Context(), request).Failure, header)
		require.EqualValues(t, 2, requests.Load())
	}
}

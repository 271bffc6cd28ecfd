package harness

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"github.com/stretchr/testify/require"
)

// Secret is that of webhooks made by [Client.AddWebhook].
const Secret = "whsec_ZW5kLXRvLWVuZC10ZXN0cy1zaWduaW5nLWtleSEhISE="

// Request is what a receiver got.
type Request struct {
	At time.Time
	// Target is the request line's path and query, untouched.
	Method, Target string
	Header         http.Header
	Body           string
	// Nth counts the requests with this webhook-id, from 1.
	Nth int
	// Gone is closed when the sender hangs up, or the test ends.
	Gone <-chan struct{}
}

// ID is the log's id.
func (r Request) ID() string { return r.Header.Get("Webhook-Id") }

// EventID is the id of the event that the request carries.
func (r Request) EventID() string { return r.Header.Get("Hookline-Event-Id") }

// Attempt is the attempt's number by the sender's count, or 0. Unlike Nth, it stays the same when a crash repeats an attempt.
func (r Request) Attempt() int {
	number, _ := strconv.Atoi(r.Header.Get("Hookline-Attempt"))
	return number
}

// Verify checks the signature with the Standard Webhooks library.
func (r Request) Verify(secret string) error {
	verifier, err := standardwebhooks.NewWebhook(secret)
	if err != nil {
		return err
	}
	return verifier.Verify([]byte(r.Body), r.Header)
}

// Script answers a request. Writing nothing answers 200.
type Script func(w http.ResponseWriter, r Request)

// Statuses answers each log's nth request with the nth code, and later ones with the last.
func Statuses(codes ...int) Script {
	return func(w http.ResponseWriter, r Request) { w.WriteHeader(codes[min(r.Nth, len(codes))-1]) }
}

// ByAttempt is [Statuses] by the sender's count, so an attempt that is repeated gets the same answer.
func ByAttempt(codes ...int) Script {
	return func(w http.ResponseWriter, r Request) { w.WriteHeader(codes[min(r.Attempt(), len(codes))-1]) }
}

// Hang never answers.
func Hang(_ http.ResponseWriter, r Request) { <-r.Gone }

// Raw writes these bytes to the TCP connection in place of a response, and closes it.
func Raw(response string) Script {
	return OverTCP(func(conn net.Conn) { _, _ = io.WriteString(conn, response) })
}

// OverTCP hands the connection to answer once the request has been read, and then closes it.
func OverTCP(answer func(net.Conn)) Script {
	return func(w http.ResponseWriter, _ Request) {
		conn, _, err := http.NewResponseController(w).Hijack()
		if err == nil {
			defer conn.Close()
			answer(conn)
		}
	}
}

// Receiver is an HTTP server on loopback. A request that its secret does not verify fails the test.
type Receiver struct {
	URL string

	t        testing.TB
	server   *httptest.Server
	mu       sync.Mutex
	script   Script
	secret   string
	requests []Request
	counts   map[string]int
	open     int
	peak     int
}

// NewReceiver starts a receiver that expects [Secret].
func NewReceiver(t testing.TB, script Script) *Receiver {
	r := &Receiver{t: t, script: script, secret: Secret, counts: map[string]int{}}
	r.server = httptest.NewServer(http.HandlerFunc(r.serve))
	r.URL = r.server.URL
	t.Cleanup(func() {
		// It keeps its port: a server may outlive it, and must not reach whoever would get that port next.
		r.Expect("")
		r.Play(Raw(""))
		r.server.CloseClientConnections()
	})
	return r
}

// Close makes the receiver refuse connections. Another listener may then get its port.
func (r *Receiver) Close() {
	_ = r.server.Listener.Close()
	r.server.CloseClientConnections()
	r.server.Close()
}

func (r *Receiver) serve(w http.ResponseWriter, in *http.Request) {
	request := Request{At: time.Now(), Method: in.Method, Target: in.RequestURI, Header: in.Header, Gone: in.Context().Done()}
	body, err := io.ReadAll(in.Body)
	if err != nil {
		return // The sender was killed half-way.
	}
	request.Body = string(body)

	r.mu.Lock()
	r.counts[request.ID()]++
	request.Nth = r.counts[request.ID()]
	r.requests = append(r.requests, request)
	r.open++
	r.peak = max(r.peak, r.open)
	script, secret := r.script, r.secret
	r.mu.Unlock()
	defer func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.open--
	}()

	if secret != "" {
		if err := request.Verify(secret); err != nil {
			r.t.Errorf("the request for log %s does not verify: %v", request.ID(), err)
		}
	}
	script(w, request)
}

// Play answers later requests by another script.
func (r *Receiver) Play(script Script) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.script = script
}

// Expect sets the secret that later requests must verify with; "" checks none.
func (r *Receiver) Expect(secret string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.secret = secret
}

// Requests returns all that have come, in order.
func (r *Receiver) Requests() []Request {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.requests)
}

// Firsts returns the first request for each event, in order.
func (r *Receiver) Firsts() []Request {
	seen := map[string]bool{}
	return slices.DeleteFunc(r.Requests(), func(request Request) bool {
		repeat := seen[request.EventID()]
		seen[request.EventID()] = true
		return repeat
	})
}

// Peak is the most requests that were open at once.
func (r *Receiver) Peak() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.peak
}

// Await waits for at least count requests, and returns all that have come.
func (r *Receiver) Await(count int) (requests []Request) {
	r.t.Helper()
	Until(r.t, fmt.Sprintf("%d requests", count), func() bool {
		requests = r.Requests()
		return len(requests) >= count
	})
	return requests
}

// held keeps sockets from being collected, and so their ports from being reused, until the tests end.
var held sync.Map

// Silent returns a host:port on loopback where TCP connects, and nothing is ever read or said.
func Silent(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	held.Store(listener, nil)
	return listener.Addr().String()
}

// Refusing returns a URL on loopback that refuses connections, and whose port nothing else can listen on.
func Refusing(t testing.TB) string {
	t.Helper()
	// The dialling end of a connection holds a port without listening on it.
	conn, err := (&net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}}).Dial("tcp", Silent(t))
	require.NoError(t, err)
	held.Store(conn, nil)
	return "http://" + conn.LocalAddr().String()
}

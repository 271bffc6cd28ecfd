package query

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// exchange writes text to one connection, and reads this many answers.
func (c client) exchange(text string, count int) (answers []answer) {
	conn, err := new(net.Dialer).DialContext(c.t.Context(), "tcp", c.address)
	require.NoError(c.t, err)
	defer func() { _ = conn.Close() }()
	require.NoError(c.t, conn.SetDeadline(time.Now().Add(time.Minute)))
	_, err = io.WriteString(conn, text)
	require.NoError(c.t, err)
	reader := bufio.NewReader(conn)
	for range count {
		response, err := http.ReadResponse(reader, nil)
		require.NoError(c.t, err)
		body, err := io.ReadAll(response.Body)
		require.NoError(c.t, err)
		require.NoError(c.t, response.Body.Close())
		answers = append(answers, answer{t: c.t, status: response.StatusCode, header: response.Header, body: string(body)})
	}
	return answers
}

func TestErrorsOutsideAnyRouteAreProblemsToo(t *testing.T) {
	c := start(t)
	c.get("/api/Nothing").refused(http.StatusNotFound, "/api/Nothing")
	wrongMethod := c.do(http.MethodPut, "/api/Webhook", "{}").refused(http.StatusMethodNotAllowed, "PUT", "POST")
	require.Equal(t, "GET, HEAD, POST", wrongMethod.header.Get("Allow"))
	c.do("PROPFIND", "/api/Webhook", "").refused(http.StatusNotImplemented, "PROPFIND")
	c.exchange("GET /?"+strings.Repeat("x", maxHeaderBytes-6), 1)[0].refused(http.StatusRequestHeaderFieldsTooLarge, "65536")
	malformed := c.exchange("POST /api/Event HTTP/1.1\r\nHost: h\r\nAuthorization: CANARY\r\nContent-Length: x\r\n\r\n", 1)[0]
	require.NotContains(t, malformed.refused(http.StatusBadRequest).body, "CANARY")
}

func TestABodyMustBeOneUncompressedJSONValue(t *testing.T) {
	c := start(t)
	for body, want := range map[string]string{
		`{"name": "a"} x`: "not JSON", `{"name": "a"}{}`: "not JSON", `{"name": "a"`: "ends too early", `name=a`: "not JSON",
		`["a"]`: "the body: must be an object, not an array", "{\"name\": \"\xff\"}": "UTF-8", ``: "name: is required", `null`: "name: is required",
		"\xff\xfe{\x00}\x00": "UTF-16",
	} {
		c.post("/api/Scheme", body).refused(http.StatusBadRequest, want)
	}
	c.with("Content-Encoding", "gzip").post("/api/Scheme", "x").refused(http.StatusUnsupportedMediaType, "uncompressed")

	unsized := func(text string) io.Reader { return io.MultiReader(strings.NewReader(text)) }
	padded := strings.Repeat(" ", 1<<20-len(`{"name":"a"}`)) + `{"name":"a"}`
	c.send(http.MethodPost, "/api/Scheme", unsized(padded)).is(http.StatusCreated)
	c.send(http.MethodPost, "/api/Scheme", unsized(padded+" ")).refused(http.StatusRequestEntityTooLarge, "1048576")
	c.with("Expect", "100-continue").post("/api/Scheme", padded).is(http.StatusCreated)
	c.post("/api/Scheme", padded+" ").refused(http.StatusRequestEntityTooLarge, "1048576")
}

func TestAnUnreadBodyIsNotTakenForTheNextRequest(t *testing.T) {
	c := start(t)
	const next = "GET /healthz HTTP/1.1\r\nHost: h\r\n\r\n"
	body := strings.Repeat("x", 20_000)
	for _, framed := range []string{
		fmt.Sprintf("Content-Length: %d\r\n\r\n%s", len(body), body),
		fmt.Sprintf("Transfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n", len(body), body),
	} {
		for head, status := range map[string]int{
			"POST /api/Event HTTP/1.1\r\n": 401, "POST /nothing HTTP/1.1\r\n": 404, "GET /metrics HTTP/1.1\r\n": 200,
			"POST /api/Scheme HTTP/1.1\r\nAuthorization: Bearer " + adminToken + "\r\n": 400,
		} {
			answers := c.exchange(head+"Host: h\r\n"+framed+next, 2)
			answers[0].is(status)
			answers[1].is(http.StatusOK)
		}
	}
}

func TestAStrangerIsRefusedWithoutWaitingForItsBody(t *testing.T) {
	begun := "POST /api/Event/Batch HTTP/1.1\r\nHost: h\r\nContent-Length: 16000000\r\n\r\n" + strings.Repeat(" ", 10_000)
	start(t).exchange(begun, 1)[0].refused(http.StatusUnauthorized)
}

func TestAPanicFailsOnlyItsOwnRequest(t *testing.T) {
	c := start(t, func(cfg *Config) { cfg.Ready = func(context.Context) error { panic("CANARY") } })
	failed := c.exchange("GET /readyz HTTP/1.1\r\nHost: h\r\n\r\n", 1)[0].refused(http.StatusInternalServerError)
	require.NotContains(t, failed.body, "CANARY")
	c.get("/healthz").is(http.StatusOK)
}

func TestStoppingLetsARequestInFlightFinish(t *testing.T) {
	entered, release := make(chan struct{}), make(chan struct{})
	c := start(t, func(cfg *Config) {
		cfg.Ready = func(context.Context) error {
			close(entered)
			<-release
			return nil
		}
	})
	answered, stopped := make(chan int, 1), make(chan struct{})
	go func() { answered <- c.get("/readyz").status }()
	<-entered
	go func() {
		c.stop()
		close(stopped)
	}()
	require.Eventually(t, func() bool {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", c.address)
		return err != nil || conn.Close() != nil
	}, time.Minute, 5*time.Millisecond)
	select {
	case <-stopped:
		t.Fatal("Serve returned with a request in flight")
	default:
	}
	close(release)
	require.Equal(t, http.StatusOK, <-answered)
	<-stopped
}

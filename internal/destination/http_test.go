package destination_test

import (
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/events"
	"github.com/hookline/hookline/internal/porttest"
	"github.com/hookline/hookline/internal/registry"
)

func TestHTTP(t *testing.T) {
	t.Parallel()
	runSuite(t, startWeb(t, false))
}

func TestOAuth2(t *testing.T) {
	t.Parallel()
	runSuite(t, startWeb(t, true))
}

// webServer is its own token endpoint.
type webServer struct {
	wantsToken bool
	at         string
	server     *http.Server

	mu    sync.Mutex
	boxes map[string][]stored
}

func startWeb(t *testing.T, wantsToken bool) *webServer {
	w := &webServer{wantsToken: wantsToken, at: porttest.Address(t), boxes: map[string][]stored{}}
	w.start(t)
	t.Cleanup(func() { _ = w.server.Close() })
	return w
}

func (w *webServer) start(t *testing.T) {
	socket, err := net.Listen("tcp", w.at)
	require.NoError(t, err)
	w.at, w.server = socket.Addr().String(), &http.Server{Handler: w}
	go func(server *http.Server) { _ = server.Serve(socket) }(w.server)
}

func (w *webServer) ServeHTTP(answer http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	switch _, secret, _ := r.BasicAuth(); {
	case r.URL.Path == "/token" && secret == password:
		_, _ = io.WriteString(answer, `{"access_token": "CANARY-token", "expires_in": 3600}`)
	case err != nil || w.wantsToken != (r.Header.Get("Authorization") == "Bearer CANARY-token"):
		answer.WriteHeader(http.StatusUnauthorized)
	default:
		m := stored{map[string]string{}, string(body)}
		for name, values := range r.Header { // In HTTP, letter case does not matter.
			m.header[name], m.header[strings.ToLower(name)] = values[0], values[0]
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		w.boxes[r.URL.Path[1:]] = append(w.boxes[r.URL.Path[1:]], m)
	}
}

func (w *webServer) address() string { return w.at }

func (w *webServer) draft(_ *testing.T, box, via string, secure bool) registry.Draft {
	origin := map[bool]string{false: "http://", true: "https://"}[secure] + via
	d := registry.Draft{URL: origin + "/" + box}
	if w.wantsToken {
		d.OAuth2 = &events.OAuth2{TokenURL: origin + "/token", ClientID: "shop", ClientSecret: password}
	}
	return d
}

func (w *webServer) take(_ *testing.T, box string) []stored {
	w.mu.Lock()
	defer w.mu.Unlock()
	defer delete(w.boxes, box)
	return w.boxes[box]
}

func (w *webServer) restart(t *testing.T) {
	require.NoError(t, w.server.Close())
	w.start(t)
}

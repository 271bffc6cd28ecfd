package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/hookline/hookline/cmd/hookline/server/servertest"
	"github.com/hookline/hookline/internal/certs/certstest"
)

const patience = time.Minute

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"hookline": main}) }

// TestScripts runs testdata/*.txtar. Beside testscript's own commands they have:
//
//	server                     start a server on ./hookline-data, and set $SERVER and $RECEIVER
//	exits CODE ARGS...         run hookline, which must exit with that code
//	eventually PATTERN ARGS... run hookline until its output matches
//	await FILE PATTERN         wait until the file matches
//	capture NAME FILE PATTERN  set $NAME to the pattern's group; FILE may be stdout
//	certificate                set $CERTIFICATE and $KEY to the files of a new one
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata", RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"server": func(ts *testscript.TestScript, _ bool, _ []string) { startServer(t, ts) },
			"certificate": func(ts *testscript.TestScript, _ bool, _ []string) {
				id := certstest.New(t)
				ts.Setenv("CERTIFICATE", id.CertFile)
				ts.Setenv("KEY", id.KeyFile)
			},
			"exits": exits, "eventually": eventually, "await": await, "capture": capture,
		},
	})
}

func startServer(t *testing.T, ts *testscript.TestScript) {
	settings := servertest.Settings(t)
	settings.DataDir, settings.MaxPayload = ts.MkAbs("hookline-data"), 1<<10
	s, stop := servertest.Start(t, settings)
	receiver := httptest.NewServer(receiverRoutes())
	ts.Defer(receiver.Close)
	ts.Defer(stop)
	ts.Setenv("SERVER", s.URL)
	ts.Setenv("RECEIVER", receiver.URL)
}

func receiverRoutes() http.Handler {
	routes := http.NewServeMux()
	routes.HandleFunc("/ok", func(http.ResponseWriter, *http.Request) {})
	routes.HandleFunc("/down", func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "try later", http.StatusServiceUnavailable)
	})
	var calls atomic.Int32
	routes.HandleFunc("/second-time", func(w http.ResponseWriter, _ *http.Request) {
		if calls.Add(1) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	routes.HandleFunc("/odd", func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			fmt.Fprint(conn, "HTTP/1.1 500 =1+1\u009b2J\r\nConnection: close\r\n\r\n\x1b[2Jwiped\u202e")
			conn.Close()
		}
	})
	return routes
}

func exits(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec("hookline", args[1:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("want exit code %s, got %v", args[0], err)
	}
}

func until(ts *testscript.TestScript, pattern string, read func() string) {
	wanted := regexp.MustCompile("(?m)" + pattern)
	for deadline := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
		if text := read(); wanted.MatchString(text) {
			return
		} else if time.Now().After(deadline) {
			ts.Fatalf("%#q never matched:\n%s", pattern, text)
		}
	}
}

func eventually(ts *testscript.TestScript, _ bool, args []string) {
	until(ts, args[0], func() string {
		_ = ts.Exec("hookline", args[1:]...)
		return ts.ReadFile("stdout")
	})
}

func await(ts *testscript.TestScript, _ bool, args []string) {
	until(ts, args[1], func() string {
		content, _ := os.ReadFile(filepath.Clean(ts.MkAbs(args[0])))
		return string(content)
	})
}

func capture(ts *testscript.TestScript, _ bool, args []string) {
	text := ts.ReadFile(args[1])
	match := regexp.MustCompile("(?m)" + args[2]).FindStringSubmatch(text)
	if match == nil {
		ts.Fatalf("%#q does not match:\n%s", args[2], text)
	}
	ts.Setenv(args[0], match[1])
}

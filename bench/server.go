package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"time"

	"github.com/prometheus/procfs"
)

// secret is the admin token and the publisher's password.
const secret = "bench"

// server is the binary, running on a fresh data dir.
type server struct {
	URL   string `json:"url"`
	NATS  string `json:"nats"`
	pprof string

	cmd *exec.Cmd
	dir string
}

func (b *bench) start(ctx context.Context, durability string) (*server, error) {
	dir, err := os.MkdirTemp("", "hookline-bench-")
	if err != nil {
		return nil, err
	}
	s := &server{dir: dir, cmd: exec.CommandContext(ctx, b.binary, "serve", "--data-dir", dir, "--durability", durability,
		"--listen", "127.0.0.1:0", "--nats-listen", "127.0.0.1:0", "--pprof-listen", "127.0.0.1:0", "--allow-networks", "127.0.0.0/8",
		"--admin-token", secret, "--nats-publisher-password", secret, "--log-format", "json")}
	output, err := s.cmd.StderrPipe()
	if err == nil {
		err = s.cmd.Start()
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	lines := bufio.NewScanner(output)
	for s.URL == "" && lines.Scan() {
		var line struct{ URL, NATS, Pprof string }
		if json.Unmarshal(lines.Bytes(), &line) != nil {
			progress("server: %s", lines.Text())
		}
		if s.URL, s.NATS = line.URL, line.NATS; line.Pprof != "" {
			s.pprof = line.Pprof
		}
	}
	if s.URL == "" {
		s.stop()
		return nil, errors.New("the server did not start")
	}
	go func() {
		for lines.Scan() {
			progress("server: %s", lines.Text())
		}
	}()
	return s, nil
}

func (s *server) stop() {
	_ = s.cmd.Process.Kill()
	_ = s.cmd.Wait()
	_ = os.RemoveAll(s.dir)
}

// webhook subscribes url to one type. more holds further JSON members.
func (s *server) webhook(ctx context.Context, url, eventType, more string) error {
	return post(ctx, s.URL+"/api/Webhook", fmt.Appendf(nil, `{"url":%q,"eventTypes":[%q]%s}`, url, eventType, more))
}

// logs counts those that pass a filter.
func (s *server) logs(ctx context.Context, filter string) (int, error) {
	_, header, err := call(ctx, http.MethodGet, s.URL+"/api/WebhookLog?pageSize=1&count=true&filters="+filter, nil)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(header.Get("X-Total-Count"))
}

// usage is what the process has taken so far. It is read from /proc, so the bench needs Linux.
type usage struct {
	cpu               time.Duration
	residentMiB, peak float64
}

func (s *server) usage() (usage, error) {
	process, err := procfs.NewProc(s.cmd.Process.Pid)
	if err != nil {
		return usage{}, err
	}
	stat, statErr := process.Stat()
	status, err := process.NewStatus()
	const mib = 1 << 20
	return usage{time.Duration(stat.CPUTime() * float64(time.Second)), float64(status.VmRSS) / mib, float64(status.VmHWM) / mib}, errors.Join(statErr, err)
}

// profile saves a CPU profile of the next few seconds and then a heap profile, if they were asked for.
func (b *bench) profile(ctx context.Context, s *server, name string) {
	if b.profiles == "" {
		return
	}
	go func() {
		for _, kind := range [][2]string{{"cpu", "profile?seconds=6"}, {"heap", "heap"}} {
			data, _, err := call(ctx, http.MethodGet, s.pprof+"/debug/pprof/"+kind[1], nil)
			if err == nil {
				err = os.WriteFile(fmt.Sprintf("%s/%s-%s.pprof", b.profiles, name, kind[0]), data, 0o600)
			}
			if err != nil {
				progress("no %s profile of %s: %v", kind[0], name, err)
			}
		}
	}()
}

// run runs a client command against the server.
func (s *server) run(ctx context.Context, binary, command string) error {
	output, err := exec.CommandContext(ctx, binary, command, "--url", s.URL, "--token", secret).CombinedOutput()
	if err != nil {
		return fmt.Errorf("hookline %s: %w: %s", command, err, output)
	}
	return nil
}

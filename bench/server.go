package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"sync"
	"time"
)

const (
	// secret is the admin token and every password.
	secret  = "bench"
	anyPort = "127.0.0.1:0"
)

// server is the binary, running on a fresh data dir.
type server struct {
	URL   string `json:"url"`
	NATS  string `json:"nats"`
	pprof string

	binary, dir string
	flags       []string
	// runner, if set, is a command that becomes the binary.
	runner []string
	cmd    *exec.Cmd
	// cluster is nil with the embedded NATS server.
	cluster   *cluster
	profiling sync.WaitGroup
}

func (b *bench) start(ctx context.Context, durability string) (*server, error) {
	return b.startWith(ctx, "--durability", durability, "--nats-listen", anyPort, "--nats-publisher-password", secret)
}

func (b *bench) startWith(ctx context.Context, flags ...string) (*server, error) {
	dir, err := os.MkdirTemp("", "hookline-bench-")
	if err != nil {
		return nil, err
	}
	s := &server{binary: b.binary, dir: dir, flags: flags, runner: b.runner}
	if err := s.launch(ctx); err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return s, nil
}

// launch starts the process, and returns once that has named its addresses.
func (s *server) launch(ctx context.Context) error {
	words := slices.Concat(s.runner, []string{s.binary, "serve", "--data-dir", s.dir, "--listen", anyPort, "--pprof-listen", anyPort,
		"--allow-networks", "127.0.0.0/8", "--admin-token", secret, "--log-format", "json"}, s.flags)
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	output, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return err
	}
	s.cmd, s.URL = cmd, ""
	defer time.AfterFunc(patience, func() { _ = cmd.Process.Kill() }).Stop()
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
		kill(cmd)
		return fmt.Errorf("the server exited, or did not start in %s", patience)
	}
	go func() {
		for lines.Scan() {
			progress("server: %s", lines.Text())
		}
	}()
	return nil
}

func kill(cmd *exec.Cmd) {
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
}

func (s *server) stop() {
	s.profiling.Wait()
	kill(s.cmd)
	_ = os.RemoveAll(s.dir)
	if s.cluster != nil {
		s.cluster.stop()
	}
}

// profile saves a CPU profile of the next few seconds and then a heap profile, if they were asked for.
func (b *bench) profile(ctx context.Context, s *server, name string) {
	if b.profiles == "" {
		return
	}
	s.profiling.Wait() // A process takes one CPU profile at a time.
	s.profiling.Go(func() {
		for _, kind := range [][2]string{{"cpu", "profile?seconds=6"}, {"heap", "heap"}} {
			data, _, err := get(ctx, s.pprof+"/debug/pprof/"+kind[1])
			if err == nil {
				err = os.WriteFile(fmt.Sprintf("%s/%s-%s.pprof", b.profiles, name, kind[0]), data, 0o600)
			}
			if err != nil {
				progress("no %s profile of %s: %v", kind[0], name, err)
			}
		}
	})
}

// run runs a client command against the server.
func (s *server) run(ctx context.Context, command string, flags ...string) error {
	output, err := exec.CommandContext(ctx, s.binary, append([]string{command, "--url", s.URL, "--token", secret}, flags...)...).CombinedOutput()
	if err != nil {
		return fmt.Errorf("hookline %s: %w: %s", command, err, output)
	}
	return nil
}

package harness

import (
	"bytes"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Patience bounds every wait. It is long because the machine may be busy; a passing test never spends it.
const Patience = 60 * time.Second

// Until polls done, and fails the test if it has not held within [Patience].
func Until(t testing.TB, what string, done func() bool) {
	t.Helper()
	deadline := time.Now().Add(Patience)
	for pause := 5 * time.Millisecond; !done(); pause = min(pause*2, 200*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited %s for %s", Patience, what)
		}
		time.Sleep(pause)
	}
}

// Process is a running program.
type Process struct {
	t      testing.TB
	cmd    *exec.Cmd
	output buffer
	exited chan struct{}
}

type buffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

// Spawn starts a program without the caller's HOOKLINE_ variables.
func Spawn(t testing.TB, env []string, path string, args ...string) *Process {
	t.Helper()
	p := spawn(t, env, path, args...)
	t.Cleanup(p.Kill)
	return p
}

func spawn(t testing.TB, env []string, path string, args ...string) *Process {
	t.Helper()
	p := &Process{t: t, cmd: exec.Command(path, args...), exited: make(chan struct{})}
	p.cmd.Env = append(slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "HOOKLINE_") }), env...)
	p.cmd.Dir, p.cmd.Stdout, p.cmd.Stderr, p.cmd.SysProcAttr = os.TempDir(), &p.output, &p.output, tiedToParent()
	require.NoError(t, p.cmd.Start())
	go func() {
		defer close(p.exited)
		_ = p.cmd.Wait() // Wait reports the exit code.
	}()
	return p
}

// Run runs a hookline command to its end, and returns both its outputs and its exit code.
func Run(t testing.TB, args ...string) (output string, code int) {
	t.Helper()
	p := Spawn(t, nil, Binary(t), args...)
	code = p.Wait()
	return p.Output(), code
}

// Output is all that the process has printed so far.
func (p *Process) Output() string {
	p.output.mu.Lock()
	defer p.output.mu.Unlock()
	return p.output.text.String()
}

// PID is the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// AwaitOutput returns the first match of a regular expression in the output, and its groups.
func (p *Process) AwaitOutput(pattern string) (match []string) {
	p.t.Helper()
	expression := regexp.MustCompile(pattern)
	Until(p.t, "output that matches "+pattern, func() bool {
		exited := p.Exited()
		if match = expression.FindStringSubmatch(p.Output()); match == nil && exited {
			p.t.Fatalf("the process ended without printing %s:\n%s", pattern, p.Output())
		}
		return match != nil
	})
	return match
}

// Signal does not wait.
func (p *Process) Signal(signal os.Signal) { _ = p.cmd.Process.Signal(signal) }

// Wait returns the exit code, which is -1 after a fatal signal.
func (p *Process) Wait() int {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(Patience):
		p.Signal(syscall.SIGQUIT) // Go then prints every goroutine's stack.
		<-p.exited
		p.t.Fatalf("the process did not end within %s:\n%s", Patience, p.Output())
	}
	return p.cmd.ProcessState.ExitCode()
}

// Stop sends SIGTERM, and requires a clean exit.
func (p *Process) Stop() {
	p.t.Helper()
	p.Signal(syscall.SIGTERM)
	require.Zero(p.t, p.Wait(), "exit code after SIGTERM")
}

// Kill is kill -9. It returns once the process is gone.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.exited
}

// Package harness runs the real hookline binary as a process, beside scripted
// receivers and a stock NATS server, all on loopback. Whatever it starts ends with the test.
package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// Environment variables that name ready binaries, which are then not built.
const (
	BinaryVariable     = "E2E_HOOKLINE"
	RaceBinaryVariable = "E2E_HOOKLINE_RACE"
	NATSBinaryVariable = "E2E_NATS_SERVER"
	OutboxVariable     = "E2E_OUTBOX"
	ReleasedVariable   = "E2E_HOOKLINE_RELEASED"
)

const hooklinePackage = "github.com/hookline/hookline/cmd/hookline"

var (
	hookline     = builder(BinaryVariable, "hookline", inWorkspace(hooklinePackage))
	hooklineRace = builder(RaceBinaryVariable, "hookline-race", buildWithRaceDetector)
	natsServer   = builder(NATSBinaryVariable, "nats-server", inWorkspace("github.com/nats-io/nats-server/v2"))
	outboxRelay  = builder(OutboxVariable, "outbox", inWorkspace("github.com/hookline/hookline/examples/outbox"))
	released     = builder(ReleasedVariable, "hookline-"+releasedCommit[:7], unlessBuilt(buildReleased))
)

// Binary returns the path of hookline, built as it is shipped.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := hookline()
	require.NoError(t, err)
	return path
}

// OutboxRelay returns the path of the program in examples/outbox.
func OutboxRelay(t testing.TB) string {
	t.Helper()
	path, err := outboxRelay()
	require.NoError(t, err)
	return path
}

// builder keeps a binary in bin/e2e, where all suites share it. They take turns
// to call build, and go build leaves a file that is up to date alone.
func builder(variable, name string, build func(path string) error) func() (string, error) {
	return sync.OnceValues(func() (string, error) {
		if ready := os.Getenv(variable); ready != "" {
			return filepath.Abs(ready)
		}
		_, source, _, _ := runtime.Caller(0)
		path := filepath.Join(source, "../../../bin/e2e", name)
		if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
			return "", err
		}
		lock, err := os.Create(path + ".lock")
		if err != nil {
			return "", err
		}
		defer lock.Close()
		if err = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err == nil {
			err = build(path)
		}
		if err != nil {
			return "", fmt.Errorf("build %s: %w", name, err)
		}
		return path, nil
	})
}

// unlessBuilt is for a binary whose name holds its version.
func unlessBuilt(build func(path string) error) func(path string) error {
	return func(path string) error {
		if _, err := os.Stat(path); err == nil {
			return nil
		}
		return build(path)
	}
}

func inWorkspace(pkg string) func(path string) error {
	return func(path string) error { return execute(goBuild(path, pkg)) }
}

func buildWithRaceDetector(path string) error {
	build := exec.Command("go", slices.Concat([]string{"build"}, raceFlags, []string{"-o", path, hooklinePackage})...)
	build.Env = append(build.Environ(), "CGO_ENABLED=1")
	return execute(build)
}

func goBuild(path, pkg string) *exec.Cmd {
	build := exec.Command("go", "build", "-o", path, pkg)
	build.Env = append(build.Environ(), "CGO_ENABLED=0") // As it is shipped.
	return build
}

// execute runs a tool to its end. The error holds its output.
func execute(cmd *exec.Cmd) error {
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, output)
	}
	return nil
}

// Program returns the path of a program that a test needs. Without it the test is skipped, or fails if CI is true.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		skipOutsideCI(t, "%v", err)
	}
	return path
}

// skipOutsideCI ends a test that lacks something which CI must have.
func skipOutsideCI(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}

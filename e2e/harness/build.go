// Package harness runs the real hookline binary as a process, beside scripted
// receivers and a stock NATS server, all on loopback. Whatever it starts ends with the test.
package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// Environment variables that name ready binaries, which are then not built.
const (
	BinaryVariable     = "E2E_HOOKLINE"
	NATSBinaryVariable = "E2E_NATS_SERVER"
	ReleasedVariable   = "E2E_HOOKLINE_RELEASED"
)

var (
	binDir     string
	hookline   = builder(BinaryVariable, "hookline", inWorkspace("github.com/hookline/hookline/cmd/hookline"))
	natsServer = builder(NATSBinaryVariable, "nats-server", inWorkspace("github.com/nats-io/nats-server/v2"))
	released   = builder(ReleasedVariable, "hookline-released", buildReleased)
)

// Main runs a package's tests and then removes the binaries built for them. Call it from TestMain.
func Main(m *testing.M) {
	var err error
	if binDir, err = os.MkdirTemp("", "hookline-e2e-"); err != nil {
		panic(err)
	}
	code := m.Run()
	_ = os.RemoveAll(binDir)
	os.Exit(code)
}

// Binary returns the path of hookline, which is built once for all of a package's tests.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := hookline()
	require.NoError(t, err)
	return path
}

func builder(variable, name string, build func(path string) error) func() (string, error) {
	return sync.OnceValues(func() (string, error) {
		if ready := os.Getenv(variable); ready != "" {
			return filepath.Abs(ready)
		}
		if binDir == "" {
			return "", fmt.Errorf("build %s: TestMain must call harness.Main", name)
		}
		path := filepath.Join(binDir, name)
		if err := build(path); err != nil {
			return "", fmt.Errorf("build %s: %w", name, err)
		}
		return path, nil
	})
}

func inWorkspace(pkg string) func(path string) error {
	return func(path string) error { return execute(goBuild(path, pkg)) }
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

// skipOutsideCI ends a test that lacks something which CI must have.
func skipOutsideCI(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}

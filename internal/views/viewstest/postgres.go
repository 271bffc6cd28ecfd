package viewstest

import (
	"context"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/hookline/hookline/internal/porttest"
)

// Postgres is a PostgreSQL server on loopback.
type Postgres struct {
	// URL stays the same over restarts.
	URL string

	t       testing.TB
	port    string
	command func(name string, args ...string) *exec.Cmd
	server  *exec.Cmd
	stopped chan struct{}
}

// PostgresURL is the URL of [StartPostgres].
func PostgresURL(t testing.TB) string {
	t.Helper()
	return StartPostgres(t).URL
}

// StartPostgres starts a server on a free port, which takes a second or two,
// and stops it when the test ends. Where PostgreSQL is not installed the test
// is skipped, or fails if CI is true.
func StartPostgres(t testing.TB) *Postgres {
	t.Helper()
	bin := postgresBin(t)
	// The user postgres could not enter t.TempDir, whose parent is private.
	dir, err := os.MkdirTemp("", "hookline-postgres-") //nolint:usetesting // See above.
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(dir)) })
	owner := handOver(t, dir)
	_, port, _ := net.SplitHostPort(porttest.Address(t))
	p := &Postgres{t: t, port: port, command: func(name string, args ...string) *exec.Cmd {
		cmd := exec.CommandContext(context.Background(), filepath.Join(bin, name), append([]string{"-D", filepath.Join(dir, "data")}, args...)...)
		cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{Credential: owner}
		return cmd
	}}
	p.URL = fmt.Sprintf("postgres://hookline@127.0.0.1:%s/postgres?sslmode=disable", p.port)
	output, err := p.command("initdb", "--username=hookline", "--auth=trust", "--no-sync", "--encoding=UTF8", "--locale=C").CombinedOutput()
	require.NoError(t, err, "%s", output)
	t.Cleanup(func() { p.end(syscall.SIGQUIT) })
	p.Start()
	return p
}

// Start returns once the server answers, again after Kill.
func (p *Postgres) Start() {
	p.t.Helper()
	server := p.command("postgres", "-p", p.port, "-h", "127.0.0.1", "-k", "", "-F", "-c", "full_page_writes=off", "-c", "shared_buffers=32MB")
	var said strings.Builder
	server.Stderr = &said
	require.NoError(p.t, server.Start())
	stopped := make(chan struct{})
	p.server, p.stopped = server, stopped
	go func() {
		defer close(stopped)
		_ = server.Wait() // It is stopped by a signal.
	}()
	ctx, cancel := context.WithTimeout(p.t.Context(), time.Minute)
	defer cancel()
	for {
		err := execute(ctx, p.URL, "SELECT 1")
		if err == nil {
			return
		}
		require.NoError(p.t, ctx.Err(), "PostgreSQL did not answer: %v", err)
		select {
		case <-stopped:
			p.t.Fatalf("PostgreSQL did not start: %s", said.String())
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// Kill is kill -9 of the server. It returns once its children, which share its output, have noticed and ended.
func (p *Postgres) Kill() { p.end(syscall.SIGKILL) }

func (p *Postgres) end(signal syscall.Signal) {
	if p.server != nil {
		_ = p.server.Process.Signal(signal) // It may have ended already.
		<-p.stopped
	}
}

// NewDatabase returns the URL of an empty database on the server of a [PostgresURL], so that subtests can share one.
func NewDatabase(t testing.TB, serverURL string) string {
	t.Helper()
	name := "test_" + strings.ReplaceAll(uuid.NewString(), "-", "")
	require.NoError(t, execute(t.Context(), serverURL, "CREATE DATABASE "+name))
	address, err := url.Parse(serverURL)
	require.NoError(t, err)
	address.Path = name
	return address.String()
}

func execute(ctx context.Context, address, statement string) error {
	conn, err := pgx.Connect(ctx, address)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	_, err = conn.Exec(ctx, statement)
	return err
}

func postgresBin(t testing.TB) string {
	t.Helper()
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(found) > 0 {
		return filepath.Dir(found[len(found)-1])
	}
	found, err := exec.LookPath("initdb")
	if err != nil {
		const missing = "PostgreSQL is not installed; on Debian, run apt-get install postgresql"
		if os.Getenv("CI") == "true" {
			t.Fatal(missing)
		}
		t.Skip(missing)
	}
	return filepath.Dir(found)
}

// handOver gives dir to the user postgres if the test runs as root, which PostgreSQL refuses to do.
func handOver(t testing.TB, dir string) *syscall.Credential {
	t.Helper()
	if os.Geteuid() != 0 {
		return nil
	}
	account, err := user.Lookup("postgres")
	require.NoError(t, err)
	uid, err := strconv.ParseUint(account.Uid, 10, 31)
	require.NoError(t, err)
	gid, err := strconv.ParseUint(account.Gid, 10, 31)
	require.NoError(t, err)
	require.NoError(t, os.Chown(dir, int(uid), int(gid)))
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
}

package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// Disk is a small file system in memory, on which writes really fail with
// ENOSPC. It is mounted in namespaces of its own, so it needs no root, and
// nothing stays mounted after a test that is killed.
type Disk struct {
	// Dir is where the processes that run on the disk find it.
	Dir string

	t      testing.TB
	holder *Process
}

// NewDisk skips the test where Linux's user namespaces are missing, or fails it if CI is true.
func NewDisk(t testing.TB, size int64) *Disk {
	t.Helper()
	d := &Disk{t: t, Dir: t.TempDir()}
	mount := []string{"--map-root-user", "--mount", "sh", "-c", `mount -t tmpfs -o "size=$1" tmpfs "$0" && echo mounted && exec sleep "$2"`, d.Dir, fmt.Sprint(size)}
	if output, err := exec.Command("unshare", append(mount, "0")...).CombinedOutput(); err != nil {
		if os.Getenv("CI") != "true" {
			t.Skipf("a small disk needs unshare, nsenter and user namespaces: %v %s", err, output)
		}
		t.Fatalf("mount a small disk: %v %s", err, output)
	}
	d.holder = Spawn(t, nil, "unshare", append(mount, "infinity")...)
	d.holder.AwaitOutput("mounted")
	return d
}

// OnDisk puts a server's data dir on d.
func OnDisk(d *Disk) Option {
	return func(s *Server) { s.disk, s.Dir = d, filepath.Join(d.Dir, "data") }
}

// Spawn is the package's, for a program that sees the disk.
func (d *Disk) Spawn(path string, args ...string) *Process {
	d.t.Helper()
	p := d.spawn(d.t, nil, path, args...)
	d.t.Cleanup(p.Kill)
	return p
}

// spawn runs a program that sees the disk, if there is one.
func (d *Disk) spawn(t testing.TB, env []string, path string, args ...string) *Process {
	t.Helper()
	if d == nil {
		return spawn(t, env, path, args...)
	}
	enter := []string{"--target", strconv.Itoa(d.holder.PID()), "--user", "--mount", "--preserve-credentials", path}
	return spawn(t, env, "nsenter", slices.Concat(enter, args)...)
}

func (d *Disk) filler() string {
	return fmt.Sprintf("/proc/%d/root%s/filler", d.holder.PID(), d.Dir)
}

// Fill takes all free room but leave bytes. It may be called again, to take more.
func (d *Disk) Fill(leave int64) {
	d.t.Helper()
	file, err := os.OpenFile(d.filler(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	require.NoError(d.t, err)
	defer file.Close()
	for zeros := make([]byte, 1<<20); ; {
		var fs syscall.Statfs_t
		require.NoError(d.t, syscall.Statfs(d.filler(), &fs))
		excess := int64(fs.Bavail*uint64(fs.Bsize)) - leave
		if excess <= 0 {
			return
		}
		if _, err := file.Write(zeros[:min(excess, int64(len(zeros)))]); err != nil {
			require.ErrorIs(d.t, err, syscall.ENOSPC)
		}
	}
}

// Clear gives back what Fill took.
func (d *Disk) Clear() {
	d.t.Helper()
	require.NoError(d.t, os.Remove(d.filler()))
}

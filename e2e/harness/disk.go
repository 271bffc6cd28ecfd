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
	// namespaces are nsenter's flags for those of the holder.
	namespaces []string
}

// NewDisk skips the test where Linux's user namespaces are missing, or fails it if CI is true.
func NewDisk(t testing.TB, size int64) *Disk {
	t.Helper()
	d := &Disk{t: t, Dir: t.TempDir(), namespaces: []string{"--user", "--mount", "--preserve-credentials"}}
	if err := d.mount(size, "--map-root-user", "--mount"); err != nil {
		skipOutsideCI(t, "a small disk needs unshare, nsenter and user namespaces: %v", err)
	}
	return d
}

// mount starts the holder in the new namespaces that these flags of unshare ask for.
func (d *Disk) mount(size int64, flags ...string) error {
	d.t.Helper()
	args := slices.Concat(flags, []string{"sh", "-c", `mount -t tmpfs -o "size=$1" tmpfs "$0" && echo mounted && exec sleep "$2"`, d.Dir, fmt.Sprint(size)})
	if err := execute(exec.Command("unshare", append(args, "0")...)); err != nil {
		return err
	}
	d.holder = Spawn(d.t, nil, "unshare", append(args, "infinity")...)
	d.holder.AwaitOutput("mounted")
	return nil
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
	return spawn(t, env, "nsenter", d.enter(path, args...)...)
}

// enter returns the arguments with which nsenter runs a program beside the holder.
func (d *Disk) enter(path string, args ...string) []string {
	return slices.Concat([]string{"--target", strconv.Itoa(d.holder.PID())}, d.namespaces, []string{path}, args)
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

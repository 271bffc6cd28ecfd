package harness

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// LoopDisk is an ext4 file system on a loop device, whose power can be cut.
//
// Its image lies on a [Disk], and it is mounted in that disk's namespace. The kernel
// so unmounts it and frees the device when the test's processes end, however they end.
type LoopDisk struct {
	t      testing.TB
	memory *Disk
}

// NewLoopDisk skips the test where mounting is not allowed, in CI too.
func NewLoopDisk(t testing.TB, size int64) *LoopDisk {
	t.Helper()
	d := &LoopDisk{t: t, memory: &Disk{t: t, Dir: t.TempDir(), namespaces: []string{"--mount"}}}
	err := d.memory.mount(2*size, "--mount") // Room for the image and its copy.
	if err == nil {
		// Lazy initialisation would write to the device in the background.
		err = d.shell(fmt.Sprintf("mkdir mounted && truncate -s %d image && "+
			"mkfs.ext4 -q -b 4096 -E lazy_itable_init=0,lazy_journal_init=0 image && mount -o loop image mounted", size))
	}
	if err != nil {
		t.Skipf("a power cut needs mkfs.ext4 and the right to mount a loop file: %v", err)
	}
	return d
}

// OnLoopDisk puts a server's data dir on d.
func OnLoopDisk(d *LoopDisk) Option {
	return func(s *Server) { s.disk, s.Dir = d.memory, filepath.Join(d.memory.Dir, "mounted", "data") }
}

// CutPower ends the process that uses the disk, and leaves the disk with only what had reached
// the device. Nothing is synced, so the page cache is lost, and ext4 recovers from its journal.
func (d *LoopDisk) CutPower(p *Process) {
	d.t.Helper()
	freeze(p)
	// The kernel may write back at any time, and a copy made meanwhile would mix two instants.
	Until(d.t, "a copy of the image with no write during it", func() bool {
		before, idle := d.activity()
		require.NoError(d.t, d.shell("cp --sparse=always image copy"))
		after, _ := d.activity()
		return idle && before == after
	})
	p.Kill()
	require.NoError(d.t, d.shell("umount mounted && mv copy image && mount -o loop image mounted"))
}

// activity returns the device's counters, and whether no request is in flight.
func (d *LoopDisk) activity() (counters string, idle bool) {
	d.t.Helper()
	device, err := exec.Command("nsenter", d.memory.enter("mountpoint", "--fs-devno", filepath.Join(d.memory.Dir, "mounted"))...).Output()
	require.NoError(d.t, err)
	stat, err := os.ReadFile(filepath.Join("/sys/dev/block", strings.TrimSpace(string(device)), "stat"))
	require.NoError(d.t, err)
	const inFlight = 8
	return string(stat), strings.Fields(string(stat))[inFlight] == "0"
}

// shell runs a script in the image's directory.
func (d *LoopDisk) shell(script string) error {
	return execute(exec.Command("nsenter", d.memory.enter("sh", "-c", `cd "$0" && `+script, d.memory.Dir)...))
}

// freeze returns once every thread has stopped. One that is in a system call ends it first.
func freeze(p *Process) {
	p.t.Helper()
	p.Signal(syscall.SIGSTOP)
	Until(p.t, "the process to freeze", func() bool {
		require.False(p.t, p.Exited(), "the process has ended by itself")
		threads, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", p.PID()))
		require.NoError(p.t, err)
		for _, thread := range threads {
			if status, err := os.ReadFile(thread); err == nil && !bytes.Contains(status, []byte("State:\tT")) {
				return false
			}
		}
		return true
	})
}

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
)

// postgres is a PostgreSQL server on loopback, with the settings that it ships.
type postgres struct {
	url, dir string
	cmd      *exec.Cmd
}

// startPostgres returns before the server answers.
func startPostgres(ctx context.Context) (*postgres, error) {
	dir, err := os.MkdirTemp("", "hookline-bench-postgres-")
	if err != nil {
		return nil, err
	}
	p := &postgres{dir: dir}
	if err := p.start(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("start PostgreSQL: %w", err), os.RemoveAll(dir))
	}
	return p, nil
}

func (p *postgres) start(ctx context.Context) error {
	owner, err := handOver(p.dir)
	if err != nil {
		return err
	}
	command := func(name string, args ...string) *exec.Cmd {
		if debian, _ := filepath.Glob("/usr/lib/postgresql/*/bin/" + name); len(debian) > 0 {
			name = debian[len(debian)-1]
		}
		cmd := exec.CommandContext(context.WithoutCancel(ctx), name, append(args, "-D", p.dir)...)
		cmd.Dir, cmd.SysProcAttr = p.dir, &syscall.SysProcAttr{Credential: owner}
		return cmd
	}
	if output, err := command("initdb", "--username=hookline", "--auth=trust", "--no-sync", "--encoding=UTF8", "--locale=C").CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	addresses, err := freeAddresses(1)
	if err != nil {
		return err
	}
	host, port, _ := strings.Cut(addresses[0], ":")
	p.url, p.cmd = "postgres://hookline@"+addresses[0]+"/postgres?sslmode=disable", command("postgres", "-h", host, "-p", port, "-k", "")
	return p.cmd.Start()
}

// handOver gives dir to the user postgres if the bench runs as root, which PostgreSQL refuses to do.
func handOver(dir string) (owner *syscall.Credential, err error) {
	if os.Geteuid() == 0 {
		account, err := user.Lookup("postgres")
		if err != nil {
			return nil, err
		}
		uid, _ := strconv.ParseUint(account.Uid, 10, 31) // On Linux they are numbers.
		gid, _ := strconv.ParseUint(account.Gid, 10, 31)
		return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, os.Chown(dir, int(uid), int(gid))
	}
	return owner, nil
}

func (p *postgres) stop() {
	_ = p.cmd.Process.Signal(syscall.SIGQUIT) // Unlike a kill, that ends its children too.
	_ = p.cmd.Wait()
	_ = os.RemoveAll(p.dir)
}

// cpu is that of the server and its children, with those that have ended.
func (p *postgres) cpu() (sum time.Duration, err error) {
	all, err := procfs.AllProcs()
	for _, process := range all {
		if stat, gone := process.Stat(); gone == nil && (stat.PID == p.cmd.Process.Pid || stat.PPID == p.cmd.Process.Pid) {
			const tick = 10 * time.Millisecond
			sum += time.Duration(stat.CPUTime()*float64(time.Second)) + time.Duration(stat.CUTime+stat.CSTime)*tick
		}
	}
	return sum, err
}

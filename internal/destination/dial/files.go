package dial

import "syscall"

// ShareOfFiles returns how many connections a pool may keep: most, or one of so many parts of the process's file descriptors if that is fewer.
func ShareOfFiles(parts, most uint64) int {
	files := syscall.Rlimit{Cur: parts * most}
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files)
	return int(min(most, files.Cur/parts)) //nolint:gosec // It is bounded.
}

//go:build !linux

package harness

import "syscall"

func tiedToParent() *syscall.SysProcAttr { return nil }

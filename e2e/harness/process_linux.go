package harness

import "syscall"

// tiedToParent ends a child even if the tests panic or time out.
func tiedToParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }

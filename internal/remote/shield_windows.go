package remote

import (
	"os/exec"
	"syscall"
)

// startShielded starts ssh so that Ctrl-C does not end it, and it is still there to stop the run.
func startShielded(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
	return cmd.Start()
}

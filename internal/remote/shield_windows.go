package remote

import (
	"os/exec"
	"syscall"
)

// shieldedCommand returns a command that Ctrl-C does not end, so that ssh is still there to stop the run.
func shieldedCommand(path string, args ...string) *exec.Cmd {
	cmd := exec.Command(path, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
	return cmd
}

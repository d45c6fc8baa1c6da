//go:build unix

package remote

import (
	"os/exec"
	"runtime"
)

// startShielded starts ssh so that Ctrl-C does not end it, and it is still there to stop the run. A
// process group of its own would do that, but ssh could then not ask for a password.
//
// So the signal is ignored, which a jump host's ssh inherits too. It is also blocked, because the
// client of a shared connection (ControlMaster) handles it even if it was ignored.
func startShielded(cmd *exec.Cmd) error {
	cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", `trap '' INT; exec "$@"`, "sh"}, cmd.Args...)
	runtime.LockOSThread() // A child inherits the mask of the thread that starts it.
	defer runtime.UnlockOSThread()
	defer blockInterrupt()()
	return cmd.Start()
}

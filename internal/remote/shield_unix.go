//go:build unix

package remote

import (
	"os/exec"
	"runtime"
)

// startShielded starts ssh so that it outlives the signals which Ctrl-C, timeout(1) and a closing
// terminal send to the whole process group, and is still there to stop the run. A process group
// of its own would do that, but ssh could then not ask for a password.
//
// So the signals are ignored, which a jump host's ssh inherits too. They are also blocked, because the
// client of a shared connection (ControlMaster) handles them even if they were ignored.
func startShielded(cmd *exec.Cmd) error {
	cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", `trap '' INT TERM HUP; exec "$@"`, "sh"}, cmd.Args...)
	runtime.LockOSThread() // A child inherits the mask of the thread that starts it.
	defer runtime.UnlockOSThread()
	defer blockSignals()()
	return cmd.Start()
}

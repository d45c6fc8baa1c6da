//go:build unix

package remote

import "os/exec"

// shieldedCommand returns a command that Ctrl-C does not end, so that ssh is still there to stop the run.
// It ignores the signal. In a process group of its own, it could not ask for a password.
func shieldedCommand(path string, args ...string) *exec.Cmd {
	return exec.Command("/bin/sh", append([]string{"-c", `trap '' INT; exec "$@"`, "sh", path}, args...)...)
}

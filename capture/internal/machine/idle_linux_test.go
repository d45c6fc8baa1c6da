package machine

import (
	"os/exec"
	"testing"
	"time"
)

func TestAwaitIdle(t *testing.T) {
	// The first never waits for anything, and the second soon does.
	for script, want := range map[string]bool{"echo; while :; do :; done": false, "echo; read line": true} {
		cmd := exec.CommandContext(t.Context(), "sh", "-c", script)
		out, outErr := cmd.StdoutPipe()
		if _, inErr := cmd.StdinPipe(); inErr != nil || outErr != nil || cmd.Start() != nil {
			t.Fatal("cannot start a shell")
		}
		if _, err := out.Read(make([]byte, 1)); err != nil {
			t.Fatal(err)
		}
		limit := map[bool]time.Duration{true: time.Minute, false: 50 * time.Millisecond}[want]
		if got := AwaitIdle(cmd.Process.Pid, limit); got != want {
			t.Errorf("%s: idle is %v", script, got)
		}
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
}

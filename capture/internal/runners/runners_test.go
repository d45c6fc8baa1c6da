//go:build unix

package runners

import (
	"os"
	"os/exec"
	"testing"
)

func TestOrderOfGPUCalls(t *testing.T) {
	cmd := exec.Command("python3", "-B", "testdata/gpu_order.py")
	if cmd.Err != nil && os.Getenv("CI") == "" {
		t.Skip(cmd.Err)
	}
	cmd.Env = append(os.Environ(), "PYTHONPATH=.", "PYTHONOPTIMIZE=")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

//go:build unix

package capture

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tracegap/tracegap/internal/hosted"
)

// A cancelAt is a Progress that cancels a capture when it is told of a stage.
type cancelAt struct {
	stage  string
	cancel func()
}

func (c cancelAt) Write(line []byte) (int, error) {
	if strings.Contains(string(line), c.stage) {
		c.cancel()
	}
	return len(line), nil
}

func TestCancelledCaptureKeepsItsRoundsOnlyOnAHost(t *testing.T) {
	for _, test := range []struct {
		name, stage string
		isHosted    bool
		wantRounds  int
	}{
		{"local", "round 3 of", false, 0},
		{"in the first round", "round 1 of", true, 0},
		{"in the third round", "round 3 of", true, 2},
	} {
		t.Run(test.name, func(t *testing.T) {
			jobs, _ := fakes(t, "cpu")
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			cfg := fakeConfig()
			if cfg.Progress = (cancelAt{test.stage, cancel}); test.isHosted {
				ctx, cfg.Model = hosted.Context(ctx, hosted.Copies{"as typed": cfg.Model}), "as typed"
			}
			if _, err := Run(ctx, cfg, jobs...); !errors.Is(err, context.Canceled) {
				t.Fatalf("got the error %v, want a cancellation", err)
			}
			if _, err := os.Stat(jobs[0].Bundle); (err == nil) != (test.wantRounds > 0) {
				t.Fatalf("want a bundle of %d rounds, and looking for one gave: %v", test.wantRounds, err)
			} else if err != nil {
				return
			}
			_, run := analyzed(t, jobs[0].Bundle)
			if got := len(timedCallsByRound(run.Capture)); got != test.wantRounds {
				t.Errorf("the bundle has %d rounds, want %d", got, test.wantRounds)
			}
			if !slices.Contains(run.Capture.Flags, "as typed") {
				t.Errorf("the bundle's flags %q do not name the model as it was typed", run.Capture.Flags)
			}
		})
	}
}

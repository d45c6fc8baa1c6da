package remote

import (
	"fmt"
	"reflect"

	"github.com/tracegap/tracegap/capture"
	"github.com/tracegap/tracegap/internal/runnerspec"
)

// A side is a capture.Runner in a form that can be sent.
type side struct {
	Text      string // a runner with its options, or a shell command
	IsCommand bool
	Settings  string // those imposed on a command
}

func (s side) runner() (capture.Runner, error) {
	switch {
	case !s.IsCommand:
		return capture.ParseRunner(s.Text)
	case s.Settings == "":
		return capture.Command(s.Text), nil
	}
	return capture.Command(s.Text).With(s.Settings)
}

// sideOf returns the side from which the host rebuilds exactly r. A Runner does not say whether it
// is a command, and a command may be called "python", so both forms are tried.
func sideOf(r capture.Runner) (side, error) {
	for _, s := range []side{{Text: r.String()}, {r.String(), true, runnerspec.Settings(r.Options()).String()}} {
		if rebuilt, err := s.runner(); err == nil && reflect.DeepEqual(rebuilt, r) {
			return s, nil
		}
	}
	return side{}, fmt.Errorf("%s: its options cannot be sent to a host; does a value end in a backslash?", r)
}

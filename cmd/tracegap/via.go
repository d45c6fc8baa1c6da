package main

import (
	"slices"
	"strings"

	"github.com/tracegap/tracegap/capture"
)

// withSessions adds the python runners that stand between the first runner and
// others. via maps the index of such another to that of its python runner.
func withSessions(asked []capture.Runner) (runners []capture.Runner, via map[int]int) {
	runners, via = slices.Clone(asked), map[int]int{}
	for i, r := range asked {
		if session, ok := between(asked[0], r); ok {
			via[i] = slices.IndexFunc(runners, func(r capture.Runner) bool { return r.String() == session.String() })
			if via[i] < 0 {
				via[i], runners = len(runners), append(runners, session)
			}
		}
	}
	return runners, via
}

// between returns the python runner that stands between two others, if one is
// python-eager and the other is TensorFlow from another language. It has the
// first's language, and the second's API, model and settings.
func between(eager, other capture.Runner) (capture.Runner, bool) {
	if runnerName(other) == "python-eager" {
		eager, other = other, eager
	}
	name, options, _ := strings.Cut(other.String(), ":")
	if runnerName(eager) != "python-eager" || name != "go" && name != "java" {
		return capture.Runner{}, false
	}
	kept := slices.DeleteFunc(strings.Split(options, ","), func(option string) bool {
		key, _, _ := strings.Cut(option, "=")
		return key != "threads" && key != "batch" && key != "model"
	})
	spec := "python"
	if len(kept) > 0 {
		spec += ":" + strings.Join(kept, ",")
	}
	session, err := capture.ParseRunner(spec)
	return session, err == nil
}

// runnerName returns r's name, without its options.
func runnerName(r capture.Runner) string {
	name, _, _ := strings.Cut(r.String(), ":")
	return name
}

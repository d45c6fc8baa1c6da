package input

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tracegap/tracegap/internal/runnerspec"
)

// A Plan says how tracegap made a run, and so how to make it again.
type Plan struct {
	Runner string // the runner's name, such as "go"
	Spec   string // the same with its options, such as "go:threads=1"
	// Flags are those of the command line that chose the model, input and runtime.
	Flags []string
}

var (
	// flagsOfData are those that say what a model is given, or which model it is.
	flagsOfData = []string{"--model", "--signature", "--shape", "--input"}
	// plainValue matches a name, a shape or a path that no shell and no parser of flags takes for more.
	plainValue = regexp.MustCompile(`^[\pL\pN_./][\pL\pN_./,:=+@ -]*$`)
)

// SafeToSuggest reports whether a report may ask its reader to run p again. A bundle may come
// from anyone, so p must be one that tracegap would accept, and must choose no code to run, as an
// environment variable, a JVM option or a path to a Python or a library could.
func (p *Plan) SafeToSuggest() bool {
	syntax, err := runnerspec.Find(p.Runner)
	if err != nil {
		return false
	}
	if _, options, has := strings.Cut(p.Spec, ":"); has {
		settings, err := syntax.Parse(options)
		if err != nil {
			return false
		}
		for name, value := range settings {
			option, _ := syntax.Option(name)
			if option.Type == runnerspec.Text || option.Type == runnerspec.File || !plainValue.MatchString(value) {
				return false
			}
		}
	}
	for flags := p.Flags; len(flags) > 0; flags = flags[1:] {
		if flags[0] == "--require-gpu" {
			continue
		}
		if !slices.Contains(flagsOfData, flags[0]) || len(flags) < 2 || !plainValue.MatchString(flags[1]) {
			return false
		}
		flags = flags[1:]
	}
	return true
}

package runnerspec

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// flagsOfData are those that say what a model is given, or which model it is.
	flagsOfData = []string{"--model", "--signature", "--shape", "--input"}
	// plainValue matches a name, a shape or a path that no shell and no parser of flags takes for more.
	plainValue = regexp.MustCompile(`^[\pL\pN_./][\pL\pN_./,:=+@ -]*$`)
)

// SafeToSuggest reports whether a report may put a bundle's runner and flags in a command. A bundle
// may come from anyone, so they must be ones that tracegap would accept, and must choose no code to run, as an
// environment variable, a JVM option or a path to a Python or a library could.
func SafeToSuggest(spec string, flags []string) bool {
	runner, options, hasOptions := strings.Cut(spec, ":")
	syntax, err := Find(runner)
	if err != nil {
		return false
	}
	if hasOptions {
		settings, err := syntax.Parse(options)
		if err != nil {
			return false
		}
		for name, value := range settings {
			option, _ := syntax.Option(name)
			if option.Type == Text || option.Type == File || !plainValue.MatchString(value) {
				return false
			}
		}
	}
	for ; len(flags) > 0; flags = flags[1:] {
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

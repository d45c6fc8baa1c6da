// Package invocation carries the command line that asked for a result to the report of it.
package invocation

import (
	"regexp"

	"github.com/tracegap/tracegap/internal/lists"
	"github.com/tracegap/tracegap/internal/wording"
)

// A Result is any result that package report presents, with how it was made.
type Result struct {
	Of      any
	Command string // as [Command] writes it
	Version string // of tracegap
}

// secret matches an option or a variable whose name says that its value is a secret, and captures all before the value.
var secret = regexp.MustCompile(`(?i)((?:--[\w-]*` + secretNames + `[= ]|\b\w*` + secretNames + `=|\b(?:bearer|authorization: *\w+) |://[^/:@\s]+:))("[^"]*"|'[^']*'|[^\s,'"@]+)`)

const secretNames = `(?:token|secret|password|passwd|[_-]key|apikey|credentials?)`

// Command writes tracegap's arguments as a command for a shell. Reports are shared, so it hides
// the values of variables and options that are named as secrets are, such as HF_TOKEN.
func Command(args []string) string {
	return wording.ShellCommand(append([]string{"tracegap"}, lists.Map(args, func(arg string) string { return secret.ReplaceAllString(arg, "$1…") })...))
}

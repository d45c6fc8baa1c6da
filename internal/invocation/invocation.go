// Package invocation carries the command line that asked for a result to the report of it.
package invocation

import (
	"github.com/tracegap/tracegap/internal/lists"
	"github.com/tracegap/tracegap/internal/plain"
	"github.com/tracegap/tracegap/internal/wording"
)

// A Result is any result that package report presents, with how it was made.
type Result struct {
	Of      any
	Command string // as [Command] writes it
	Version string // of tracegap
}

// Command writes tracegap's arguments as a command for a shell, without any secrets.
func Command(args []string) string {
	return wording.ShellCommand(append([]string{"tracegap"}, lists.Map(args, plain.WithoutSecrets)...))
}

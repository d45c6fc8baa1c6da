// Package plain prepares text for messages and reports. It escapes the control
// characters in text from traces and logs, which could otherwise act on the user's
// terminal.
package plain

import (
	"errors"
	"io/fs"
	"os"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// Line returns s with every character that is not printable, line breaks and
// bidirectional overrides included, written as a Go escape. So is one character of
// anything that a CI runner would take for a command, if s were a line of its log.
func Line(s string) string {
	var b strings.Builder
	for _, r := range s {
		if unicode.IsGraphic(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return withoutLogCommands(b.String())
}

var (
	// GitHub Actions obeys a line that starts with two colons, after any spaces.
	leadingColons = regexp.MustCompile(`^([\s\pZ]*)::`)
	// It also obeys ##[ anywhere in a line, as Azure Pipelines does ##vso[ and TeamCity ##teamcity[.
	hashCommand = regexp.MustCompile(`(?i)##((?:vso|teamcity)?\[)`)
)

func withoutLogCommands(line string) string {
	if strings.Contains(line, "##") {
		line = hashCommand.ReplaceAllString(line, `#\x23$1`)
	}
	if strings.HasPrefix(strings.TrimSpace(line), "::") {
		line = leadingColons.ReplaceAllString(line, `$1\x3a:`)
	}
	return line
}

// Lines is like Line, but keeps the line breaks and turns each tab into two spaces.
func Lines(s string) string {
	lines := strings.Split(s, "\n")
	for i, line := range lines {
		lines[i] = Line(strings.ReplaceAll(line, "\t", "  "))
	}
	return strings.Join(lines, "\n")
}

// Cause strips the operation and path from a file system error, for a message
// that names the file itself.
func Cause(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	if e, ok := errors.AsType[*os.LinkError](err); ok {
		return e.Err
	}
	return err
}

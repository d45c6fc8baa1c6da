package plain

import "regexp"

// secret matches an option or a variable whose name says that its value is a secret, and captures all before the value.
var secret = regexp.MustCompile(`(?i)((?:--[\w-]*` + secretNames + `(?:=|\s+)|\b\w*` + secretNames + `=|\b(?:bearer|authorization: *\w+) |://[^/:@\s]+:))("[^"]*"|'[^']*'|[^\s,'"@]+)`)

const secretNames = `(?:token|secret|password|passwd|[_-]key|apikey|credentials?)`

// WithoutSecrets hides, in a command or one of its arguments, the values of variables and options
// that are named as secrets are, such as HF_TOKEN. Reports and bundles are shared.
func WithoutSecrets(command string) string { return secret.ReplaceAllString(command, "$1…") }

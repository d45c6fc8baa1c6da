// Package hosted tells package capture that it runs on a host for a user who is
// on another machine. The fact travels in a context, which keeps it out of the public API.
//
// Such a capture differs from a local one in two ways. It reads copies of the
// user's files, though its bundles name those as the user did. And if it is
// cancelled, it still writes the rounds that had finished.
package hosted

import (
	"context"
	"strings"
)

// Copies maps each path that the user typed to the path of its copy on the host.
type Copies map[string]string

type contextKey struct{}

// Context returns a context in which a capture is a hosted one.
func Context(ctx context.Context, copies Copies) context.Context {
	return context.WithValue(ctx, contextKey{}, copies)
}

// From reports whether a capture is a hosted one, and returns its copies. Otherwise there are none.
func From(ctx context.Context) (copies Copies, isHosted bool) {
	copies, isHosted = ctx.Value(contextKey{}).(Copies)
	return copies, isHosted
}

// Path returns the path of a file's copy, or else the path itself.
func (c Copies) Path(typed string) string {
	if path, isCopied := c[typed]; isCopied {
		return path
	}
	return typed
}

// Input is like Path, for a value of the form [NAME=]FILE.
func (c Copies) Input(typed string) string {
	if name, file, named := strings.Cut(typed, "="); named && c[typed] == "" {
		return name + "=" + c.Path(file)
	}
	return c.Path(typed)
}

//go:build !linux

package remote

// Serve does nothing, since only Linux can be a host.
func Serve([]string, string) (code int, served bool) { return 0, false }

//go:build !linux

package pages

// release leaves the pages to the garbage collector.
func release([]byte) {}

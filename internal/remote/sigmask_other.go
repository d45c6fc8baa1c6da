//go:build unix && !linux

package remote

// blockInterrupt does nothing, since Go cannot set a thread's signal mask on this system.
// Ctrl-C then ends a shared connection, which stops the run as any lost connection does.
func blockInterrupt() (restore func()) { return func() {} }

//go:build unix && !linux

package remote

// blockSignals does nothing, since Go cannot set a thread's signal mask on this system.
// Ctrl-C then ends a shared connection, which stops the run as any lost connection does.
func blockSignals() (restore func()) { return func() {} }

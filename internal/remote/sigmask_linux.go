package remote

import "golang.org/x/sys/unix"

// blockSignals blocks SIGINT, SIGTERM and SIGHUP in the calling thread, until restore is called.
func blockSignals() (restore func()) {
	var blocked, old unix.Sigset_t
	blocked.Val[0] = 1<<(unix.SIGINT-1) | 1<<(unix.SIGTERM-1) | 1<<(unix.SIGHUP-1)
	_ = unix.PthreadSigmask(unix.SIG_BLOCK, &blocked, &old) // It fails only for bad arguments.
	return func() { _ = unix.PthreadSigmask(unix.SIG_SETMASK, &old, nil) }
}

package main

import (
	"os"
	"runtime"
	"syscall"
	"unsafe"
)

// dieOf ends this process by the signal that ended a program. An exit code would not
// do, because a shell stops a script on Ctrl-C only if its child died of the signal.
func dieOf(signal syscall.Signal) {
	// Go handles SIGSEGV and the like by printing stacks, and has no API to undo
	// that. So restore the default action directly, with a struct sigaction of
	// zeros.
	var action [8]uint64
	const sigsetSize = 8
	_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(signal), uintptr(unsafe.Pointer(&action)), 0, sigsetSize, 0, 0)
	// Do not dump core, which could overwrite the program's core file.
	_, _, _ = syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_SET_DUMPABLE, 0, 0)
	runtime.LockOSThread()
	_ = syscall.Tgkill(os.Getpid(), syscall.Gettid(), signal)
	os.Exit(128 + int(signal)) // reached in a container's first process, which cannot kill itself
}

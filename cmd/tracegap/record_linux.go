package main

import (
	"os"
	"runtime"
	"syscall"
	"unsafe"
)

// endAs ends this process as a program ended: with its exit code, or by its
// signal, which is how a shell knows to stop a script on Ctrl-C.
func endAs(state *os.ProcessState) {
	status := state.Sys().(syscall.WaitStatus)
	if !status.Signaled() {
		os.Exit(status.ExitStatus())
	}
	// Go answers SIGSEGV and the like with a stack dump, and has no call to undo
	// that. A struct sigaction of zeros asks for the default.
	var action [8]uint64
	const sigsetSize = 8
	_, _, _ = syscall.RawSyscall6(syscall.SYS_RT_SIGACTION, uintptr(status.Signal()), uintptr(unsafe.Pointer(&action)), 0, sigsetSize, 0, 0)
	// Our core must not replace the program's.
	_, _, _ = syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_SET_DUMPABLE, 0, 0)
	runtime.LockOSThread()
	_ = syscall.Tgkill(os.Getpid(), syscall.Gettid(), status.Signal())
	os.Exit(128 + int(status.Signal())) // a container's first process cannot kill itself
}

package pages

import "golang.org/x/sys/unix"

// release drops whole pages. If the system refuses, they merely stay resident.
func release(whole []byte) { _ = unix.Madvise(whole, unix.MADV_DONTNEED) }

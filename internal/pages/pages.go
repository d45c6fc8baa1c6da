// Package pages gives the memory of large slices back to the system as soon as they are
// done with. The garbage collector would keep it resident until long after the next large
// slice has been allocated, so that both would count towards the process's peak.
package pages

import (
	"os"
	"runtime/debug"
	"unsafe"
)

// minBytes is the size from which a slice is worth a system call.
const minBytes = 64 << 10

// Release says that the content of items is no longer needed, and may be replaced by zeros.
// The type T must hold no pointers, because the garbage collector is not told of the change.
func Release[T any](items []T) {
	var item T
	size := len(items) * int(unsafe.Sizeof(item))
	if size < minBytes {
		return
	}
	first, page := unsafe.Pointer(unsafe.SliceData(items)), os.Getpagesize()
	// The pages at either end may be shared with other values.
	skip := int(-uintptr(first) % uintptr(page))
	if whole := (size - skip) / page * page; whole > 0 {
		release(unsafe.Slice((*byte)(unsafe.Add(first, skip)), whole))
	}
}

// minGarbageBytes is the amount of garbage from which it is worth a collection.
const minGarbageBytes = 32 << 20

// ReleaseGarbage is for memory that Release cannot take, because it holds pointers or is in many
// pieces. The caller says about how many bytes it has let go of. If they are many, it collects the
// whole process's garbage, and gives that memory back.
func ReleaseGarbage(bytes int) {
	if bytes >= minGarbageBytes {
		debug.FreeOSMemory()
	}
}

package wording

import "strings"

// This file has the plain words for the rows of a ledger, for a reader who has not met their names.

// A RowWords says what the time in a row is spent on.
type RowWords struct {
	// Activity follows "the time goes to". Longer follows "it", and has a place for a time.
	Activity, Longer string
	// Try is what to do if the row has grown, and no finding says more.
	Try string
}

const (
	tryFewerCopies  = "Compare how many bytes each side copies, and whether from pinned memory."
	tryFewerKernels = "Compare the number of kernels that each side launches, and fuse them or use a CUDA graph."
	tryProfileHost  = "To name the line, run both under tracegap compare --cmd, or record Python stacks too."
)

// ofRow has every bucket, and the details that say more than their bucket.
var ofRow = map[string]RowWords{
	"compute":            {"computing", "spends %s longer computing", "Start with the ops that moved most."},
	"compute.collective": {"communication between GPUs", "spends %s longer communicating between GPUs", "Look for a late rank, with tracegap analyze --ranks."},

	"memcpy":         {"copying data", "spends %s longer copying data", tryFewerCopies},
	"memcpy.h2d":     {"copying data to the GPU", "spends %s longer copying data to the GPU", tryFewerCopies},
	"memcpy.d2h":     {"copying data from the GPU", "spends %s longer copying data from the GPU", tryFewerCopies},
	"memcpy.d2d":     {"copying data within the GPU", "spends %s longer copying data within the GPU", "Look for added casts, transposes or concatenations."},
	"memcpy.staging": {"the CPU's part in copies", "spends %s longer on the CPU's part in copies", tryFewerCopies},

	"launch": {"starting work on the GPU", "spends %s longer starting work on the GPU", tryFewerKernels},

	"host":         {"work on the CPU", "spends %s longer working on the CPU", tryProfileHost},
	"host.alloc":   {"allocating memory", "spends %s longer allocating memory", "Allocate buffers once, and reuse them."},
	"host.gc":      {"garbage collection", "pauses %s longer for garbage collection", "Reuse buffers from one step to the next."},
	"host.setup":   {"loading, compiling or tuning", "spends %s longer loading, compiling or tuning", "Warm up before timing, and keep the shapes fixed."},
	"host.ops":     {"ops on the CPU", "spends %s longer in ops on the CPU", "Start with the ops that moved most, and see whether the GPU can run them."},
	"host.program": {"the program's own code", "spends %s longer in its own code", "Run more steps, so that the samples name a line."},
	"host.prepare": {"building inputs", "spends %s longer building its inputs", "Fill tensors in one copy, and reuse them."},
	"host.fetch":   {"reading results", "spends %s longer reading its results", "Read results in bulk, and only those that you need."},
	"host.binding": {"making the call", "spends %s longer making each call", "Make fewer calls, with larger batches."},
	"host.runtime": {"the runtime's work between ops", "spends %s longer in the runtime, between its ops", "Compare the runtime's version and thread settings."},
	"caller":       {"the work around each call", "spends %s longer around each call", "Make fewer calls, with larger batches."},

	"idle":       {"waiting", "waits %s longer with nothing running", tryProfileHost},
	"idle.input": {"waiting for data", "waits %s longer for data", "Load batches ahead of the step that needs them."},
	"idle.queue": {"waiting behind other steps", "waits %s longer behind other steps", "Compare the two with one caller each."},
	"idle.lock":  {"waiting for a lock", "waits %s longer for a lock", "Hold the lock only for what needs it."},
	"idle.sync":  {"waiting for the GPU to answer", "waits %s longer for the GPU to answer", "Synchronise once, when the step ends."},

	"overhead":   {"work outside kernels and copies", "spends %s longer outside kernels and copies", "To split that time, record both with the same tracer and options."},
	"unresolved": {Activity: "time that the trace cannot account for"},
}

// BetweenOps is for time in which a trace shows no op, and does not say what went on.
var BetweenOps = RowWords{"the time between its ops", "spends %s longer between its ops", tryProfileHost}

// OfRow returns the words of a row, or else those of its bucket.
func OfRow(row string) RowWords {
	if words, ok := ofRow[row]; ok {
		return words
	}
	bucket, _, _ := strings.Cut(row, ".")
	return ofRow[bucket]
}

// HasOwnWords reports whether a row's words say more than those of its bucket.
func HasOwnWords(row string) bool { return ofRow[row] != RowWords{} }

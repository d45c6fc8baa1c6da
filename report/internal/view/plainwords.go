package view

// This file has the plain words for the rows of a ledger, for a reader who has not met their names.

// A rowWords says what the time in a row is spent on.
type rowWords struct {
	// activity follows "the time goes to". Longer follows "it", and has a place for a time.
	activity, longer string
	// try is what to do if the row has grown, and no finding says more.
	try string
	// restatedBy is the finding, if any, whose cause says no more than longer does.
	restatedBy string
}

const (
	tryFewerCopies  = "Compare how many bytes each side copies, and whether from pinned memory."
	tryFewerKernels = "Compare the number of kernels that each side launches, and fuse them or use a CUDA graph."
	tryProfileHost  = "To name the line, run both under tracegap compare --cmd, or record Python stacks too."
)

// wordsOfRow has every bucket, and the details that say more than their bucket.
var wordsOfRow = map[string]rowWords{
	compute:              {"computing", "spends %s longer computing", "Start with the ops that moved most.", "slower-kernels"},
	"compute.collective": {"communication between GPUs", "spends %s longer communicating between GPUs", "Look for a late rank, with tracegap analyze --ranks.", "slower-kernels"},

	"memcpy":         {"copying data", "spends %s longer copying data", tryFewerCopies, "extra-copies"},
	"memcpy.h2d":     {"copying data to the GPU", "spends %s longer copying data to the GPU", tryFewerCopies, "extra-copies"},
	"memcpy.d2h":     {"copying data from the GPU", "spends %s longer copying data from the GPU", tryFewerCopies, "extra-copies"},
	"memcpy.d2d":     {"copying data within the GPU", "spends %s longer copying data within the GPU", "Look for added casts, transposes or concatenations.", "extra-copies"},
	"memcpy.staging": {"the CPU's part in copies", "spends %s longer on the CPU's part in copies", tryFewerCopies, ""},

	"launch": {"starting work on the GPU", "spends %s longer starting work on the GPU", tryFewerKernels, ""},

	host:           {"work on the CPU", "spends %s longer working on the CPU", tryProfileHost, ""},
	"host.alloc":   {"allocating memory", "spends %s longer allocating memory", "Allocate buffers once, and reuse them.", "repeated-allocation"},
	"host.gc":      {"garbage collection", "pauses %s longer for garbage collection", "Reuse buffers from one step to the next.", "gc-pause"},
	"host.setup":   {"loading, compiling or tuning", "spends %s longer loading, compiling or tuning", "Warm up before timing, and keep the shapes fixed.", ""},
	"host.ops":     {"ops on the CPU", "spends %s longer in ops on the CPU", "Start with the ops that moved most, and see whether the GPU can run them.", ""},
	"host.program": {"the program's own code", "spends %s longer in its own code", "Run more steps, so that the samples name a line.", "program-code"},
	"host.prepare": {"building inputs", "spends %s longer building its inputs", "Fill tensors in one copy, and reuse them.", "tensor-conversion"},
	"host.fetch":   {"reading results", "spends %s longer reading its results", "Read results in bulk, and only those that you need.", "tensor-conversion"},
	binding:        {"making the call", "spends %s longer making each call", "Make fewer calls, with larger batches.", "slow-binding"},
	"host.runtime": {"the runtime's work between ops", "spends %s longer in the runtime, between its ops", "Compare the runtime's version and thread settings.", ""},
	caller:         {"the work around each call", "spends %s longer around each call", "Make fewer calls, with larger batches.", ""},

	"idle":       {"waiting", "waits %s longer with nothing running", tryProfileHost, ""},
	"idle.input": {"waiting for data", "waits %s longer for data", "Load batches ahead of the step that needs them.", "input-bound"},
	"idle.queue": {"waiting behind other steps", "waits %s longer behind other steps", "Compare the two with one caller each.", ""},
	"idle.lock":  {"waiting for a lock", "waits %s longer for a lock", "Hold the lock only for what needs it.", "program-code"},
	"idle.sync":  {"waiting for the GPU to answer", "waits %s longer for the GPU to answer", "Synchronise once, when the step ends.", ""},

	overhead:   {"work outside kernels and copies", "spends %s longer outside kernels and copies", "To split that time, record both with one tracer, such as Nsight Systems.", ""},
	unresolved: {activity: "something that the trace does not show"},
}

// wordsFor returns the words of a row, or else those of its bucket.
func wordsFor(row string) rowWords {
	if words, ok := wordsOfRow[row]; ok {
		return words
	}
	return wordsOfRow[bucketOf(row)]
}

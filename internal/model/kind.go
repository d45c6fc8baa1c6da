package model

// Kind says what a span is.
type Kind uint8

// The kinds of span.
const (
	// These are work on a device.

	Kernel     Kind = iota
	Collective      // a kernel that communicates between devices
	CopyH2D
	CopyD2H
	CopyD2D
	CopyOther // a memset, or a copy between GPUs or of unknown direction

	// These are work and waiting on the host.

	CopyCall   // inside a copy call, or staging its buffer
	Alloc      // allocating or freeing memory
	GC         // a collector's pause
	Setup      // compilation, autotuning, first use
	LaunchCall // inside a launch call; empty when only its start is known
	Dispatch   // inside an op that launches device work
	InputWait  // waiting for data
	HostOp     // an op that runs on the CPU
	Prepare    // the caller builds tensors
	Fetch      // the caller reads or frees tensors
	Call       // inside the call that runs the model; it gets the time that nothing else does
	Sync       // waiting for a device or a peer
	Queued     // a request waits in a server's queue
	Profiler   // the tracer's own work

	// LostWork is inferred by a reader: work that was launched but not recorded may have run here.
	LostWork

	// These take no time in a ledger by themselves.

	Scope     // only encloses other work
	OtherCall // a device works for another call, which the trace is not of
	Marker    // one step; its label's Type names its kind, such as "decode", if the trace does

	NumKinds
)

// OnDevice reports whether k is a kernel or a copy.
func (k Kind) OnDevice() bool { return k <= CopyOther }

// IsKernel reports whether k is a kernel of either kind.
func (k Kind) IsKernel() bool { return k <= Collective }

// IsCopy reports whether k is a device copy or memset.
func (k Kind) IsCopy() bool { return k.OnDevice() && !k.IsKernel() }

// Kinds is a set of kinds, with a bit for each.
type Kinds uint32

// These are the sets that have names.
const (
	// LaunchedKinds are those of a device's work, which has no thread of its own. Besides what
	// is OnDevice, that is work that was lost and the work of other calls.
	LaunchedKinds Kinds = 1<<(CopyOther+1) - 1 | 1<<LostWork | 1<<OtherCall
	KernelKinds   Kinds = 1<<(Collective+1) - 1
	AllKinds      Kinds = 1<<NumKinds - 1
)

// Has reports whether k is in the set.
func (set Kinds) Has(k Kind) bool { return set>>(k&31)&1 != 0 }

// A Bucket is one of the five parts of a step's time.
type Bucket uint8

// The buckets, in the order that reports show them.
const (
	Compute Bucket = iota
	Memcpy
	Launch
	HostTime
	Idle
	NumBuckets
)

func (b Bucket) String() string {
	return [...]string{"compute", "memcpy", "launch", "host", "idle"}[b]
}

// Basis says how well a tracer sees a bucket. Time that would fall in an
// Unrecorded bucket is reported as unresolved.
type Basis uint8

// These are the bases, from the best to the worst.
const (
	Measured Basis = iota
	Estimated
	Unrecorded
)

func (b Basis) String() string {
	return [...]string{"measured", "estimated", "unrecorded"}[b]
}

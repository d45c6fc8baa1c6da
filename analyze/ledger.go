package analyze

import (
	"time"

	"github.com/tracegap/tracegap/internal/model"
)

// A row is one line of the ledger. An instant goes to the lowest row that applies.
type row uint8

const (
	computeKernel row = iota
	computeCollective
	memcpyH2D
	memcpyD2H
	memcpyD2D
	memcpyOther
	memcpyStaging
	hostAlloc
	hostGC
	hostSetup
	launchCall
	unresolved // among the rows that apply to an instant: an unseen backlog
	launchLatency
	launchDispatch
	idleInput
	hostOps
	hostPrepare
	hostFetch
	hostBinding
	idleSync
	profilerWork // reported as unresolved
	idleUnknown
	numRows
)

// noBucket is the bucket of the rows that are reported as unresolved.
const noBucket = model.NumBuckets

var rows = [numRows]struct {
	bucket model.Bucket
	name   string
}{
	computeKernel:     {model.Compute, "compute.kernel"},
	computeCollective: {model.Compute, "compute.collective"},
	memcpyH2D:         {model.Memcpy, "memcpy.h2d"},
	memcpyD2H:         {model.Memcpy, "memcpy.d2h"},
	memcpyD2D:         {model.Memcpy, "memcpy.d2d"},
	memcpyOther:       {model.Memcpy, "memcpy.other"},
	memcpyStaging:     {model.Memcpy, "memcpy.staging"},
	hostAlloc:         {model.HostTime, "host.alloc"},
	hostGC:            {model.HostTime, "host.gc"},
	hostSetup:         {model.HostTime, "host.setup"},
	launchCall:        {model.Launch, "launch.call"},
	unresolved:        {noBucket, ""},
	launchLatency:     {model.Launch, "launch.latency"},
	launchDispatch:    {model.Launch, "launch.dispatch"},
	idleInput:         {model.Idle, "idle.input"},
	hostOps:           {model.HostTime, "host.ops"},
	hostPrepare:       {model.HostTime, "host.prepare"},
	hostFetch:         {model.HostTime, "host.fetch"},
	hostBinding:       {model.HostTime, "host.binding"},
	idleSync:          {model.Idle, "idle.sync"},
	profilerWork:      {noBucket, ""},
	idleUnknown:       {model.Idle, "idle.unknown"},
}

// rowOf gives the row that each kind of span claims. Later kinds claim nothing.
var rowOf = [model.Scope]row{
	model.Kernel:     computeKernel,
	model.Collective: computeCollective,
	model.CopyH2D:    memcpyH2D,
	model.CopyD2H:    memcpyD2H,
	model.CopyD2D:    memcpyD2D,
	model.CopyOther:  memcpyOther,
	model.CopyCall:   memcpyStaging,
	model.Alloc:      hostAlloc,
	model.GC:         hostGC,
	model.Setup:      hostSetup,
	model.LaunchCall: launchCall,
	model.Dispatch:   launchDispatch,
	model.InputWait:  idleInput,
	model.HostOp:     hostOps,
	model.Prepare:    hostPrepare,
	model.Fetch:      hostFetch,
	model.Call:       hostBinding,
	model.Sync:       idleSync,
	model.Profiler:   profilerWork,
}

// claimedRow is rowOf, but with no GPU the host's ops are the compute.
func claimedRow(kind model.Kind, cpuOnly bool) row {
	if r := rowOf[kind]; r != hostOps || !cpuOnly {
		return r
	}
	return computeKernel
}

// isUnresolved reports whether r's time is reported as unresolved, on the given bases.
func (r row) isUnresolved(basis *[model.NumBuckets]model.Basis) bool {
	b := rows[r].bucket
	return b == noBucket || basis[b] == model.Unrecorded
}

// A ledger holds no wall time: that is the sum of its rows, so the two cannot differ.
type ledger [numRows]model.Time

func (l *ledger) sum(first, last row) (t model.Time) {
	for r := first; r <= last; r++ {
		t += l[r]
	}
	return t
}

func (l *ledger) bucket(b model.Bucket) (t model.Time) {
	for r := range numRows {
		if rows[r].bucket == b {
			t += l[r]
		}
	}
	return t
}

func (l *ledger) wall() model.Time         { return l.sum(0, numRows-1) }
func (l *ledger) unresolved() model.Time   { return l.bucket(noBucket) }
func (l *ledger) deviceCopies() model.Time { return l.sum(memcpyH2D, memcpyOther) }
func (l *ledger) overhead() model.Time     { return l.sum(memcpyStaging, numRows-1) }
func (l *ledger) caller() model.Time       { return l.sum(hostPrepare, hostBinding) }

func (l *ledger) add(m *ledger) {
	for r := range l {
		l[r] += m[r]
	}
}

func (l ledger) minus(m ledger) ledger {
	for r := range l {
		l[r] -= m[r]
	}
	return l
}

// over divides l by n. It rounds running totals, so that the rows still add up
// to the rounded wall time and an empty row stays empty.
func (l ledger) over(n int) ledger {
	var total, given model.Time
	for r := range l {
		total += l[r]
		l[r] = divide(total, n) - given
		given += l[r]
	}
	return l
}

// divide rounds t/n to the nearest nanosecond; t is not negative.
// A mean over no steps, as of a recording with no trace, is zero.
func divide(t model.Time, n int) model.Time { return (t + model.Time(n/2)) / model.Time(max(n, 1)) }

func (l ledger) export() Ledger {
	out := Ledger{
		Wall: time.Duration(l.wall()), Unresolved: time.Duration(l.unresolved()),
		Overhead: time.Duration(l.overhead()), Caller: time.Duration(l.caller()),
		Buckets: map[string]time.Duration{}, Details: map[string]time.Duration{},
	}
	for r, info := range rows {
		if info.bucket != noBucket {
			out.Buckets[info.bucket.String()] += time.Duration(l[r])
			out.Details[info.name] = time.Duration(l[r])
		}
	}
	return out
}

// A quantity is a figure that can be read off a ledger.
type quantity struct {
	name string
	of   func(*ledger) model.Time
}

var (
	wallTime       = quantity{"wall", (*ledger).wall}
	unresolvedTime = quantity{"unresolved", (*ledger).unresolved}
	overheadTime   = quantity{"overhead", (*ledger).overhead}
	callerTime     = quantity{"caller", (*ledger).caller}
	deviceCopyTime = quantity{model.Memcpy.String(), (*ledger).deviceCopies}
)

// overheadAndCopies is all the time outside kernels.
var overheadAndCopies = quantity{"overhead and copies", func(l *ledger) model.Time { return l.overhead() + l.deviceCopies() }}

func rowTime(r row) quantity {
	return quantity{rows[r].name, func(l *ledger) model.Time { return l[r] }}
}

func bucketTime(b model.Bucket) quantity {
	return quantity{b.String(), func(l *ledger) model.Time { return l.bucket(b) }}
}

// parts returns the quantities that add up to the wall time.
func parts() (qs []quantity) {
	for b := range model.NumBuckets {
		qs = append(qs, bucketTime(b))
	}
	return append(qs, unresolvedTime)
}

func details() (qs []quantity) {
	for r, info := range rows {
		if info.bucket != noBucket {
			qs = append(qs, rowTime(row(r)))
		}
	}
	return qs
}

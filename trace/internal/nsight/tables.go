package nsight

import (
	"cmp"
	"context"
	"fmt"

	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/trace/internal/activity"
	"github.com/tracegap/tracegap/trace/internal/gpuevent"
	"github.com/tracegap/tracegap/trace/internal/repeat"
	"github.com/tracegap/tracegap/trace/internal/sqlitedb"
)

// commonColumns are read first from every table of events. Those that a table lacks are
// nil.
const commonColumns = "start end correlationId globalPid globalTid deviceId streamId "

// These are the indexes of commonColumns in a row.
const (
	colStart = iota
	colEnd
	colCorrelation
	colProcess
	colThread
	colDevice
	colStream
	numCommon
)

// A table is one table of events, with its further columns. An event is classified and labelled
// either by describe, from those columns, or by describeNamed, from the name that they give.
type table struct {
	name, columns string
	describe      func(x *export, r sqlitedb.Row, e *activity.Event)
	describeNamed func(e *activity.Event, name string)
	eventName     func(x *export, r sqlitedb.Row) string
}

var tables = []table{
	{name: "CUPTI_ACTIVITY_KIND_KERNEL", columns: "demangledName shortName", describeNamed: gpuevent.Kernel, eventName: (*export).kernelName},
	{name: "CUPTI_ACTIVITY_KIND_GRAPH_TRACE", describe: (*export).graph},
	{name: "CUPTI_ACTIVITY_KIND_MEMCPY", columns: "bytes copyKind srcKind dstKind", describe: (*export).memcpy},
	{name: "CUPTI_ACTIVITY_KIND_MEMSET", columns: "bytes", describe: (*export).memset},
	{name: "CUPTI_ACTIVITY_KIND_RUNTIME", columns: "nameId", describeNamed: gpuevent.Call, eventName: (*export).onlyName},
	{name: "CUPTI_ACTIVITY_KIND_DRIVER", columns: "nameId", describeNamed: gpuevent.Call, eventName: (*export).onlyName},
	{name: "PROFILER_OVERHEAD", columns: "nameId", describeNamed: describeOverhead, eventName: (*export).onlyName},
	{name: nvtxTable, columns: "text textId", describeNamed: gpuevent.Range, eventName: (*export).rangeName},
}

const (
	nvtxTable = "NVTX_EVENTS"

	// threadBits is the number of low bits in a global ID that identify the thread. The
	// higher bits identify the process.
	threadBits = 24

	pageable = 0 // the srcKind or dstKind of pageable memory

	// wholeGraphs is the caveat for a trace that has one event for each run of a CUDA
	// graph.
	wholeGraphs = "CUDA graphs were recorded whole, so compute includes the gaps between their kernels; " +
		"nsys profile --cuda-graph-trace=node records each."
)

// An export holds the state of reading one database.
type export struct {
	strings map[int64]string // the table StringIds
	cov     model.Coverage
	log     *activity.Log
	lanes   repeat.Map[laneKey, model.LaneID]
	longest string // the longest string that the current row refers to, for Budget.SpendReference
}

// A laneKey identifies a lane by numbers, so that its name is formatted only once.
type laneKey struct {
	device int
	id     int64 // the ID of a stream or, on the host, of a thread
}

// readExport reads the tables of events, and appends their timeline to run.
func readExport(ctx context.Context, db *sqlitedb.DB, run *model.Run) error {
	x := export{strings: map[int64]string{}, cov: model.Coverage{Tracer: "Nsight Systems"}, log: activity.NewLog(run.Losses)}
	if err := db.Each(ctx, "StringIds", "id value", func(r sqlitedb.Row) error { x.strings[r.Int(0)] = r.Text(1); return nil }); err != nil {
		return err
	}
	x.log.GPUSuspected = true
	for _, t := range tables {
		if err := x.readTable(ctx, db, run, t); err != nil {
			return err
		}
	}
	if err := countDropWarnings(ctx, db, run.Losses); err != nil {
		return err
	}
	return x.log.Finish(run, x.cov)
}

// A description is an event's class and label.
type description struct {
	activity.Class
	label model.LabelID
}

func (x *export) readTable(ctx context.Context, db *sqlitedb.DB, run *model.Run, t table) error {
	byName := new(repeat.Map[string, description])
	return db.Each(ctx, t.name, commonColumns+t.columns, func(r sqlitedb.Row) error {
		start, hasStart := r[colStart].(int64)
		end, hasEnd := r[colEnd].(int64)
		if !hasStart || !hasEnd {
			// It is normal for NVTX marks, names and ranges that are still open to
			// have no end.
			if t.name != nvtxTable || r[colEnd] != nil {
				run.Losses[model.BadTime]++
			}
			return nil
		}
		if !run.Losses.Admit(model.Time(start), model.Time(end)) {
			return nil
		}
		x.longest = ""
		d := x.describe(&t, r[numCommon:], byName)
		lane := laneKey{model.Host, r.Int(colThread)}
		if d.Kind.OnDevice() {
			lane = laneKey{max(0, int(r.Int(colDevice))), r.Int(colStream)}
		}
		id := activity.ID{Process: cmp.Or(r.Int(colProcess), r.Int(colThread)) >> threadBits, Correlation: r.Int(colCorrelation)}
		x.log.AddInterned(d.Class, model.Time(start), model.Time(end), x.lane(lane), d.label, id)
		return run.Budget.SpendReference(x.longest)
	})
}

// describe describes the event with the further columns r. Classifying a name is slow, so
// byName keeps the results for the table.
func (x *export) describe(t *table, r sqlitedb.Row, byName *repeat.Map[string, description]) description {
	if t.describe != nil {
		var e activity.Event
		t.describe(x, r, &e)
		return description{e.Class, x.log.Label(e.Label)}
	}
	name := t.eventName(x, r)
	d, ok := byName.Get(name)
	if !ok {
		var e activity.Event
		t.describeNamed(&e, name)
		d = description{e.Class, x.log.Label(e.Label)}
		byName.Put(name, d)
	}
	return d
}

func (x *export) lane(k laneKey) model.LaneID {
	id, ok := x.lanes.Get(k)
	if !ok {
		lane := model.Lane{Name: fmt.Sprint("stream ", k.id), Device: k.device}
		if k.device == model.Host {
			lane.Name = fmt.Sprint("thread ", k.id)
		}
		id = x.log.Lane(lane)
		x.lanes.Put(k, id)
	}
	return id
}

// lookUp returns the string whose ID is in column i, or "" if there is none.
func (x *export) lookUp(r sqlitedb.Row, i int) string {
	if r[i] == nil {
		return ""
	}
	s := x.strings[r.Int(i)]
	if len(s) > len(x.longest) {
		x.longest = s
	}
	return s
}

func (x *export) onlyName(r sqlitedb.Row) string   { return x.lookUp(r, 0) }
func (x *export) kernelName(r sqlitedb.Row) string { return cmp.Or(x.lookUp(r, 0), x.lookUp(r, 1)) }
func (x *export) rangeName(r sqlitedb.Row) string  { return cmp.Or(r.Text(0), x.lookUp(r, 1)) }

func (x *export) graph(_ sqlitedb.Row, e *activity.Event) {
	e.Class, e.Label.Name = activity.OfKind(model.Kernel), "CUDA graph"
	x.cov.Basis[model.Compute], x.cov.Coarse, x.cov.Caveat = model.Estimated, true, wholeGraphs
}

func (x *export) memcpy(r sqlitedb.Row, e *activity.Event) {
	gpuevent.Copy(e, gpuevent.CUDACopyKind(r.Int(1)), r.ByteCount(0))
	e.Label.Pageable = r[2] == int64(pageable) || r[3] == int64(pageable)
}

func (x *export) memset(r sqlitedb.Row, e *activity.Event) {
	gpuevent.Memset(e, r.ByteCount(0))
}

func describeOverhead(e *activity.Event, name string) {
	e.Class, e.Label.Name = activity.OfKind(model.Profiler), name
}

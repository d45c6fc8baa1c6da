package view

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tracegap/tracegap/analyze"
	"github.com/tracegap/tracegap/internal/lists"
	"github.com/tracegap/tracegap/internal/opmatch"
	"github.com/tracegap/tracegap/internal/units"
	"github.com/tracegap/tracegap/internal/wording"
)

// An Op says more about a row of a table of ops.
type Op struct {
	// Key identifies it among the ops of the runs' timelines.
	Key  opmatch.Key
	Type string
	// Bucket and Kernel are those that account for most of the row's time. Either may be empty.
	Bucket, Kernel string
	// Kernels has all of its kernels, in order of symbol.
	Kernels []OpKernel
}

// An OpKernel is a kernel's name in the trace, and the short one that reports give it.
type OpKernel struct {
	Symbol, Name string
}

// numTopOps is how many ops a report lists where it has little room.
const numTopOps = 8

// TopOps returns the few ops that matter most. The block is empty if there are none.
func (s *Section) TopOps() Block { return s.ops.top() }

// Ops returns all the ops, or the first of them if they are more than limit.
// The block is empty if there are none.
func (s *Section) Ops(limit int) Block { return s.ops.first(limit) }

// An opList is the ops of a run, or of a gap. They can be many, so only the rows
// that a renderer asks for are written out.
type opList interface {
	top() Block
	first(n int) Block
}

type runOps struct{ *analyze.Analysis }

func (a runOps) top() Block {
	return a.block(numTopOps, func(count, share string) string { return fmt.Sprintf("%s, with %s of the step.", count, share) })
}

func (a runOps) first(n int) Block {
	b := a.block(n, func(count, share string) string {
		return fmt.Sprintf("The table holds %s, with %s of the step.", count, share)
	})
	if n < len(a.Ops) {
		b.say("The shortest are left out; --format json has them all.")
	}
	return b
}

// block returns the table of the n longest ops, with a summary of how many it has and their share of the step.
func (a runOps) block(n int, summary func(count, share string) string) (b Block) {
	if len(a.Ops) == 0 {
		return b
	}
	scale := units.ScaleFor(a.Ops[0].Time)
	b.Table = &Table{Title: "Longest ops", Unit: scale.Unit, Columns: []Column{{Heading: "time", NamesUnit: true}, {Heading: "share"}}}
	var shown time.Duration
	for _, op := range lists.First(a.Ops, n) {
		row := opRow(op.Name, op.Type, op.Time, op.Buckets, op.Kernels)
		row.Cells = []Cell{timeCell(scale.Number, op.Time), {Text: percent(op.Time, a.Step.Wall), Time: op.Time}}
		b.Table.Rows, shown = append(b.Table.Rows, row), shown+op.Time
	}
	shortenKernels(b.Table, a.Analysis)
	text := wording.Sentences{summary(countOps(len(b.Table.Rows), len(a.Ops)), percent(shown, a.Step.Wall))}
	text.Add(exceeds(shown, a.Step.Wall), "That is over 100% because they were timed with tracing on, which slows them, and the step was not.")
	b.say(text.String())
	return b
}

type gapOps struct{ *analyze.Gap }

func (g gapOps) top() Block {
	// Beside an op that moved a thousand times as far, another would show as zero.
	ops := slices.DeleteFunc(slices.Clone(lists.First(g.Ops, numTopOps)), func(op analyze.OpGap) bool {
		return op.Gap.Abs() <= g.Ops[0].Gap.Abs()/1000
	})
	return g.block(ops, func(count, total string) string { return fmt.Sprintf("%s, together %s.", count, total) })
}

func (g gapOps) first(n int) Block {
	b := g.block(lists.First(g.Ops, n), func(count, total string) string {
		return fmt.Sprintf("The table holds %s, together %s.", count, total)
	})
	if b.Table != nil {
		more := wording.Sentences{"Ops have no intervals, and some time belongs to none."}
		more.Add(n < len(g.Ops), "Those that moved least are left out; --format json has them all.")
		b.say(more.String())
	}
	return b
}

// block returns the table of some ops, with a summary of how many it has and their total gap.
func (g gapOps) block(ops []analyze.OpGap, summary func(count, total string) string) (b Block) {
	if len(ops) == 0 {
		return b
	}
	var largest, shown time.Duration
	for _, op := range ops {
		largest, shown = max(largest, op.A, op.B), shown+op.Gap
	}
	scale := units.ScaleFor(largest)
	b.Table = &Table{Title: "Ops that moved most", Unit: scale.Unit, Columns: append(columns("A", "B"), Column{Heading: "gap", NamesUnit: true})}
	for _, op := range ops {
		row := opRow(op.Name, op.Type, op.Gap, op.Buckets, op.Kernels)
		row.Cells = []Cell{timeCell(scale.Number, op.A), timeCell(scale.Number, op.B), timeCell(scale.Signed, op.Gap)}
		b.Table.Rows = append(b.Table.Rows, row)
	}
	shortenKernels(b.Table, g.A, g.B)
	text := wording.Sentences{summary(countOps(len(ops), len(g.Ops)), units.SignedTime(shown))}
	text = append(text, whyPartsExceedGap(g.Gap, shown)...)
	text.Add(g.Verdict == analyze.Unclear, "With no clear gap, this may all be noise.")
	b.say(text.String())
	return b
}

func countOps(shown, all int) string { return fmt.Sprintf("%d of %s", shown, units.Count(all, "op")) }

// opRow returns an op's row without its cells.
func opRow(name, opType string, d time.Duration, buckets, kernels map[string]time.Duration) Row {
	op := &Op{Key: opmatch.Key{Name: name}, Type: opType, Bucket: leadingPart(buckets, d)}
	if name == "" {
		op.Key.Pool = opType
	}
	if kernel := leadingPart(kernels, d); kernel != name {
		op.Kernel = kernel
	}
	for _, symbol := range slices.Sorted(maps.Keys(kernels)) {
		op.Kernels = append(op.Kernels, OpKernel{symbol, symbol})
	}
	return Row{Name: opName(name, opType), Kind: OpRow, Time: d, Op: op}
}

// opName names an op, with its type if the name does not already give that.
func opName(name, opType string) string {
	switch {
	case name == "":
		return "unmatched " + opType + " ops"
	case opType == "" || strings.Contains(name, opType):
		return name
	}
	return name + " (" + opType + ")"
}

// leadingPart returns the name of the part that goes furthest in the direction of the whole, or "".
func leadingPart(parts map[string]time.Duration, whole time.Duration) (name string) {
	var most time.Duration
	for part, d := range parts {
		if d *= time.Duration(cmp.Compare(whole, 0)); d > most || d == most && part < name {
			name, most = part, d
		}
	}
	return name
}

// Package flame writes typical steps as a pprof profile, whose stacks are the
// bucket, the detail, the name scopes and the op.
package flame

import (
	"cmp"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/pprof/profile"

	"github.com/tracegap/tracegap/analyze"
	"github.com/tracegap/tracegap/internal/detail"
	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/internal/plain"
)

const (
	unresolved = "unresolved"
	// maxScopes bounds a stack, each frame of which repeats the scopes above it.
	maxScopes = 24
)

// A Side is a run to add to a profile.
type Side struct {
	*analyze.Analysis
	Base bool // subtract it
	// Pools gives the frame of each op that is not shown under its own name.
	Pools map[string]string
}

// Write writes one profile of the sides. pprof shows the comments above its reports.
func Write(w io.Writer, comments []string, sides ...Side) error {
	b := &builder{locations: map[string]*profile.Location{}, Profile: profile.Profile{
		SampleType: []*profile.ValueType{{Type: "wall", Unit: "nanoseconds"}},
		PeriodType: &profile.ValueType{Type: "wall", Unit: "nanoseconds"}, Period: 1,
		// With this, pprof looks for no program to take names from.
		Mapping: []*profile.Mapping{{ID: 1, File: "[typical step]", HasFunctions: true}},
	}}
	for _, c := range comments {
		b.Comments = append(b.Comments, plain.Line(c))
	}
	for _, s := range sides {
		b.side(s)
	}
	return b.Write(w)
}

type builder struct {
	profile.Profile
	locations map[string]*profile.Location
}

// A part is an op's time in one row, and in one kernel if that is named.
type part struct {
	op, kernel string
	scoped     bool // op is a node's name, whose slashes part its scopes
}

func (b *builder) side(s Side) {
	run := detail.Of(s.Analysis)
	totals, steps := exposed(run), time.Duration(max(len(run.Explaining), 1))
	for _, row := range slices.Sorted(maps.Keys(s.Step.Details)) {
		bucket, _, _ := strings.Cut(row, ".")
		// Rounding running totals keeps the parts' sum to the row's own figure.
		var total, given time.Duration
		for _, p := range slices.SortedFunc(maps.Keys(totals[row]), part.compare) {
			total += totals[row][p]
			share := min((total+steps/2)/steps, s.Step.Details[row]) - given
			given += share
			b.add(s, share, p, slices.Concat([]string{bucket, row}, s.frames(p)))
		}
		// The rest is no op's: idle time, say, or a phase that is timed untraced.
		b.add(s, s.Step.Details[row]-given, part{}, []string{bucket, row})
	}
	b.add(s, s.Step.Unresolved, part{}, []string{unresolved})
}

func (p part) compare(q part) int {
	if p.op == q.op && p.kernel == q.kernel && p.scoped != q.scoped {
		return map[bool]int{true: 1, false: -1}[p.scoped]
	}
	return cmp.Or(strings.Compare(p.op, q.op), strings.Compare(p.kernel, q.kernel))
}

// exposed totals the ops' time in the steps behind the typical one, by row.
func exposed(run *detail.Run) map[string]map[part]time.Duration {
	bySheet := map[*detail.Sheet][]detail.Step{}
	for _, s := range run.Explaining {
		bySheet[s.Sheet] = append(bySheet[s.Sheet], s)
	}
	totals := map[string]map[part]time.Duration{}
	for sheet, steps := range bySheet {
		slices.SortFunc(steps, func(a, b detail.Step) int { return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.End, b.End)) })
		for _, piece := range sheet.PiecesOf(steps) {
			l := &sheet.Labels[piece.Label]
			p := part{op: cmp.Or(l.Op, l.Name), scoped: l.Op != ""}
			if p.op == "" {
				continue
			}
			if piece.Bucket == model.Compute && run.GPU != model.NoGPU {
				p.kernel = l.Name
			}
			if totals[piece.Detail] == nil {
				totals[piece.Detail] = map[part]time.Duration{}
			}
			totals[piece.Detail][p] += time.Duration(piece.End - piece.Start)
		}
	}
	return totals
}

// frames names an op's scopes and then the op. pprof adds up all frames of one
// name, so each has its whole path, and none has the name of a row.
func (s Side) frames(p part) (frames []string) {
	if pool, ok := s.Pools[p.op]; ok {
		p = part{op: pool}
	}
	for i, c := range p.op {
		if !p.scoped || len(frames) == maxScopes || c == ' ' { // after a space comes a description
			break
		}
		if c == '/' && i > 0 && i < len(p.op)-1 {
			frames = append(frames, p.op[:i+1])
		}
	}
	_, isBucket := s.Step.Buckets[p.op]
	if _, isDetail := s.Step.Details[p.op]; isBucket || isDetail || p.op == unresolved || strings.HasSuffix(p.op, "/") {
		p.op += " (op)"
	}
	return append(frames, p.op)
}

// add adds a sample, given its frames from the root down.
func (b *builder) add(s Side, d time.Duration, p part, frames []string) {
	if d == 0 {
		return
	}
	sample := &profile.Sample{Value: []int64{int64(d)}, Label: map[string][]string{}}
	if s.Base {
		sample.Value[0], sample.Label["pprof::base"] = -int64(d), []string{"true"}
	}
	if p.kernel != "" {
		sample.Label["kernel"] = []string{plain.Line(p.kernel)}
	}
	if _, ok := s.Pools[p.op]; ok {
		sample.Label["op"] = []string{plain.Line(p.op)}
	}
	for _, frame := range slices.Backward(frames) {
		sample.Location = append(sample.Location, b.location(frame))
	}
	b.Sample = append(b.Sample, sample)
}

func (b *builder) location(name string) *profile.Location {
	l := b.locations[name]
	if l == nil {
		// With no SystemName, pprof takes the name as final. Otherwise it would
		// demangle it, and strip whatever is in brackets.
		f := &profile.Function{ID: uint64(len(b.Function) + 1), Name: plain.Line(name)}
		l = &profile.Location{ID: f.ID, Mapping: b.Mapping[0], Line: []profile.Line{{Function: f}}}
		b.Function, b.Location, b.locations[name] = append(b.Function, f), append(b.Location, l), l
	}
	return l
}

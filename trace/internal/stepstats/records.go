package stepstats

import (
	"cmp"
	"strings"

	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/internal/pages"
)

// records holds the rows of a file while it is read, and until it is known which are needed.
// Each is stored in the form of a span, because those pack small and sort fast. Its Label is
// an index into contents, and its Lane is the row's thread.
type records struct {
	contents []*content
	spans    model.SpanBuffer
}

// addContent returns the index that stands for c in calls of add.
func (s *records) addContent(c *content) model.LabelID {
	s.contents = append(s.contents, c)
	return model.LabelID(len(s.contents) - 1)
}

func (s *records) add(content model.LabelID, thread uint32, start, end model.Time) {
	s.spans.Add(model.Span{Start: start, End: end, Kind: model.HostOp, Label: content, Lane: model.LaneID(thread)})
}

func (s *records) row(stored *model.Span) row {
	return row{content: s.contents[stored.Label], start: stored.Start, end: stored.End, thread: uint32(stored.Lane)}
}

// rows returns the full form of stored rows, and gives up their memory.
func (s *records) rows(stored []model.Span) []*row {
	all, pointers := make([]row, len(stored)), make([]*row, len(stored))
	for i := range stored {
		all[i], pointers[i] = s.row(&stored[i]), &all[i]
	}
	pages.Release(stored)
	return pointers
}

// partition drops the rows that cannot be used. It splits the rest, in order of time,
// into the executor's ops, the host's scopes and the GPU tracer's rows. The last stay in
// their stored form, since half of them are duplicates.
func (s *records) partition(losses model.Losses) (ops, scopes []*row, tracer []model.Span) {
	var ofOps, ofScopes, ofTracer model.SpanBuffer
	for stored := range s.spans.All {
		switch c := s.contents[stored.Label]; {
		case !losses.AdmitNonNegative(stored.Start, stored.End):
		case c.lane.role == unknownLane:
			losses[lossUnknownLane]++
		case c.lane.role == executor:
			ofOps.Add(*stored)
		case c.lane.role == hostScopes:
			ofScopes.Add(*stored)
		case c.node == sourceNode: // No GPU runs this node, so the lane has the wrong name.
			losses[lossMisnamedLane]++
		default:
			ofTracer.Add(*stored)
		}
	}
	s.spans.Clear()
	sorted := func(part *model.SpanBuffer) []model.Span {
		return part.Sorted(func(a, b model.Span) int { return compareContents(s.contents[a.Label], s.contents[b.Label]) })
	}
	// The executor and the GPU tracer may have different clocks, so each is judged alone.
	ops, scopes = s.rows(s.dropImplausible(sorted(&ofOps), losses)), s.rows(sorted(&ofScopes))
	tracer = s.dropImplausible(sorted(&ofTracer), losses)
	for _, r := range scopes {
		r.kind = model.Scope
	}
	return ops, scopes, tracer
}

// dropImplausible drops the rows whose times cannot be true. The rows are in order, and
// on one clock.
func (s *records) dropImplausible(stored []model.Span, losses model.Losses) []model.Span {
	// Tracing begins before anything is launched. So even on a clock that counts from
	// the trace's start, only the lane of the tracer's own overhead can have a row at
	// zero.
	return losses.DropImplausible(stored, func(r model.Span) bool {
		role := s.contents[r.Label].lane.role
		return role.fromGPUTracer() && role != unnumberedStream
	})
}

// compareRows orders rows by start, the longer first, and then by content.
func compareRows(a, b *row) int {
	if a.start != b.start {
		return cmp.Compare(a.start, b.start)
	}
	return cmp.Or(cmp.Compare(b.end, a.end), compareContents(a.content, b.content))
}

func compareContents(a, b *content) int {
	if a.node != b.node {
		return strings.Compare(a.node, b.node)
	}
	if order := cmp.Or(strings.Compare(a.op, b.op), strings.Compare(a.lane.name, b.lane.name)); order != 0 {
		return order
	}
	return cmp.Or(strings.Compare(a.detail, b.detail), cmp.Compare(a.scheduled, b.scheduled))
}

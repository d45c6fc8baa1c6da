// Package htmltimeline packs a run's steps for a web page, into as many bytes as it is
// given: the ledger of each, and the spans of as many as fit. Whatever is merged or left
// out is counted. The page's packed.js reads what track.go and ledgers.go write.
package htmltimeline

import (
	"github.com/tracegap/tracegap/internal/drilldown"
	"github.com/tracegap/tracegap/internal/model"
)

// Limits bounds the size of a Set.
type Limits struct {
	Bytes int // about how many bytes its JSON may take
	Lanes int
	// Name makes a name from a trace fit to be shown.
	Name func(string) string
}

// A Timeline is one step, ready to be drawn. Times count from its start.
type Timeline struct {
	Step   drilldown.Step `json:"-"`
	Length model.Time     `json:"length"`
	Strip  Track          `json:"strip"` // the ledger
	Lanes  []Lane         `json:"lanes"` // devices first, then the busiest

	// Resolution is the length under which neighbours were merged, or 0 if none were.
	Resolution model.Time `json:"-"`
	// Spans counts those that lie in the step. Some of them may be Merged with their
	// neighbours, nested TooDeep to be shown, or OffLane in one of the LanesLeftOut.
	Spans, Merged, TooDeep, OffLane, LanesLeftOut int `json:"-"`
}

// A Lane holds the spans of a thread or stream, on tracks that each have no overlap.
type Lane struct {
	Name   string  `json:"name"`
	Device bool    `json:"device"`
	Scopes []Track `json:"scopes"` // of spans that only enclose others
	Work   []Track `json:"work"`
}

// A Class holds the names and the row that many blocks share.
type Class struct {
	Row   string `json:"row"` // of the ledger; empty for a span that takes no time
	Name  string `json:"name,omitempty"`
	Op    string `json:"op,omitempty"`
	Type  string `json:"type,omitempty"`
	Bytes int64  `json:"bytes,omitempty"`
	// Faint is set for a span that mostly lies behind other work, or waits for it.
	Faint bool `json:"faint,omitempty"`

	Label model.Label `json:"-"`
}

// These are the most tracks in a lane, for spans that only enclose others and for the
// rest. They are kept apart so that deep call stacks cannot crowd out the work.
const (
	scopeTracks = 8
	workTracks  = 12
)

// pack lays out one of run's steps. It makes one pass over the spans and one
// over the ledger, and holds only a few times what it returns.
func (set *Set) pack(run *drilldown.Run, step drilldown.Step, limits Limits) *Timeline {
	t := &Timeline{Step: step, Length: step.End - step.Start, Lanes: []Lane{}}
	p := newPacker(step, limits)
	strip := p.newTrack()
	for piece := range step.Timeline.Pieces(step.Start, step.End) {
		p.extend(strip, piece.Start, piece.End, class{label: piece.Label, row: p.row(drilldown.RowName(piece.Row))})
	}

	var classOf [model.NumKinds]class
	for kind := range model.NumKinds {
		name := ""
		if kind < model.Scope {
			name = drilldown.RowName(run.RowOfKind[kind])
		}
		classOf[kind] = class{row: p.row(name), faint: kind == model.Call || kind == model.Sync || kind >= model.Scope}
	}
	spans := spansOf(step)
	shown := t.chooseLanes(spans, limits.Lanes)
	stacks := make([]*stack, len(step.Timeline.Lanes))
	for _, id := range shown {
		stacks[id] = new(stack)
	}
	for s := range spans {
		t.Spans++
		if stacks[s.Lane] == nil {
			t.OffLane++
		} else if on := stacks[s.Lane].place(p, s); on == nil {
			t.TooDeep++
		} else {
			c := classOf[s.Kind]
			c.label = s.Label
			p.add(on, s.Start, s.End, c)
		}
	}

	p.fit()
	t.Strip = p.export(set, t, strip)[0]
	t.Merged = 0 // The pieces of the ledger are not spans.
	for _, id := range shown {
		from := step.Timeline.Lanes[id]
		t.Lanes = append(t.Lanes, Lane{
			Name: limits.Name(laneName(from)), Device: from.Device != model.Host,
			Scopes: p.export(set, t, stacks[id].scopes...), Work: p.export(set, t, stacks[id].work...),
		})
	}
	return t
}

// A stack is the tracks of one lane.
type stack struct{ scopes, work []*track }

// place returns the first track that is free for s, or nil.
func (st *stack) place(p *packer, s model.Span) *track {
	tracks, most := &st.work, workTracks
	if s.Kind >= model.Scope {
		tracks, most = &st.scopes, scopeTracks
	}
	for _, t := range *tracks {
		if t.free <= max(s.Start, p.step.Start) {
			return t
		}
	}
	if len(*tracks) == most {
		return nil
	}
	*tracks = append(*tracks, p.newTrack())
	return (*tracks)[len(*tracks)-1]
}

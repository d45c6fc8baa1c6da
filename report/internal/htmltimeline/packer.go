package htmltimeline

import (
	"slices"

	"github.com/tracegap/tracegap/internal/drilldown"
	"github.com/tracegap/tracegap/internal/model"
)

// About what a block and a class take as JSON, less the class's names.
const (
	blockBytes = 14
	classBytes = 56
)

// A class is a Class before it is named. It holds no pointers, as blocks are many.
type class struct {
	label model.LabelID
	row   uint8 // index into packer.rows
	faint bool
}

// A block is one span or piece or, if merged, those of one row among several
// neighbours. It then reaches from the first of the neighbours to the last.
type block struct {
	start, end, busy model.Time
	before, after    model.Time // how far a span reaches beyond the step
	count            int
	class
	merged bool
}

type track struct {
	blocks []block
	free   model.Time // the end of the last span, on the timeline's clock
}

// A packer gathers blocks, and merges the shortest whenever there are too many.
type packer struct {
	step       drilldown.Step
	limits     Limits
	tracks     []*track
	blocks     int // on all tracks
	due        int // the number of blocks at which to merge next
	resolution model.Time

	rows []string
}

func newPacker(step drilldown.Step, limits Limits) *packer {
	return &packer{step: step, limits: limits, due: 2 * limits.Bytes / blockBytes}
}

func (p *packer) newTrack() *track {
	p.tracks = append(p.tracks, new(track))
	return p.tracks[len(p.tracks)-1]
}

func (p *packer) row(name string) uint8 {
	i := slices.Index(p.rows, name)
	if i < 0 {
		i, p.rows = len(p.rows), append(p.rows, name)
	}
	return uint8(i)
}

// extend is add, but joins what carries straight on from the last block.
func (p *packer) extend(t *track, start, end model.Time, c class) {
	if n := len(t.blocks); n > 0 && t.blocks[n-1].class == c && !t.blocks[n-1].merged {
		t.blocks[n-1].end += end - start
		t.blocks[n-1].busy += end - start
		return
	}
	p.add(t, start, end, c)
}

// add cuts a span to the step, and remembers what that takes off it.
func (p *packer) add(t *track, start, end model.Time, c class) {
	from, to := max(start, p.step.Start), min(end, p.step.End)
	t.blocks = append(t.blocks, block{
		start: from - p.step.Start, end: to - p.step.Start, busy: to - from, before: from - start, after: end - to, count: 1, class: c,
	})
	t.free = to
	if p.blocks++; p.blocks > p.due {
		p.mergeUntil(func() bool { return p.blocks*blockBytes <= p.limits.Bytes })
		p.due = max(p.due, 2*p.blocks)
	}
}

// fit merges until the blocks and their names take no more than the room.
func (p *packer) fit() {
	fits := func() bool {
		size, seen := p.blocks*blockBytes, map[class]bool{}
		for _, t := range p.tracks {
			for i := 0; i < len(t.blocks) && size <= p.limits.Bytes; i++ {
				if c := t.blocks[i].class; !seen[c] {
					named := p.describe(c)
					seen[c], size = true, size+classBytes+len(named.Name)+len(named.Op)+len(named.Type)
				}
			}
		}
		return size <= p.limits.Bytes
	}
	if p.resolution > 0 || !fits() {
		p.mergeUntil(fits)
	}
}

// mergeUntil doubles the resolution until done, or until the whole step is one cell.
func (p *packer) mergeUntil(done func() bool) {
	for p.resolution = max(p.resolution, 1); ; p.resolution *= 2 {
		p.blocks = 0
		for _, t := range p.tracks {
			t.merge(p.resolution)
			p.blocks += len(t.blocks)
		}
		if done() || p.resolution > p.step.End-p.step.Start {
			return
		}
	}
}

// merge joins the blocks shorter than resolution that start in one cell of a grid.
// The resolution only ever doubles, so blocks merged before stay in one cell.
func (t *track) merge(resolution model.Time) {
	short := func(b *block) bool { return b.merged || b.end-b.start < resolution }
	kept, rest := t.blocks[:0], t.blocks
	for len(rest) > 0 {
		n := 1
		for n < len(rest) && short(&rest[0]) && short(&rest[n]) && rest[n].start/resolution == rest[0].start/resolution {
			n++
		}
		if n == 1 {
			kept = append(kept, rest[0])
		} else {
			kept = appendMerged(kept, rest[:n])
		}
		rest = rest[n:]
	}
	t.blocks = kept
}

// appendMerged adds a block for each row among the neighbours, which may lie
// further on in the array of kept.
func appendMerged(kept, neighbours []block) []block {
	first, start, end := len(kept), neighbours[0].start, neighbours[len(neighbours)-1].end
	for _, b := range neighbours {
		i := slices.IndexFunc(kept[first:], func(m block) bool { return m.row == b.row && m.faint == b.faint })
		if i < 0 {
			b.start, b.end, b.before, b.after, b.merged = start, end, 0, 0, true
			kept = append(kept, b)
			continue
		}
		m := &kept[first+i]
		if m.count, m.busy = m.count+b.count, m.busy+b.busy; m.label != b.label {
			m.label = 0
		}
	}
	return kept
}

func (p *packer) describe(c class) Class {
	l := p.step.Timeline.Labels[c.label]
	named := Class{Row: p.rows[c.row], Name: p.limits.Name(l.Name), Type: p.limits.Name(l.Type), Bytes: l.Bytes, Faint: c.faint, Label: l}
	if l.Op != l.Name {
		named.Op = p.limits.Name(l.Op)
	}
	return named
}

// export writes out tracks. It adds their classes to the set, and what was merged to the timeline.
func (p *packer) export(set *Set, into *Timeline, tracks ...*track) []Track {
	out, indexes := make([]Track, len(tracks)), map[class]int{}
	for n, t := range tracks {
		out[n] = make(Track, len(t.blocks))
		for i, b := range t.blocks {
			index, ok := indexes[b.class]
			if !ok {
				index = set.indexOf(p.describe(b.class))
				indexes[b.class] = index
			}
			out[n][i] = Block{Start: b.start, Length: b.end - b.start, Class: index, Before: b.before, After: b.after}
			if b.merged {
				out[n][i].Count, out[n][i].Busy = b.count, b.busy
				into.Merged, into.Resolution = into.Merged+b.count, p.resolution
			}
		}
	}
	return out
}

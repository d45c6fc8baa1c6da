package steps

import (
	"cmp"
	"hash/fnv"
	"iter"
	"slices"

	"github.com/tracegap/tracegap/internal/lists"
	"github.com/tracegap/tracegap/internal/model"
)

// This file tells steps apart by what they compute. A step that does all that the
// others do and something more, such as logging or tuning, is of their kind. So its
// time stays in their mean and their tail.

// Two steps are of different kinds if each has at least minOwnShare of its work to
// itself, and one has over minLargerOwnShare. A language model's attention changes
// its shapes with each token, and stays below the second.
const (
	minOwnShare       = 0.25
	minLargerOwnShare = 0.5
)

// A work gives each part of a step's work its share of the whole. The parts are the
// shapes of its convolutions and products, by count. If the trace has no shapes, they
// are its kernels or the ops on a CPU, by time.
type work map[string]float64

// byWork groups steps by their work, in the order of the groups' first steps. It returns nil if all are the same.
func byWork(steps []*Step) []*Kind {
	type group struct {
		first *Step
		size  int
		kind  *Kind
	}
	var groups []*group
	groupOf, byDigest := make([]*group, len(steps)), map[uint64]*group{}
	for i, digest := range digestsOfWork(steps) {
		if byDigest[digest] == nil {
			byDigest[digest] = &group{first: steps[i]}
			groups = append(groups, byDigest[digest])
		}
		groupOf[i] = byDigest[digest]
		groupOf[i].size++
	}
	if len(groups) == 1 {
		return nil
	}

	// The commonest steps found the kinds, and the others join them where they can.
	slices.SortStableFunc(groups, func(a, b *group) int { return cmp.Compare(b.size, a.size) })
	index, kindsWith := newWorkIndex(), map[string]int{}
	var founded, kinds []*Kind
	for _, g := range groups {
		own := workOf(g.first)
		if i, found := index.find(own, false); found || len(own) == 0 && len(founded) > 0 {
			g.kind = founded[i]
			continue
		}
		g.kind = &Kind{work: own, partial: slices.ContainsFunc(g.first.Spans(), isLost)}
		founded = append(founded, g.kind)
		index.add(own)
		for part := range own {
			kindsWith[part]++
		}
	}
	for i, s := range steps {
		k := groupOf[i].kind
		if k.Steps = append(k.Steps, s); len(k.Steps) == 1 {
			k.Name, kinds = nameOfWork(k.work, kindsWith), append(kinds, k)
		}
	}
	return kinds
}

func isLost(s model.Span) bool { return s.Kind == model.LostWork }

// parts yields each span that says what a step computes.
func (s *Step) parts() iter.Seq[*model.Span] {
	return func(yield func(*model.Span) bool) {
		t, kinds, byShape := s.Timeline, model.KernelKinds, s.Timeline.hasShapes()
		if byShape {
			kinds = model.AllKinds
		} else if t.GPU == model.NoGPU {
			kinds |= 1 << model.HostOp
		}
		for span := range s.workOfKinds(kinds) {
			if (!byShape || t.Labels[span.Label].Inputs != "") && !yield(span) {
				return
			}
		}
	}
}

func (t *Timeline) hasShapes() bool { return cmp.Or(t.Whole, t).shapesRecorded }

func partName(l *model.Label) string {
	if l.Inputs != "" {
		return l.Inputs
	}
	return cmp.Or(l.Name, l.Op)
}

func workOf(s *Step) work {
	amounts, total := map[model.LabelID]model.Time{}, model.Time(0)
	for span := range s.parts() {
		amount := model.Time(1)
		if !s.Timeline.hasShapes() {
			amount += span.End - span.Start
		}
		amounts[span.Label], total = amounts[span.Label]+amount, total+amount
	}
	// Whole numbers add up the same in any order, which fractions would not.
	byName := map[string]model.Time{}
	for label, amount := range amounts {
		byName[partName(&s.Timeline.Labels[label])] += amount
	}
	w := work{}
	for name, amount := range byName {
		w[name] = float64(amount) / float64(total)
	}
	return w
}

// digestsOfWork returns the digest of each step's parts. It passes over all their spans, so it uses several cores.
func digestsOfWork(steps []*Step) []uint64 {
	return slices.Concat(lists.InParts(steps, 1, func(part []*Step) []uint64 { return lists.Map(part, new(partFinder).digest) })...)
}

// A partFinder hashes the parts of one step after another. It keeps what it has worked
// out about the labels of the last step's timeline.
type partFinder struct {
	timeline *Timeline
	hashes   []uint64 // of each label's part, or 0 if that is not yet known
	lastSeen []*Step  // the last step that had each label
}

// digest returns a hash of the set of a step's parts.
func (f *partFinder) digest(s *Step) (sum uint64) {
	if t := cmp.Or(s.Timeline.Whole, s.Timeline); t != f.timeline {
		*f = partFinder{t, make([]uint64, len(t.Labels)), make([]*Step, len(t.Labels))}
	}
	for span := range s.parts() {
		id := span.Label
		if f.lastSeen[id] == s {
			continue
		}
		if f.hashes[id] == 0 {
			hash := fnv.New64a()
			_, _ = hash.Write([]byte(partName(&f.timeline.Labels[id])))
			f.hashes[id] = mix(hash.Sum64())
		}
		sum, f.lastSeen[id] = sum+f.hashes[id], s
	}
	return sum
}

// maxKindsOfPart bounds the cost of a look-up. A part that more kinds share tells none of them apart.
const maxKindsOfPart = 8

// A workIndex finds the kind that a step's work is of, in a time that does not grow with the number of kinds.
type workIndex struct {
	works  []work
	byPart map[string][]int
}

func newWorkIndex() *workIndex { return &workIndex{byPart: map[string][]int{}} }

func (x *workIndex) add(w work) {
	for part := range w {
		if len(x.byPart[part]) < maxKindsOfPart {
			x.byPart[part] = append(x.byPart[part], len(x.works))
		}
	}
	x.works = append(x.works, w)
}

// find returns the index of the work that is most like w, if any is of the same kind.
// If partial is set, some of the work may be missing, so any part in common will do.
func (x *workIndex) find(w work, partial bool) (best int, found bool) {
	parts := make([]string, 0, len(w))
	var candidates []int
	for part := range w {
		parts, candidates = append(parts, part), append(candidates, x.byPart[part]...)
	}
	slices.Sort(parts)
	slices.Sort(candidates)
	var mostShared float64
	for _, i := range slices.Compact(candidates) {
		var ofOwn, ofOther float64 // the share of each one's work that both do
		for _, part := range parts {
			if share, both := x.works[i][part]; both {
				ofOwn, ofOther = ofOwn+w[part], ofOther+share
			}
		}
		differ := 1-max(ofOwn, ofOther) >= minOwnShare && 1-min(ofOwn, ofOther) > minLargerOwnShare
		if (partial || !differ) && ofOwn+ofOther > mostShared {
			best, found, mostShared = i, true, ofOwn+ofOther
		}
	}
	return best, found
}

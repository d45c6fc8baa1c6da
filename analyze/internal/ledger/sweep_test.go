package ledger

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tracegap/tracegap/analyze/internal/steps"
	"github.com/tracegap/tracegap/internal/model"
)

// crowdedTimeline returns enough spans for several cores, each with a label of its own. Hundreds
// are open at once in some stretches, and none in others.
func crowdedTimeline(random *rand.Rand) *steps.Timeline {
	t := &model.Timeline{Coverage: model.Coverage{GPU: model.GPUSeen}, Lanes: []model.Lane{{}}}
	kinds := []model.Kind{model.Kernel, model.CopyH2D, model.LaunchCall, model.Dispatch, model.HostOp, model.Sync, model.Scope}
	var now model.Time
	var link model.LinkID
	for i := range 3 * model.MinSpansPerWorker {
		stretch := i / 500
		now += model.Time(random.IntN(2 + stretch%3*4))
		s := model.Span{Start: now, Label: model.LabelID(i + 1), Kind: kinds[stretch%4+random.IntN(len(kinds)-stretch%4)]}
		s.End = now + model.Time(random.IntN([...]int{3, 12, 12, 300, 40}[stretch%5]))
		if random.IntN(1000) == 0 {
			s.End += 3000
		}
		if s.Kind == model.LaunchCall {
			link++
			s.Link = link
		} else if s.Kind.OnDevice() {
			s.Link = max(0, link-model.LinkID(random.IntN(100)))
		}
		t.Spans = append(t.Spans, s)
	}
	return &steps.Timeline{Timeline: t, Issuers: model.FindIssuers(t.Spans)}
}

// An owner is what an instant's time goes to.
type owner struct {
	row   Row
	label model.LabelID
}

// paint gives each instant its owner, by painting the winners over the losers.
func paint(t *steps.Timeline, end model.Time) []owner {
	instants := slices.Repeat([]owner{{row: IdleUnknown}}, int(end))
	var latencies []model.Span
	for _, s := range t.Spans {
		if launch := t.Issuers[s.Link]; launch != nil && s.Kind.OnDevice() {
			latencies = append(latencies, model.Span{Start: launch.End, End: s.Start, Label: s.Label})
		}
	}
	over := func(s model.Span, r Row) {
		for i := s.Start; i < min(s.End, end); i++ {
			if r <= instants[i].row {
				instants[i] = owner{r, s.Label}
			}
		}
	}
	slices.SortStableFunc(latencies, func(a, b model.Span) int { return int(a.Start - b.Start) })
	for _, s := range slices.Backward(latencies) {
		over(s, LaunchLatency)
	}
	for _, s := range t.Spans {
		if s.Kind < model.Scope {
			over(s, rowOfKind[s.Kind])
		}
	}
	return instants
}

func TestSweepGivesEachInstantToItsOwner(t *testing.T) {
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(1, seed))
		timeline := crowdedTimeline(random)
		end := timeline.Spans[len(timeline.Spans)-1].End
		var windows []steps.Window
		for now := model.Time(0); now < end; now += model.Time(random.IntN(2) * random.IntN(5000)) {
			windows = append(windows, steps.Window{Start: now, End: min(end, now+model.Time(random.IntN(1000)))})
			now = windows[len(windows)-1].End
		}
		got := make([][]owner, len(windows))
		sweep(candidatesOf(timeline), windows, sight{}, func(i int, r Row, label model.LabelID, length model.Time) {
			got[i] = append(got[i], slices.Repeat([]owner{{r, label}}, int(length))...)
		})
		want := paint(timeline, end)
		for i, w := range windows {
			if !slices.Equal(got[i], want[w.Start:w.End]) {
				t.Fatalf("seed %d, window %v:\ngot  %v\nwant %v", seed, w, got[i], want[w.Start:w.End])
			}
		}
	}
}

func TestEveryWaitHasRoom(t *testing.T) {
	timeline := &model.Timeline{Lanes: []model.Lane{{}}, Labels: []model.Label{{}}}
	var want []candidate
	for i := range model.Time(2 * model.MinSpansPerWorker) {
		// Each copy's call blocks, and then returns a little before the copy starts.
		at, link := 10*i, model.LinkID(i+1)
		timeline.Spans = append(timeline.Spans,
			model.Span{Start: at, End: at + 4, Kind: model.CopyCall, Link: link}, model.Span{Start: at + 6, End: at + 9, Kind: model.CopyD2H, Link: link})
		want = append(want, candidate{start: at + 4, end: at + 6, place: place{row: LaunchLatency}}, candidate{start: at, end: at + 4, place: place{row: blockedCopy}})
	}
	got, longest := waitsOfWork(&steps.Timeline{Timeline: timeline, Issuers: model.FindIssuers(timeline.Spans), Neighbours: new(steps.Neighbours)})
	if !slices.Equal(got, want) || longest != 4 {
		t.Errorf("got %d waits, which are not the %d wanted, or the longest span is %d", len(got), len(want), longest)
	}
}

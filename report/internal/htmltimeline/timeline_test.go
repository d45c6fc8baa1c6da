package htmltimeline_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tracegap/tracegap/analyze"
	"github.com/tracegap/tracegap/internal/drilldown"
	"github.com/tracegap/tracegap/internal/model"
	tt "github.com/tracegap/tracegap/internal/tracetest"
	"github.com/tracegap/tracegap/report/internal/htmltimeline"
)

// packed is the only step of a set.
type packed struct {
	*htmltimeline.Timeline
	Classes []htmltimeline.Class
}

func limits(bytes, lanes int) htmltimeline.Limits {
	return htmltimeline.Limits{Bytes: bytes, Lanes: lanes, Name: func(s string) string { return s }}
}

func pack(t *testing.T, bytes, lanes int, spans ...tt.Span) (packed, *analyze.Analysis) {
	a := tt.Analyze(t, tt.Trace(tt.GPU, spans...), analyze.Options{Whole: true})
	run := drilldown.RunOf(a)
	set := htmltimeline.Pack(run, run.Explaining, limits(bytes, lanes))
	return packed{set.Timelines[0], set.Classes}, a
}

// describe writes each block as "row name start+length", in microseconds.
func describe(tl packed, tracks ...htmltimeline.Track) (out [][]string) {
	for _, track := range tracks {
		var blocks []string
		for _, b := range track {
			c := tl.Classes[b.Class]
			blocks = append(blocks, fmt.Sprintf("%s %s %d+%d", c.Row, c.Name, b.Start/1000, b.Length/1000))
		}
		out = append(out, blocks)
	}
	return out
}

func TestSmallStepIsExact(t *testing.T) {
	tl, _ := pack(t, 1<<20, 8,
		tt.S(model.Scope, 0, 100).Named("step"),
		tt.S(model.Dispatch, 0, 20).Named("op"), tt.S(model.LaunchCall, 5, 10).Named("launch"),
		tt.S(model.Kernel, 30, 80).Named("k"), tt.S(model.CopyH2D, 70, 90).Named("copy"))
	tt.Equal(t, "strip", describe(tl, tl.Strip), [][]string{{
		"launch.dispatch op 0+5", "launch.call launch 5+5", "launch.dispatch op 10+10", "idle.unknown  20+10",
		"compute.kernel k 30+50", "memcpy.h2d copy 80+10", "idle.unknown  90+10",
	}})
	gpu, host := tl.Lanes[0], tl.Lanes[1]
	tt.Equal(t, "GPU", describe(tl, gpu.Work...), [][]string{{"compute.kernel k 30+50"}, {"memcpy.h2d copy 70+20"}})
	tt.Equal(t, "host", describe(tl, slices.Concat(host.Scopes, host.Work)...),
		[][]string{{" step 0+100"}, {"launch.dispatch op 0+20"}, {"launch.call launch 5+5"}})
	tt.Equal(t, "lost", []int{int(tl.Resolution), tl.Merged, tl.TooDeep, tl.OffLane}, []int{0, 0, 0, 0})
}

func TestWhatIsLeftOutIsCounted(t *testing.T) {
	var spans []tt.Span
	for i := range 30 { // a call stack, with the work at the bottom of it
		spans = append(spans, tt.S(model.Scope, float64(i), float64(200-i)))
	}
	spans = append(spans, tt.S(model.HostOp, 50, 60).Named("work"))
	for gpu := range 10 {
		spans = append(spans, tt.S(model.Kernel, 0, float64(gpu+1)).On(gpu))
	}
	tl, _ := pack(t, 1<<20, 4, spans...)
	var names []string
	for _, lane := range tl.Lanes {
		names = append(names, lane.Name)
	}
	tt.Equal(t, "lanes", names, []string{"GPU 9 · gpu 9", "GPU 8 · gpu 8", "GPU 7 · gpu 7", "host"})
	tt.Equal(t, "work", describe(tl, tl.Lanes[3].Work...), [][]string{{"host.ops work 50+10"}})
	tt.Equal(t, "counts", []int{tl.Spans, tl.LanesLeftOut, tl.OffLane, tl.TooDeep}, []int{41, 7, 7, 30 - 8})
}

// However little room there is, no span and no nanosecond may go missing or change its row.
func TestMergingKeepsTimeAndCounts(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	kinds := map[model.Kind]string{model.Kernel: "compute.kernel", model.CopyH2D: "memcpy.h2d", model.HostOp: "host.ops", model.InputWait: "idle.input"}
	var spans []tt.Span
	want, now := map[string]int64{}, 0.0
	for i := range 20_000 {
		kind, length := []model.Kind{model.Kernel, model.CopyH2D, model.HostOp, model.InputWait}[random.IntN(4)], float64(random.IntN(20))
		name := fmt.Sprint("op", i%3000)
		if i == 7777 {
			length, name = 100_000, "long"
		}
		spans = append(spans, tt.S(kind, now, now+length).Named(name))
		want[kinds[kind]] += int64(length) * 1000
		now += length + float64(random.IntN(3))
	}

	for _, room := range []int{1, 5_000, 50_000, 500_000, 5_000_000} {
		tl, a := pack(t, room, 8, spans...)
		total := func(tracks ...htmltimeline.Track) (times map[string]int64, count int) {
			times = map[string]int64{}
			for _, track := range tracks {
				for i, b := range track {
					n, busy := 1, b.Length
					if b.Count > 0 {
						n, busy = b.Count, b.Busy
					}
					times[tl.Classes[b.Class].Row] += int64(busy)
					count += n
					if last := track[max(i-1, 0)]; busy > b.Length || b.Start != last.Start && b.Start < last.Start+last.Length {
						t.Fatalf("room %d: block %v is overfull, or overlaps %v", room, b, last)
					}
				}
			}
			return times, count
		}
		got, count := total(slices.Concat(tl.Lanes[0].Work, tl.Lanes[1].Work)...)
		tt.Equal(t, fmt.Sprint("time in lanes, room ", room), got, want)
		tt.Equal(t, "spans", count+tl.TooDeep, len(spans))
		strip, _ := total(tl.Strip)
		for row, d := range a.Step.Details {
			tt.Equal(t, fmt.Sprint(row, " in the strip, room ", room), strip[row], int64(d))
		}

		data, _ := json.Marshal(tl)
		named := slices.ContainsFunc(tl.Classes, func(c htmltimeline.Class) bool { return c.Name == "long" })
		if room > 1 && (len(data) > room*5/4 || !named) || (tl.Merged == 0) != (room == 5_000_000) {
			t.Errorf("room %d: %d bytes, %d spans merged, the long span named: %v", room, len(data), tl.Merged, named)
		}
	}
}

func TestStepsArePackedInOrderUntilTheRoomIsFull(t *testing.T) {
	run := drilldown.RunOf(tt.Analyze(t, tt.Work{model.Kernel: 900, model.InputWait: 100}.Trace(tt.GPU, 200), analyze.Options{}))
	wanted := slices.Clone(run.Steps)
	slices.Reverse(wanted)
	tt.Equal(t, "steps with room for all", len(htmltimeline.Pack(run, wanted, limits(1<<20, 8)).Timelines), 200)

	const room = 20_000
	set := htmltimeline.Pack(run, wanted, limits(room, 8))
	data, _ := json.Marshal(set)
	if n := len(set.Timelines); n < 10 || n == 200 || len(data) > room {
		t.Errorf("%d steps take %d bytes of %d", n, len(data), room)
	}
	for i, tl := range set.Timelines {
		tt.Equal(t, "start", tl.Step.Start, wanted[i].Start)
	}
}

func TestLedgersThatDoNotFitKeepTheSlowestOfEachGroup(t *testing.T) {
	var steps []htmltimeline.StepLedger
	for i := range 1000 {
		length := model.Time(1001 + i%4)
		steps = append(steps, htmltimeline.StepLedger{Index: i, Rows: []drilldown.RowTime{{Row: "compute.kernel", Time: length}}})
	}
	all := htmltimeline.PackLedgers(steps, 1<<20, 0)
	tt.Equal(t, "with room for all", []int{len(all.Kept), all.Group}, []int{1000, 1})

	some := htmltimeline.PackLedgers(steps, all.Size()/4+all.Size()/50, 0)
	tt.Equal(t, "the group", some.Group, 4)
	tt.Equal(t, "the first kept, with the one that was asked for", some.Kept[:4], []int{0, 3, 7, 11})
}

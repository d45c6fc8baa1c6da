package view_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/tracegap/tracegap/analyze"
	"github.com/tracegap/tracegap/internal/model"
	tt "github.com/tracegap/tracegap/internal/tracetest"
	"github.com/tracegap/tracegap/report/internal/view"
)

// steady analyses ten like steps: a kernel of 2 ms, and then a wait for data of the given microseconds.
func steady(t *testing.T, coverage model.Coverage, wait float64) *analyze.Analysis {
	t.Helper()
	var steps [][]tt.Part
	for range 10 {
		steps = append(steps, []tt.Part{{Kind: model.Kernel, Length: 2000}, {Kind: model.InputWait, Length: wait}})
	}
	return tt.Analyze(t, tt.Trace(coverage, tt.Steps(0, steps...)...), analyze.Options{})
}

func rowNamed(t *testing.T, table *view.Table, name string) view.Row {
	t.Helper()
	for _, r := range table.Rows {
		if r.Name == name {
			return r
		}
	}
	t.Fatalf("the table has no row %s", name)
	return view.Row{}
}

func TestGapLedgerIsTyped(t *testing.T) {
	table := view.New(analyze.Diff(steady(t, tt.GPU, 100), steady(t, tt.GPU, 600))).Gaps[0].Ledger.Table
	kinds := map[string]view.RowKind{}
	for _, r := range table.Rows {
		kinds[r.Name] = r.Kind
	}
	tt.Equal(t, "kinds of row", kinds, map[string]view.RowKind{
		"compute": view.BucketRow, "memcpy": view.BucketRow, "launch": view.BucketRow, "host": view.BucketRow, "idle": view.BucketRow,
		"idle.input": view.DetailRow, "unresolved": view.BucketRow, "wall": view.TotalRow, "overhead": view.SumRow,
	})

	wait := rowNamed(t, table, "idle.input")
	tt.Equal(t, "its bucket", wait.Bucket(), "idle")
	tt.Equal(t, "its gap", wait.Time, 500*time.Microsecond)
	tt.Equal(t, "its interval", *wait.Interval, view.Interval{500 * time.Microsecond, 500 * time.Microsecond})
	tt.Equal(t, "its figures", table.Figures(wait)[:4], []string{"0.100", "0.600", "+0.500", "+0.500 to +0.500 *"})
}

func TestUnrecordedRowHasNoFigureAndNoInterval(t *testing.T) {
	noCopies := tt.GPU
	noCopies.Basis[model.Memcpy] = model.Unrecorded
	table := view.New(analyze.Diff(steady(t, tt.GPU, 100), steady(t, noCopies, 100))).Gaps[0].Ledger.Table
	row := rowNamed(t, table, "memcpy")
	tt.Equal(t, "which side is unrecorded", []bool{row.Cells[0].Unrecorded, row.Cells[1].Unrecorded}, []bool{false, true})
	tt.Equal(t, "interval", row.Interval, nil)
	tt.Equal(t, "charted", row.Charted, false)
}

// A name may hold what looks like the end of a sentence, so no renderer can find the first sentence for itself.
func TestAnswerComesInSentences(t *testing.T) {
	a, b := steady(t, tt.GPU, 100), steady(t, tt.GPU, 600)
	a.Name, a.Rounds, b.Name, b.Rounds = "v1. old", new(1), "v2. new", new(1)
	tt.Equal(t, "answer", view.New(analyze.Diff(a, b)).Gaps[0].Answer[1:], []string{
		`"v2. new" is 500 µs slower than "v1. old" (+24%), and the cause is idle (+500 µs, mostly idle.input).`,
		`Up to 500 µs of the gap is because "v2. new"'s steps wait for data.`,
	})
}

func TestEveryRowHasACellForEachColumn(t *testing.T) {
	stored := func(name string) *analyze.Analysis {
		return tt.Analyze(t, tt.Open(t, tt.Fixture(t, "bundles/"+name+".tgap")), analyze.Options{})
	}
	a, b := stored("sync-small-numpy"), stored("eager-as-written")
	tables := 0
	for _, s := range []*view.Section{view.New(a).Alone, view.New(analyze.Diff(a, b)).Gaps[0]} {
		for _, block := range []view.Block{s.Timers, s.Ledger, s.Latency, s.TopOps(), s.Ops(100)} {
			if block.Table == nil {
				continue
			}
			tables++
			for _, r := range block.Table.Rows {
				tt.Equal(t, block.Table.Title+", "+r.Name, len(r.Cells), len(block.Table.Columns))
			}
		}
	}
	tt.Equal(t, "tables checked", tables, 8)
}

func TestDecodedResultHasTheSameViewButNoSpans(t *testing.T) {
	g := analyze.Diff(steady(t, tt.GPU, 100), steady(t, tt.GPU, 600))
	data, err := json.Marshal(g)
	if err != nil {
		t.Fatal(err)
	}
	decoded := new(analyze.Gap)
	if err := json.Unmarshal(data, decoded); err != nil {
		t.Fatal(err)
	}
	live, stored := view.New(g).Gaps[0], view.New(decoded).Gaps[0]
	tt.Equal(t, "details of the answer", stored.Answer[1:], live.Answer[1:])
	tt.Equal(t, "ledger", stored.Ledger, live.Ledger)
	tt.Equal(t, "has spans", []bool{live.Runs[0].Drilldown() != nil, stored.Runs[0].Drilldown() != nil}, []bool{true, false})
	tt.Equal(t, "has a subject", []bool{live.Findings[0].Subject(1) != nil, stored.Findings[0].Subject(1) != nil}, []bool{true, false})
	if _, err := view.NewExport(decoded); err == nil {
		t.Error("a result without spans was exported")
	}
}

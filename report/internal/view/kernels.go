package view

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/tracegap/tracegap/analyze"
	"github.com/tracegap/tracegap/internal/lists"
	"github.com/tracegap/tracegap/internal/units"
	"github.com/tracegap/tracegap/internal/wording"
)

// This file sets out the kernels of a step, and what became of them between two runs.

const (
	maxKernels = 8
	// maxChanges is how many changes of kernel are told, and maxNamed how many kernels are named on each side of one.
	maxChanges, maxNamed = 3, 2
	// maxNameInText is how many characters of a kernel's name a sentence has room for.
	maxNameInText = 76
)

func callsCell(calls float64) Cell {
	return Cell{Text: strconv.FormatFloat(math.Round(calls*100)/100, 'f', -1, 64)}
}

// runKernels returns the table of a step's longest kernels.
func runKernels(a *analyze.Analysis) (b Block) {
	shown := lists.First(a.Kernels, maxKernels)
	if len(shown) == 0 {
		return b
	}
	var all, inTable time.Duration
	for _, k := range a.Kernels {
		all += k.Time
	}
	scale := units.ScaleFor(shown[0].Time)
	b.Table = &Table{Title: "Longest kernels", Unit: scale.Unit, Columns: columns("calls", "time")}
	for _, k := range shown {
		inTable += k.Time
		b.Table.Rows = append(b.Table.Rows, Row{Name: k.Name, Kind: KernelRow, Time: k.Time, Cells: []Cell{callsCell(k.Calls), timeCell(scale.Number, k.Time)}})
	}
	text := wording.Sentences{fmt.Sprintf("%d of %s, with %s of a step's kernel time.", len(shown), units.Count(len(a.Kernels), "kernel"), percent(inTable, all))}
	text.Add(exceeds(inTable, value(&a.Step, compute)), "They add up to more than compute, because each counts in full here, even where it overlaps another or the step's end.")
	b.say(text.String())
	return b
}

// gapKernels returns the table of the kernels that moved most, and says which took the place of which.
func gapKernels(g *analyze.Gap) (b Block) {
	shown := lists.First(g.Kernels, maxKernels)
	if len(shown) == 0 {
		return b
	}
	var largest, total time.Duration
	for _, k := range shown {
		largest, total = max(largest, k.A, k.B), total+k.Gap
	}
	scale := units.ScaleFor(largest)
	b.Table = &Table{Title: "Kernels that moved most", Unit: scale.Unit, Columns: columns("calls", "A", "B", "gap")}
	for _, k := range shown {
		calls := callsCell(k.CallsA)
		if inB := callsCell(k.CallsB); inB != calls {
			calls.Text += " → " + inB.Text
		}
		b.Table.Rows = append(b.Table.Rows, Row{
			Name: k.Name, Kind: KernelRow, Time: k.Gap,
			Cells: []Cell{calls, timeCell(scale.Number, k.A), timeCell(scale.Number, k.B), timeCell(scale.Signed, k.Gap)},
		})
	}
	shared := lists.Count(g.Kernels, func(k analyze.KernelGap) bool { return k.CallsA > 0 && k.CallsB > 0 })
	text := wording.Sentences{fmt.Sprintf("%d of %s, together %s.", len(shown), units.Count(len(g.Kernels), "kernel"), units.SignedTime(total))}
	text.Add(g.Verdict != analyze.Unclear && exceeds(total, g.Step.Wall), "That is more than the whole gap, because kernels can overlap, or other time moved the other way.")
	text.Add(true, fmt.Sprintf("Both sides run %d of the %d.", shared, len(g.Kernels)))
	b.say(text.String())
	labels := map[string]string{"op": "In the same op", "function": "Another variant", "position": "In the same place"}
	for _, c := range lists.First(g.KernelChanges, maxChanges) {
		b.label(labels[c.By], fmt.Sprintf("%s (%s) became %s (%s).", someKernels(c.From), units.Time(c.A), someKernels(c.To), units.Time(c.B)))
	}
	return b
}

func someKernels(names []string) string {
	shown := lists.Map(lists.First(names, maxNamed), func(name string) string {
		if runes := []rune(name); len(runes) > maxNameInText {
			return string(runes[:maxNameInText-1]) + "…"
		}
		return name
	})
	if more := len(names) - len(shown); more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(shown, ", "), more)
	}
	return strings.Join(shown, " and ")
}

// shortenKernels gives the kernels in a table of ops their short names. A kernel that no op
// launched has a row of its own there, under its symbol.
func shortenKernels(t *Table, runs ...*analyze.Analysis) {
	short := map[string]string{}
	for _, r := range t.Rows {
		short[r.Op.Key.Name] = ""
		for _, k := range r.Op.Kernels {
			short[k.Symbol] = ""
		}
	}
	symbolOf := map[string]string{}
	for _, a := range runs {
		for _, k := range a.Kernels {
			if known, wanted := short[k.Symbol]; !wanted || known != "" {
				continue
			}
			// Each run names its own kernels, so two of different runs may have one name.
			if _, taken := symbolOf[k.Name]; taken {
				short[k.Symbol], short[symbolOf[k.Name]] = k.Symbol, symbolOf[k.Name]
			} else {
				short[k.Symbol], symbolOf[k.Name] = k.Name, k.Symbol
			}
		}
	}
	for i := range t.Rows {
		r := &t.Rows[i]
		if name := short[r.Op.Kernel]; name != "" {
			r.Op.Kernel = name
		}
		for n, k := range r.Op.Kernels {
			r.Op.Kernels[n].Name = cmp.Or(short[k.Symbol], k.Symbol)
		}
		if name := short[r.Op.Key.Name]; name != "" && r.Op.Type == "" {
			r.Name, r.Kind = name, KernelRow
		}
	}
}

package report

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/tracegap/tracegap/analyze"
	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/internal/units"
)

func (p *page) analysis(a *analyze.Analysis) {
	p.opening(analysisAnswer(a) + runExplanation(a))
	p.space()
	p.list(warningLead, a.Warnings)
	p.paragraph("", describe(a))
	p.space()
	p.findings(a.Findings)
	p.ledgerTable(a)
	p.space()
	p.stepFacts(a)
	p.opTable(a)
	p.list("Note: ", a.Notes)
}

func (p *page) stepFacts(a *analyze.Analysis) {
	if a.StepsUsed > 1 {
		l := a.Latency
		p.paragraph("Latency: ", fmt.Sprintf("mean %s, p50 %s, p90 %s, p99 %s",
			units.Time(l.Mean), units.Time(l.P50), units.Time(l.P90), units.Time(l.P99)))
	}
	if a.TailExcess != nil && a.TailExcess.Wall > 0 {
		p.paragraph("Tail: ", describeTail(a))
	}
	if ph := a.Phases; ph != nil {
		after := "fetch and release not recorded"
		if ph.Fetch != nil && ph.Release != nil {
			after = fmt.Sprintf("fetch %s, release %s", units.Time(*ph.Fetch), units.Time(*ph.Release))
		}
		p.paragraph("Phases: ", fmt.Sprintf("prepare %s, run %s, %s", units.Time(ph.Prepare), units.Time(ph.Run), after))
	}
	if a.Between != nil {
		p.paragraph("Between steps, outside the ledger: ", units.Time(*a.Between))
	}
	if hasCopies(a) {
		p.paragraph("Copies in a step, hidden or not: ", describeCopies(a.Copies))
	}
	p.space()
}

func analysisAnswer(a *analyze.Analysis) string {
	subject := "A typical step"
	if a.StepsUsed == 1 {
		subject = "The step"
	}
	largest := slices.MaxFunc(append(buckets(), unresolved), func(x, y string) int {
		return cmp.Compare(value(&a.Step, x), value(&a.Step, y))
	})
	if !recorded(a, "compute") {
		return fmt.Sprintf("%s takes %s, but the trace cannot say how much of it is compute.", subject, units.Time(a.Step.Wall))
	}
	share := percent(value(&a.Step, largest), a.Step.Wall)
	if a.Basis[largest] == model.Estimated.String() {
		share += ", estimated"
	}
	if value(&a.Step, largest) > a.Step.Wall {
		share += ", as traced"
	}
	return fmt.Sprintf("%s takes %s, and its largest part is %s (%s).",
		subject, units.Time(a.Step.Wall), largest, share)
}

func (p *page) ledgerTable(a *analyze.Analysis) {
	s := units.ScaleFor(a.Step.Wall)
	rows := []tableRow{{name: "Step (" + s.Unit + ")", figures: []string{"typical", "share"}}}
	ledgers := []*analyze.Ledger{&a.Step}
	if a.Tail != nil {
		rows[0].figures = append(rows[0].figures, "slowest 10%")
		ledgers = append(ledgers, a.Tail)
	}
	for _, name := range append(ledgerRows(ledgers...), wall) {
		r := tableRow{name: rowName(name, a), figures: []string{figure(s, a, &a.Step, name), ""}}
		if recorded(a, name) {
			r.figures[1] = percent(value(&a.Step, name), a.Step.Wall)
		}
		if a.Tail != nil {
			r.figures = append(r.figures, figure(s, a, a.Tail, name))
		}
		if name != wall && !isDetail(name) {
			r.bar = value(&a.Step, name)
		}
		rows = append(rows, r)
	}
	p.table(rows)
}

func (p *page) opTable(a *analyze.Analysis) {
	if len(a.Ops) == 0 {
		return
	}
	s := units.ScaleFor(a.Ops[0].Time)
	rows := []tableRow{{name: "Longest ops (" + s.Unit + ")", figures: []string{"time", "share"}}}
	var shown time.Duration
	for _, op := range a.Ops[:min(topOps, len(a.Ops))] {
		shown += op.Time
		rows = append(rows, tableRow{
			name:    opName(op.Name, op.Type),
			op:      true,
			figures: []string{s.Number(int64(op.Time)), percent(op.Time, a.Step.Wall)},
		})
	}
	p.table(rows)
	p.paragraph("", fmt.Sprintf("%d of %s, with %s of the step.", len(rows)-1, units.Count(len(a.Ops), "op"), percent(shown, a.Step.Wall)))
	p.space()
}

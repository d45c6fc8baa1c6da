package main

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/tracegap/tracegap/analyze"
	"github.com/tracegap/tracegap/internal/plain"
	"github.com/tracegap/tracegap/internal/units"
)

// errExceeded ends a command whose gate failed. The gate has said why.
var errExceeded = errors.New("--fail-over was exceeded")

// A threshold is a flag's value: a percentage of A's wall time, or a time.
type threshold struct {
	text    string
	percent float64
	time    time.Duration
}

func (t *threshold) String() string { return t.text }
func (*threshold) Type() string     { return "LIMIT" }

func (t *threshold) Set(text string) (err error) {
	*t = threshold{text: text}
	if number, ok := strings.CutSuffix(text, "%"); ok {
		t.percent, err = strconv.ParseFloat(number, 64)
	} else {
		t.time, err = time.ParseDuration(text)
	}
	if err != nil || t.time < 0 || !(t.percent >= 0) || math.IsInf(t.percent, 0) {
		return errors.New("give a percentage or a time, such as 5% or 0.5ms")
	}
	return nil
}

// below reports whether gap is over the threshold, where A takes base.
func (t *threshold) below(gap, base time.Duration) bool {
	return 100*float64(gap-t.time) > t.percent*float64(base)
}

// registerGate adds --fail-over. The gate runs once the report is written, and
// only if the command has not failed.
func (o *outputFlags) registerGate(cmd *cobra.Command) {
	var limit threshold
	cmd.Flags().Var(&limit, "fail-over", "exit with 3 if B is surely slower, and by over this: 5% or 0.5ms")
	cmd.PostRunE = func(cmd *cobra.Command, _ []string) (err error) {
		if limit.text == "" {
			return nil
		}
		for _, g := range gapsOf(o.written) {
			exceeded, lines := gate(g, &limit)
			if exceeded {
				err = errExceeded
			}
			cmd.PrintErrln(plain.Line(fmt.Sprintf("--fail-over %s, %s against %s: %s", limit.text, g.B.Name, g.A.Name, lines[0])))
			for _, line := range lines[1:] {
				cmd.PrintErrln("  " + plain.Line(line))
			}
		}
		return err
	}
}

func gapsOf(result any) []*analyze.Gap {
	switch r := result.(type) {
	case *analyze.Gap:
		return []*analyze.Gap{r}
	case *analyze.Comparison:
		return r.Diffs
	}
	return nil
}

// gate holds a gap against the limit, and gives the outcome and then its grounds.
// Only a gap that is known to be within the limit has "passed".
func gate(g *analyze.Gap, limit *threshold) (exceeded bool, lines []string) {
	var typical *analyze.Interval
	if interval, ok := g.Intervals["wall"]; ok {
		typical = &interval
	}
	var over, wide bool
	for _, m := range []struct {
		name      string
		gap, base time.Duration
		interval  *analyze.Interval
	}{{"typical step", g.Step.Wall, g.A.Step.Wall, typical}, {"mean", g.Mean.Wall, g.A.Mean.Wall, g.MeanInterval}} {
		line := m.name + ": " + units.SignedTime(m.gap)
		if m.base > 0 {
			line += fmt.Sprintf(" (%+.1f%%)", 100*float64(m.gap)/float64(m.base))
		}
		over = over || limit.below(m.gap, m.base)
		if i := m.interval; i != nil {
			line += fmt.Sprintf(", 95%% interval %s to %s", units.SignedTime(i[0]), units.SignedTime(i[1]))
			exceeded = exceeded || limit.below(m.gap, m.base) && i.ExcludesZero()
			wide = wide || limit.below(i[1], m.base)
		}
		lines = append(lines, line)
	}

	doubts := warningsOf(g)
	for _, f := range g.Findings {
		if f.Unfair {
			doubts = append(doubts, f.ID+": "+f.Saw)
		}
	}
	outcome, unjudged := "passed", typical == nil || g.MeanInterval == nil
	switch {
	case exceeded && len(doubts) > 0:
		outcome = "exceeded, but the comparison may be unfair"
	case exceeded:
		outcome = "exceeded"
	case unjudged && over:
		outcome = "could not tell: the gap is over the limit, but has no interval, which takes 5 steps a side and no --wall"
	case unjudged:
		outcome = "could not tell: the gap has no interval, which takes 5 steps a side and no --wall"
	case wide:
		outcome = "could not tell: the interval reaches past the limit; record more steps or rounds"
	case len(doubts) > 0:
		outcome = "within the limit, but the comparison may be unfair"
	}
	return exceeded, slices.Concat([]string{outcome}, lines, doubts)
}

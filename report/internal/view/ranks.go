package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tracegap/tracegap/analyze"
	"github.com/tracegap/tracegap/internal/lists"
	"github.com/tracegap/tracegap/internal/ranks"
	"github.com/tracegap/tracegap/internal/units"
	"github.com/tracegap/tracegap/internal/wording"
)

// maxRankRows is the most ranks in a table. A larger job shows those at either extreme.
const maxRankRows = 16

func jobExperiment(job *ranks.Job) *Experiment {
	e := &Experiment{Title: "The ranks of " + job.Name, Answer: jobAnswer(job), Warnings: job.Warnings, settings: []Setting{settingOfJob(job)}}
	shown := extremeRanks(job.Ranks, func(r ranks.Rank) time.Duration { return r.Waits }, func(r ranks.Rank) bool {
		return slices.Contains(lists.First(job.Late, maxRankRows), r.Rank)
	})
	scale := units.ScaleFor(slices.Max(lists.Map(job.Ranks, func(r ranks.Rank) time.Duration { return r.Step.Wall })))
	waits := Block{Table: &Table{Title: "Collectives", Unit: scale.Unit, Columns: columns("in all", "communication", "waiting", "unpaired")}}
	steps := Block{Table: &Table{Title: "Typical step", Unit: scale.Unit, Columns: columns("wall", "compute", "memcpy", "launch", "host", "idle", "other")}}
	for _, r := range shown {
		name, b := rankName(r.Rank, job), r.Step.Buckets
		waits.Table.Rows = append(waits.Table.Rows, rankRow(name, scale.Number, r.Collectives, r.Communication, r.Waits, r.Unpaired))
		steps.Table.Rows = append(steps.Table.Rows, rankRow(name, scale.Number,
			r.Step.Wall, b["compute"], b["memcpy"], b["launch"], b["host"], b["idle"], r.Step.Unresolved))
	}
	waits.say("These are means over the steps that all ranks recorded. The shortest part that any rank has in a collective is its communication, " +
		"and the rest is waiting. Other work may hide either.")
	steps.say("Compute includes the collectives that no other kernel hides. Other is unresolved time.")
	if len(shown) < len(job.Ranks) {
		steps.say(fmt.Sprintf("The tables show the %d of %d ranks that wait least and most. The JSON report has all.", len(shown), len(job.Ranks)))
	}
	if e.Blocks = []Block{waits, steps}; job.Steps == 0 { // No collective was looked at.
		e.Blocks = []Block{steps}
	} else if len(job.Findings) > 0 {
		e.Blocks = slices.Insert(e.Blocks, 0, stragglerAdvice(job))
	}
	return e
}

// settingOfJob names each model of GPU that the ranks ran on.
func settingOfJob(job *ranks.Job) Setting {
	gpus := slices.DeleteFunc(lists.Map(job.Ranks, func(r ranks.Rank) string { return r.GPU }), func(name string) bool { return name == "" })
	slices.Sort(gpus)
	return Setting{job.Name, cmp.Or(strings.Join(slices.Compact(gpus), ", "), notInTrace), notInTrace, units.Count(len(job.Ranks), "rank")}
}

func stragglerAdvice(job *ranks.Job) (b Block) {
	for _, f := range job.Findings {
		b.label("Try", f.Try)
		i := slices.IndexFunc(job.Ranks, func(r ranks.Rank) bool { return r.Rank == *job.Straggler })
		b.label("Its trace", job.Ranks[i].File)
	}
	return b
}

func jobAnswer(job *ranks.Job) []string {
	count := units.Count(len(job.Ranks), "rank")
	switch {
	case job.Straggler != nil:
		f := job.Findings[0]
		answer := wording.Sentences{fmt.Sprintf("Of %s, rank %d is the straggler.", count, *job.Straggler), f.Saw, f.Cause}
		if len(job.Late) > 1 {
			answer.Add(true, fmt.Sprintf("After it, the others wait for %s.", ranks.Names(job.Late[1:])))
		}
		answer.Add(f.Suspected, "So few steps cannot show that it is always late; record more to be sure.")
		return answer
	case len(job.Late) > 0:
		return []string{fmt.Sprintf("Of %s, no single one is the straggler: the others wait for %s.", count, ranks.Names(slices.Sorted(slices.Values(job.Late)))),
			"Look for what those share, such as a host."}
	case !job.Judged:
		return []string{fmt.Sprintf("These traces cannot show whether one of the %s holds the others up, since too few of their collectives could be paired.", count)}
	}
	most := slices.MaxFunc(job.Ranks, func(a, b ranks.Rank) int { return cmp.Compare(a.Waits, b.Waits) })
	if judged := lists.Count(job.Ranks, func(r ranks.Rank) bool { return r.Judged }); judged < len(job.Ranks) {
		count = fmt.Sprintf("%s that could be judged, of %d,", units.Count(judged, "rank"), len(job.Ranks))
	}
	answer := wording.Sentences{fmt.Sprintf("In %s, none of the %s stands out as a straggler.", units.Count(job.Steps, "step"), count)}
	answer.Add(most.Waits > 0, fmt.Sprintf("Rank %d waits most in collectives: %s in a step of %s.", most.Rank, units.Time(most.Waits), units.Time(most.Step.Wall)))
	answer.Add(most.Waits > 0 && job.Steps < ranks.SureSteps, "So few steps can hide one; record more to be sure.")
	return answer
}

func jobGapExperiment(g *ranks.Gap) *Experiment {
	e := &Experiment{
		Title:    "The ranks of " + g.B.Name + " against " + g.A.Name,
		Warnings: wording.OfGap(slices.Concat(g.Warnings, g.OfRank.Warnings), g.A.Warnings, g.B.Warnings),
		runs:     []*analyze.Analysis{g.OfRank.A, g.OfRank.B},
	}
	nameA, nameB := jobNames(g)
	verdict, ofA, ofB := jobGapVerdict(g), stragglerOf(g.A, nameA), stragglerOf(g.B, nameB)
	if g.Verdict == analyze.Faster {
		ofA, ofB = ofB, ofA
	}
	e.Answer = slices.Concat(verdict[:1], ofB, ofA, verdict[1:]) // The slower job's straggler comes first.
	var jobs Block
	for i, job := range []*ranks.Job{g.A, g.B} {
		jobs.label(SeriesLetter(i), job.Name+". "+strings.Join(jobAnswer(job), " "))
	}

	shown := extremeRanks(g.Ranks, func(r ranks.RankGap) time.Duration { return *cmp.Or(r.Waits, new(time.Duration)) }, func(r ranks.RankGap) bool { return r.Rank == g.Rank })
	scale := units.ScaleFor(slices.Max(lists.Map(g.Ranks, func(r ranks.RankGap) time.Duration { return max(r.A, r.B) })))
	table := Block{Table: &Table{Title: "Step", Unit: scale.Unit, Columns: columns("A", "B", "gap", "communication", "waiting")}}
	for _, r := range shown {
		row := rankRow(rankName(r.Rank, g.B), scale.Number, r.A, r.B)
		for _, gap := range []*time.Duration{&r.Gap, r.Communication, r.Waits} {
			cell := Cell{Text: "-"}
			if gap != nil {
				cell = timeCell(scale.Signed, *gap)
			}
			row.Cells = append(row.Cells, cell)
		}
		table.Table.Rows = append(table.Table.Rows, row)
	}
	table.say("The first three columns are of typical steps. The last two are the change in the time of the rank's collectives in a mean step, " +
		"B less A, where enough of those were paired.")
	if len(shown) < len(g.Ranks) {
		table.say(fmt.Sprintf("The table shows the %d of %d ranks whose waits changed least and most. The JSON report has all.", len(shown), len(g.Ranks)))
	}
	table.say(fmt.Sprintf("This is the ledger of rank %d, whose steps are the longest:", g.Rank))
	e.Blocks = []Block{jobs, table, gapLedger(g.OfRank)}
	return e
}

// jobNames returns what sentences call the two jobs.
func jobNames(g *ranks.Gap) (a, b string) { return asSideNames(namesOfPaths(g.A.Name, g.B.Name)) }

// stragglerOf says which rank of a job the others wait for, why, and what to do. It is empty if none stands out.
func stragglerOf(job *ranks.Job, name string) []string {
	if job.Straggler == nil {
		return nil
	}
	f := job.Findings[0]
	return []string{fmt.Sprintf("In %s, rank %d is the straggler, by %s a step.", name, *job.Straggler, units.Time(*f.Saves)), f.Cause, f.Try}
}

// lateness returns how long a job waits for its straggler in a step, or 0.
func lateness(job *ranks.Job) time.Duration {
	if job.Straggler == nil {
		return 0
	}
	return *job.Findings[0].Saves
}

// clearJobGap opens the answer of two jobs that clearly differ. It leaves the cause to the
// sentences about a straggler only if the slower job's is later by much of the gap.
func clearJobGap(g *ranks.Gap) string {
	fasterName, slowerName := jobNames(g)
	faster, slower := g.A, g.B
	if g.Verdict == analyze.Faster {
		fasterName, slowerName, faster, slower = slowerName, fasterName, slower, faster
	}
	c := claimOf(g.OfRank)
	c.opening = fmt.Sprintf("%s is %s slower a step than %s (%s)", slowerName, units.Time(c.size), fasterName, c.relative())
	if float64(lateness(slower)-lateness(faster)) >= minExplained*float64(c.size) {
		return c.opening + "."
	}
	c.opening += fmt.Sprintf(" in rank %d, whose steps are the longest", g.Rank)
	switch {
	case !slower.Judged:
		c.tryForCollectives = "To tell a late rank from a slow link, record the same steps on every rank."
	case len(slower.Late) > 0 && slower.Straggler == nil:
		c.tryForCollectives = fmt.Sprintf("The others wait for %s, so look for what those share, such as a host.", ranks.Names(slices.Sorted(slices.Values(slower.Late))))
	default:
		c.tryForCollectives = "No late rank explains that, so compare the links between the GPUs, and how much is sent."
	}
	return c.headline()
}

func jobGapVerdict(g *ranks.Gap) []string {
	if g.Verdict != analyze.Unclear {
		return []string{clearJobGap(g)}
	}
	nameA, nameB := jobNames(g)
	a, b := units.Time(g.OfRank.A.Step.Wall), units.Time(g.OfRank.B.Step.Wall)
	var answer wording.Sentences
	mean, share := g.OfRank.Mean.Wall, signedPercent(g.OfRank.Mean.Wall, g.OfRank.A.Mean.Wall)
	verdict := g.OfRank.OfMean.Verdict
	answer.Add(verdict != analyze.Unclear, fmt.Sprintf("On average %s is %s by %s a step (%s).", nameB, verdict, units.Time(mean.Abs()), share))
	answer.Add(true, fmt.Sprintf("Typical steps show no clear difference: the longest, those of rank %d, take %s in %s and %s in %s.", g.Rank, a, nameA, b, nameB))
	answer.Add(verdict == analyze.Unclear && meanMovedFar(g.OfRank),
		fmt.Sprintf("The mean moved by %s (%s), but in too few steps to be sure of.", units.SignedTime(mean), share))
	return answer
}

func rankName(rank int, job *ranks.Job) string {
	if slices.Contains(job.Late, rank) {
		return fmt.Sprintf("rank %d (late)", rank)
	}
	return fmt.Sprint("rank ", rank)
}

func rankRow(name string, write func(int64) string, times ...time.Duration) Row {
	return Row{Name: name, Kind: LineRow, Cells: lists.Map(times, func(d time.Duration) Cell { return timeCell(write, d) })}
}

// extremeRanks returns, in their own order, the rows with the least and the greatest values, and those that must be kept.
func extremeRanks[T any](rows []T, value func(T) time.Duration, keep func(T) bool) (shown []T) {
	order := make([]int, len(rows))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(value(rows[a]), value(rows[b])) })
	if len(order) > maxRankRows {
		order = slices.Delete(order, maxRankRows/2, len(order)-maxRankRows/2)
	}
	for i, row := range rows {
		if keep(row) || slices.Contains(order, i) {
			shown = append(shown, row)
		}
	}
	return shown
}

package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tracegap/tracegap/analyze"
	"github.com/tracegap/tracegap/internal/ranks"
	tt "github.com/tracegap/tracegap/internal/tracetest"
)

// decodedReport runs a command, and decodes its JSON report.
func decodedReport[Result any](t *testing.T, args ...string) (result Result) {
	t.Helper()
	code, stdout, stderr := runCommand(t, "", append(args, "--format", "json"))
	if err := json.Unmarshal(stdout, &result); code != 0 || err != nil {
		t.Fatalf("%v exited with %d: %s%v", args, code, stderr, err)
	}
	return result
}

func jobIn(t *testing.T, folder string) *ranks.Job {
	t.Helper()
	return decodedReport[*ranks.Job](t, "analyze", folder, "--ranks")
}

func wantMicros(t *testing.T, what string, got time.Duration, want, within float64) {
	t.Helper()
	if micros := float64(got) / 1000; micros < want-within || micros > want+within {
		t.Errorf("%s is %v, want %v ± %v µs", what, got, want, within)
	}
}

func wantStraggler(t *testing.T, job *ranks.Job, rank int, cause ...string) {
	t.Helper()
	if job.Straggler == nil || *job.Straggler != rank {
		t.Fatalf("the straggler is not rank %d: the late ranks are %v, and the warnings %q", rank, job.Late, job.Warnings)
	}
	for _, words := range cause {
		if got := job.Findings[0].Cause; !strings.Contains(got, words) {
			t.Errorf("the cause lacks %q: %s", words, got)
		}
	}
}

func TestRanksOfTheLateRankCase(t *testing.T) {
	// The all-reduce lasts 4,500 µs on rank 0 and 500 on rank 1, whose product takes 5,000 µs against 1,000.
	job := jobIn(t, tt.Case(t, "late-rank"))
	wantStraggler(t, job, 1)
	for i, waits := range []float64{4000, 0} {
		wantMicros(t, "the waiting", job.Ranks[i].Waits, waits, 0)
		wantMicros(t, "the communication", job.Ranks[i].Communication, 500, 0)
	}
	var evidence map[string]any
	if err := json.Unmarshal(*job.Findings[0].Evidence, &evidence); err != nil {
		t.Fatal(err)
	}
	tt.Equal(t, "the evidence", evidence, map[string]any{
		"rank": 1.0, "late_ns": 4e6, "late_steps": 1.0, "peer": 0.0,
		"row": "compute.kernel", "row_excess_ns": 4e6, "op": "aten::mm", "op_excess_ns": 4e6,
	})
	tt.Equal(t, "suspected, from one step", job.Findings[0].Suspected, true)
}

// These two of a job's 128 ranks have ten collectives each, but not the same ten, so order pairs
// them wrongly. The figures are sums of the files' own durations, over two steps. The true pairs
// are the five that end within 0.4 ms of each other, on the clock that these two ranks share.
func TestRanksOfARealJobThatLacksKernels(t *testing.T) {
	job := jobIn(t, tt.Corpus(t, "kineto/ranks"))
	for i, want := range []struct{ collectives, waits float64 }{{396199, 4859 + 3357 + 22320 + 1481}, {379053, 248}} {
		wantMicros(t, "the collectives", job.Ranks[i].Collectives, want.collectives/2, 0)
		wantMicros(t, "the waiting", job.Ranks[i].Waits, want.waits/2, 0)
		wantMicros(t, "the communication", job.Ranks[i].Communication, (57924+8370+42496+13838+62163)/2.0, 0)
	}
	if !tt.Mentions(job.Warnings, "lacks at least 126 ranks") {
		t.Errorf("no warning counts the ranks that are missing: %q", job.Warnings)
	}
	if job.Straggler != nil || job.Judged || !tt.Mentions(job.Warnings, "unpaired") {
		t.Errorf("half the collectives are unpaired, but the job was judged: %v, %q", job.Late, job.Warnings)
	}
}

func TestRanksNameTheLateOneAmong64WithSkewedClocks(t *testing.T) {
	job := jobIn(t, simulatedJob{ranks: 64, steps: 8, layers: 4, slower: lateBy(1500, 41)}.write(t))
	wantStraggler(t, job, 41, "computing", "aten::mm")
	for _, r := range job.Ranks {
		// Each of the four all-reduces has 2 µs of noise at either end.
		wantMicros(t, fmt.Sprint("the waiting of rank ", r.Rank), r.Waits, 1500-lateBy(1500, 41)(r.Rank, 0), 16)
		wantMicros(t, "the communication", r.Communication, 4*simulatedTransfer, 16)
	}
	tt.Equal(t, "the warnings", job.Warnings, []string{})
}

func TestRanksNameTheStragglerAndItsCause(t *testing.T) {
	for name, c := range map[string]struct {
		job   simulatedJob
		cause string
	}{
		"noisy ranks":           {simulatedJob{jitter: 0.05, slower: lateBy(1500, 5)}, "aten::mm"},
		"no step markers":       {simulatedJob{unmarked: true, jitter: 0.02, slower: lateBy(3000, 5)}, "aten::mm"},
		"a slow loader":         {simulatedJob{loading: lateBy(3000, 5)}, "waiting for data"},
		"work between steps":    {simulatedJob{pause: lateBy(3000, 5)}, "between steps"},
		"groups that then meet": {simulatedJob{group: 2, lastMeetsAll: true, slower: lateBy(3000, 5)}, "aten::mm"},
		"groups that never do":  {simulatedJob{group: 2, slower: lateBy(3000, 5)}, "aten::mm"},
		"late in every third step": {simulatedJob{steps: 24, loading: func(rank, step int) float64 {
			return lateBy(6000, 5)(rank, step) * float64(step%3/2)
		}}, "waiting for data"},
		"ranks that record different steps": {simulatedJob{jitter: 0.03, slower: lateBy(3000, 5), recorded: func(rank, step int) bool {
			return step >= rank%3
		}}, "aten::mm"},
		"a lost kernel": {simulatedJob{slower: lateBy(3000, 5), lost: func(rank, step, layer int) bool {
			return rank == 2 && step == 4 && layer == 0
		}}, "aten::mm"},
	} {
		t.Run(name, func(t *testing.T) {
			c.job.ranks, c.job.layers, c.job.steps = 8, 4, max(c.job.steps, 10)
			wantStraggler(t, jobIn(t, c.job.write(t)), 5, c.cause)
		})
	}
}

func TestRanksNameNoStragglerInAHealthyJob(t *testing.T) {
	jobs := map[string]simulatedJob{
		"each is late in turn":    {ranks: 4, steps: 12, layers: 4, slower: func(rank, step int) float64 { return lateBy(4000, step%4)(rank, step) }},
		"two are late in turn":    {ranks: 2, steps: 5, layers: 4, slower: func(rank, step int) float64 { return lateBy(4000, step%2)(rank, step) }},
		"one pause":               {ranks: 8, steps: 10, layers: 4, loading: func(rank, step int) float64 { return lateBy(50000, 46)(10*rank+step, 0) }},
		"one is 1% slower":        {ranks: 8, steps: 10, layers: 4, slower: lateBy(90, 3)},
		"speeds spread evenly":    {ranks: 16, steps: 10, layers: 4, slower: func(rank, _ int) float64 { return 60 * float64(rank) }},
		"one group has more work": {ranks: 8, steps: 10, layers: 4, group: 2, slower: lateBy(3000, 2, 3)},
		"one group moves more":    {ranks: 4, steps: 10, layers: 4, group: 2, extraTransfer: 1000},
		"one rank's kernels lost": {ranks: 4, steps: 10, layers: 4, jitter: 0.1, lost: func(rank, _, _ int) bool { return rank == 1 }},
	}
	for seed := range uint64(36) {
		job := simulatedJob{ranks: []int{2, 4, 8}[seed%3], steps: []int{1, 3, 6, 12}[seed%4], layers: 4, jitter: 0.1, seed: seed, group: 2 * int(seed%5/4)}
		jobs[fmt.Sprint("noise ", seed)] = job
	}
	for name, simulated := range jobs {
		if job := jobIn(t, simulated.write(t)); len(job.Late) > 0 || job.Straggler != nil || !job.Judged {
			t.Errorf("%s: the late ranks are %v, and the warnings %q", name, job.Late, job.Warnings)
		}
	}
}

func TestRanksArePairedWithinTheirProcessGroups(t *testing.T) {
	// Ranks 0 and 1 take 1,000 µs longer in each of three all-reduces of their own. The others wait for them in the fourth.
	job := jobIn(t, simulatedJob{ranks: 4, steps: 10, layers: 4, group: 2, lastMeetsAll: true, extraTransfer: 1000, namesGroups: true}.write(t))
	for i, waits := range []float64{0, 0, 3000, 3000} {
		wantMicros(t, fmt.Sprint("the waiting of rank ", i), job.Ranks[i].Waits, waits, 16)
	}
}

func TestRanksOfASlowHostAreListedTogether(t *testing.T) {
	for _, slow := range [][]int{{2, 3}, {4, 5, 6, 7}, {0, 1, 2, 3, 4, 5}} {
		job := jobIn(t, simulatedJob{ranks: 8, steps: 8, layers: 4, jitter: 0.01, slower: lateBy(3000, slow...)}.write(t))
		if job.Straggler != nil || !slices.Equal(slices.Sorted(slices.Values(job.Late)), slow) {
			t.Errorf("the late ranks are %v, want %v with no single straggler", job.Late, slow)
		}
	}
}

func TestRanksAreBlamedOnlyByThoseThatTheyMeet(t *testing.T) {
	// The second member of the second of two interleaved groups is rank 3.
	wantStraggler(t, jobIn(t, simulatedJob{ranks: 8, steps: 10, layers: 4, group: 4, interleaved: true, namesGroups: true, slower: lateBy(500, 5)}.write(t)), 3)
	// Ranks 6 and 7 have a group of their own, and wait as little as rank 5.
	job := jobIn(t, simulatedJob{ranks: 8, steps: 10, layers: 4, group: 6, namesGroups: true, slower: lateBy(500, 5)}.write(t))
	tt.Equal(t, "the late ranks of unequal groups", job.Late, []int{5})
	job = jobIn(t, simulatedJob{ranks: 8, steps: 10, layers: 4, group: 2, namesGroups: true, slower: lateBy(500, 1, 4)}.write(t))
	tt.Equal(t, "the late ranks of two groups", slices.Sorted(slices.Values(job.Late)), []int{1, 4})
}

func TestRanksThatWereNotPairedHaveNoGapInWaiting(t *testing.T) {
	healthy := simulatedJob{ranks: 4, steps: 12, layers: 4}
	disjoint := healthy
	disjoint.recorded = func(rank, step int) bool { return step/3 == rank }
	gap := decodedReport[*ranks.Gap](t, "diff", healthy.write(t), disjoint.write(t))
	tt.Equal(t, "the ranks compared", len(gap.Ranks), 4)
	for _, r := range gap.Ranks {
		if r.Communication != nil || r.Waits != nil {
			t.Errorf("rank %d has gaps in its collectives, though B's ranks share no step", r.Rank)
		}
	}
}

func TestRanksOfAJobThatStallsNowAndThenLeadWithTheMean(t *testing.T) {
	healthy := simulatedJob{ranks: 4, steps: 40, layers: 4, jitter: 0.01}
	stalling := healthy
	stalling.loading = func(rank, step int) float64 { return lateBy(8000, 1)(rank, step) * float64(step%4/3) }
	_, stdout, _ := runCommand(t, "", []string{"diff", healthy.write(t), stalling.write(t)})
	if !strings.Contains(string(stdout), "On average 002 is slower by 2.0") { // That is 8 ms in every fourth step.
		t.Errorf("the report does not give the mean's gap:\n%s", stdout)
	}
}

func TestRanksOfTwoJobsAreCompared(t *testing.T) {
	healthy := simulatedJob{ranks: 4, steps: 12, layers: 4}
	late := healthy
	late.slower = lateBy(2000, 2)
	a, b := healthy.write(t), late.write(t)

	gap := decodedReport[*ranks.Gap](t, "diff", a, b)
	tt.Equal(t, "the verdict", gap.Verdict, analyze.Slower)
	tt.Equal(t, "A's late ranks", gap.A.Late, []int{})
	wantStraggler(t, gap.B, 2)
	wantMicros(t, "the gap", gap.Step.Wall, 2000, 16)
	wantMicros(t, "the gap in rank 0's waiting", *gap.Ranks[0].Waits, 2000, 16)
	wantMicros(t, "the gap in its communication", *gap.Ranks[0].Communication, 0, 16)
	code, _, _ := runCommand(t, "", []string{"diff", a, b, "--ranks", "--fail-over", "5%"})
	tt.Equal(t, "the gate's exit code", code, 3)
}

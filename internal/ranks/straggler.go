package ranks

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tracegap/tracegap/analyze"
	"github.com/tracegap/tracegap/internal/drilldown"
	"github.com/tracegap/tracegap/internal/fleet"
	"github.com/tracegap/tracegap/internal/lists"
	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/internal/units"
	"github.com/tracegap/tracegap/internal/wording"
)

// evidence holds the values that the finding straggler rests on. docs/ranks.md lists its members.
type evidence struct {
	Rank      int           `json:"rank"`
	Late      time.Duration `json:"late_ns"`
	LateSteps int           `json:"late_steps"`
	Peer      int           `json:"peer"`
	Row       string        `json:"row,omitzero"`
	RowExcess time.Duration `json:"row_excess_ns,omitzero"`
	Op        string        `json:"op,omitzero"`
	OpExcess  time.Duration `json:"op_excess_ns,omitzero"`
}

// betweenSteps stands in for a row of the ledger, when the straggler loses its time outside the steps.
const betweenSteps = "between steps"

// minExplained is the share of its lateness that a row or op must hold to be named.
const minExplained = 1.0 / 3

// explain says what the straggler does while the others wait. It reads its trace again, with
// that of the rank whose waits are in the middle, since no rank's ops were kept.
func explain(late lateRank, judged []timing, open fleet.Opener) (analyze.Finding, error) {
	others := slices.DeleteFunc(slices.Clone(judged), func(t timing) bool { return t.digest == late.digest })
	slices.SortStableFunc(others, func(a, b timing) int { return cmp.Compare(a.Waits, b.Waits) })
	peer, steps := others[len(others)/2], len(late.digest.steps)
	var sides [2]activity
	for i, d := range []*digest{late.digest, peer.digest} {
		a, err := open(d.File)
		if err != nil {
			return analyze.Finding{}, err
		}
		sides[i] = activityOf(a)
	}

	e := evidence{Rank: late.Rank.Rank, Late: time.Duration(late.by), LateSteps: late.steps, Peer: peer.Rank.Rank}
	least := time.Duration(minExplained * late.by)
	e.Row, e.RowExcess = mostExcess(sides[0].rows, sides[1].rows, least)
	e.Op, e.OpExcess = mostExcess(sides[0].ops[e.Row], sides[1].ops[e.Row], least)
	data, err := json.Marshal(e)
	return analyze.Finding{
		ID: "straggler", Saves: &e.Late, Suspected: steps < SureSteps, Evidence: new(json.RawMessage(data)),
		Because: fmt.Sprintf("ranks wait for rank %d", e.Rank),
		Saw: fmt.Sprintf("Rank %d is late in %d of %s, and others wait %s a step for it in collectives.",
			e.Rank, e.LateSteps, units.Count(steps, "step"), units.Time(e.Late)),
		Cause: e.cause(), Try: e.advice(),
	}, err
}

// An activity is the time of a rank's mean step outside its collectives, by row, and by row and op.
type activity struct {
	rows map[string]time.Duration
	ops  map[string]map[string]time.Duration
}

// activityOf takes the mean step rather than the typical one, since a rank may be late only now and then.
func activityOf(a *analyze.Analysis) activity {
	run := drilldown.RunOf(a)
	out := activity{maps.Clone(a.Mean.Details), map[string]map[string]time.Duration{}}
	delete(out.rows, run.RowOfKind[model.Collective])
	if out.rows[drilldown.RowName("")] = a.Mean.Unresolved; a.Between != nil {
		out.rows[betweenSteps] = *a.Between
	}
	byTimeline := map[*drilldown.Timeline][]drilldown.Step{}
	for _, s := range run.Steps {
		if s.Timeline != nil {
			byTimeline[s.Timeline] = append(byTimeline[s.Timeline], s)
		}
	}
	for t, steps := range byTimeline {
		for _, piece := range t.PiecesOf(steps) {
			if op := t.Labels[piece.Label].OpName(); op != "" {
				if out.ops[piece.Row] == nil {
					out.ops[piece.Row] = map[string]time.Duration{}
				}
				out.ops[piece.Row][op] += time.Duration(piece.End - piece.Start)
			}
		}
	}
	for _, ofRow := range out.ops {
		for op := range ofRow {
			ofRow[op] /= time.Duration(len(run.Steps))
		}
	}
	return out
}

// mostExcess returns the name under which own exceeds other by most, unless that is by less than least.
func mostExcess(own, other map[string]time.Duration, least time.Duration) (name string, excess time.Duration) {
	for _, key := range slices.Sorted(maps.Keys(own)) {
		if d := own[key] - other[key]; d > excess && d >= least {
			name, excess = key, d
		}
	}
	return name, excess
}

func (e evidence) cause() string {
	if e.Row == "" {
		return "Its trace does not show one place where it loses that time."
	}
	where := "on " + wording.OfRow(e.Row).Activity
	if e.Row == betweenSteps {
		where = betweenSteps
	}
	text := fmt.Sprintf("It spends %s more than rank %d %s", units.Time(e.RowExcess), e.Peer, where)
	if e.Op != "" {
		text += fmt.Sprintf(", %s of it in %s", units.Time(e.OpExcess), e.Op)
	}
	return text + "."
}

func (e evidence) advice() string {
	is := func(prefixes ...string) bool {
		return lists.Count(prefixes, func(p string) bool { return strings.HasPrefix(e.Row, p) }) > 0
	}
	switch {
	case is("compute"):
		return "Check whether it is given more work than the others, and whether its GPU is throttled or shared."
	case is("memcpy"):
		return "Check how much it copies, and its GPU's PCIe link and NUMA node."
	case is("idle.input"):
		return "Check its data loader, and the storage that its share of the data is on."
	case is("host", "launch", "idle", betweenSteps):
		return "Look for work that only this rank does, such as logging or saving, and for other load on its host's CPUs."
	}
	return fmt.Sprintf("Run tracegap diff on the traces of ranks %d and %d.", e.Peer, e.Rank)
}

package ranks

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"

	"github.com/tracegap/tracegap/internal/drilldown"
	"github.com/tracegap/tracegap/internal/fleet"
	"github.com/tracegap/tracegap/internal/model"
)

// A digest is all that is kept of a rank's trace. It refers to none of the trace's memory.
type digest struct {
	Rank
	steps []step
	// numbered is set if the trace gives each step a number of its own, as in ProfilerStep#551.
	numbered bool
	// cohort is the same for ranks that keep pace with each other, and so may meet.
	cohort   int
	jobSize  int // the number of ranks that its trace says the job has, or 0
	warnings []string
}

// A step holds its collectives in order of channel, and those of a channel in the order they were launched.
type step struct {
	id          int // the same in every rank: its place in the trace, until identifySteps finds better
	number      int // as its marker gives it
	used        bool
	end, length model.Time
	collectives []collective
}

// A collective is one rank's part in a collective operation. Its times are on that rank's clock.
type collective struct {
	end, length model.Time
	channel     int32
	// meeting numbers the operation across the job, from 1. It is 0 until the collective is paired.
	meeting int32
}

// A channel is a sequence of collectives that all its members launch in the same order.
type channel struct{ group, kernel string }

func channelOf(label *model.Label) channel { return channel{label.Group, label.Name} }

// channels numbers the channels of a job.
type channels map[channel]int32

func (c channels) number(of channel) int32 {
	if _, ok := c[of]; !ok {
		c[of] = int32(len(c))
	}
	return c[of]
}

var stepNumber = regexp.MustCompile(`#(\d{1,15})$`)

func newDigest(m fleet.Member, known channels) *digest {
	run := drilldown.RunOf(m.Analysis)
	d := &digest{Rank: Rank{File: m.Path, Step: m.Analysis.Step, GPU: run.GPUName}, numbered: true, jobSize: run.JobSize, warnings: m.Analysis.Warnings}
	type launched struct {
		collective
		at model.Time
	}
	var found []launched
	numbers := map[int]bool{}
	for s := range drilldown.StepsOf(m.Analysis) {
		if s.Work == nil {
			continue
		}
		out := step{id: s.Number, number: -1, used: s.Used, end: s.End, length: s.End - s.Start}
		found = found[:0]
		for span := range s.Work {
			switch label := &s.Labels[span.Label]; {
			case span.Kind == model.Collective:
				c := launched{collective{end: span.End, length: span.End - span.Start, channel: known.number(channelOf(label))}, span.Start}
				// Kernels of different streams may start in another order on each rank, but are launched in the same.
				if int(span.Link) < len(s.Issuers) && s.Issuers[span.Link] != nil {
					c.at = s.Issuers[span.Link].Start
				}
				found = append(found, c)
			case span.Kind == model.Marker && out.number < 0:
				if match := stepNumber.FindStringSubmatch(label.Name); match != nil {
					out.number, _ = strconv.Atoi(match[1]) // The pattern admits only digits that fit.
				}
			}
		}
		slices.SortStableFunc(found, func(a, b launched) int { return cmp.Or(cmp.Compare(a.channel, b.channel), cmp.Compare(a.at, b.at)) })
		out.collectives = make([]collective, len(found))
		for i, c := range found {
			out.collectives[i] = c.collective
		}
		d.numbered = d.numbered && out.number >= 0 && !numbers[out.number]
		d.steps, numbers[out.number] = append(d.steps, out), true
	}
	return d
}

// identifySteps keeps the steps that every rank has and that reports show, in the same order in each.
// Steps are matched by number if all are numbered, since ranks may start to record at different steps.
func identifySteps(job []*digest) (common int) {
	numbered := !slices.ContainsFunc(job, func(d *digest) bool { return !d.numbered })
	having, using := map[int]int{}, map[int]int{}
	for _, d := range job {
		for i := range d.steps {
			s := &d.steps[i]
			if numbered {
				s.id = s.number
			}
			if having[s.id]++; s.used {
				using[s.id]++
			}
		}
	}
	for _, d := range job {
		d.steps = slices.DeleteFunc(d.steps, func(s step) bool { return having[s.id] < len(job) || 2*using[s.id] < len(job) })
		slices.SortFunc(d.steps, func(a, b step) int { return cmp.Compare(a.id, b.id) })
	}
	return len(job[0].steps)
}

// all yields the collectives of all of a rank's steps.
func (d *digest) all(yield func(*collective) bool) {
	for _, s := range d.steps {
		for i := range s.collectives {
			if !yield(&s.collectives[i]) {
				return
			}
		}
	}
}

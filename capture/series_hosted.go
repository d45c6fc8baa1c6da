package capture

import (
	"maps"

	"github.com/tracegap/tracegap/internal/hosted"
	"github.com/tracegap/tracegap/internal/lists"
	"github.com/tracegap/tracegap/internal/runnerspec"
)

// This file holds what a series does differently on a host. See package hosted.

// readingCopies returns the job with the paths among its runner's options replaced by those of their copies.
// The runner keeps its name.
func (job Job) readingCopies(copies hosted.Copies) Job {
	if job.Runner.isCommand {
		return job
	}
	options := maps.Clone(job.Runner.options)
	for name, value := range options {
		if option, _ := job.Runner.kind.Option(name); option.Type == runnerspec.File || option.Type == runnerspec.Model {
			options[name] = copies.Path(value)
		}
	}
	job.Runner.options = options
	return job
}

// writeFinishedRounds writes the bundles of a cancelled series as they stood after its last whole round.
func (s *series) writeFinishedRounds() {
	for _, side := range s.finished {
		if err := side.writeBundle(); err != nil {
			s.log.Printf("The finished rounds of %s are lost: %v.", side.name(), err)
		}
	}
}

// snapshot relies on later rounds only appending to the calls.
func (j *activeJob) snapshot() side { return new(*j) }

// snapshot copies the groups too, since later rounds add their calls to them.
func (c *commandJob) snapshot() side {
	frozen := *c
	frozen.all.groups = lists.Map(c.all.groups, func(g *callGroup) *callGroup { return new(*g) })
	return &frozen
}

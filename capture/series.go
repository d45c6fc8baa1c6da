package capture

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tracegap/tracegap/capture/internal/machine"
	"github.com/tracegap/tracegap/capture/internal/progress"
	"github.com/tracegap/tracegap/internal/bundle"
	"github.com/tracegap/tracegap/internal/lists"
	"github.com/tracegap/tracegap/internal/stopping"
)

// A series is the rounds of one capture. In each round every job gets a fresh
// process, and the jobs take short turns at calling the model.
//
// Two runs of the same runner, one after the other, can differ by half. Short
// turns expose all jobs to the same changes in the machine's speed, and fresh
// processes average out the luck of memory layout and thread placement.
type series struct {
	Config
	// sides has the jobs and the commands, in the order they were asked for.
	sides    []side
	jobs     []*activeJob
	commands []*commandJob
	waiting  []*activeJob // the jobs that have no process while another group of them runs
	kit      *preloadKit  // nil without commands
	finished []side       // snapshots of the sides that survived the last whole round

	log    progress.Log
	hasGPU bool

	plan     plan          // set by calibrate, in the first round
	handover time.Duration // the longest that a runner took to fall idle after its last turn
	turn     int           // the number of turns so far, over all rounds
}

// A side is a runner's job or a command's.
type side interface {
	name() string
	failure() error // It is nil unless the side is out of the series.
	// timedCalls returns those of each round so far, all of which have some.
	timedCalls() [][]stopping.Call
	writeBundle() error
	// snapshot returns a copy whose bundle has only the rounds so far.
	snapshot() side
}

func (s *series) survivingSides() []side {
	return slices.DeleteFunc(slices.Clone(s.sides), func(side side) bool { return side.failure() != nil })
}

func (s *series) close() {
	if s.kit != nil {
		s.kit.close()
	}
}

// surviving returns the jobs that have not failed, and are not waiting.
func (s *series) surviving() []*activeJob {
	return slices.DeleteFunc(slices.Clone(s.jobs), func(j *activeJob) bool { return j.err != nil || slices.Contains(s.waiting, j) })
}

// takeTurn calls f for each surviving job, one at a time.
func (s *series) takeTurn(f func(*activeJob)) {
	s.handover = 0
	for _, j := range turnOrder(s.surviving(), s.turn) {
		f(j)
		ended := time.Now()
		s.awaitIdle(j)
		s.handover = max(s.handover, time.Since(ended))
	}
	s.turn++
}

// maxSpin is how long awaitIdle waits. It is longer than any runtime's threads
// spin by default.
const maxSpin = 2 * time.Second

// awaitIdle waits until the threads of j's runner are asleep. Runtimes other than
// TensorFlow keep their threads spinning for a while after a call, which would
// take cores from the next job's turn. Turning the spinning off would slow their
// own calls.
func (s *series) awaitIdle(j *activeJob) {
	if j.err != nil || j.neverIdle || j.runner.kind.usesTensorFlow() {
		return
	}
	if j.neverIdle = !machine.AwaitIdle(j.process.PID(), maxSpin); j.neverIdle {
		s.log.Printf("Warning: the threads of %s keep running between its turns, which slows the others. Is OMP_WAIT_POLICY set?", j.runner.spec)
	}
}

// start starts every job's process for a round. They load the model in parallel,
// since nothing is timed meanwhile. Then each does what then says.
func (s *series) start(ctx context.Context, round int, then func(*activeJob)) {
	var wg sync.WaitGroup
	for _, j := range s.surviving() {
		wg.Go(func() {
			j.start(ctx, round, cmp.Or(s.Timeout, defaultTimeout))
			then(j)
		})
	}
	wg.Wait()
	for _, j := range s.surviving() {
		j.monitor.AddRunner(j.process.PID())
	}
}

func (s *series) stop() {
	for _, j := range s.jobs {
		j.stop()
	}
}

// run runs all the rounds. The failure of one job is left in that job, and is not
// an error of the series.
func (s *series) run(ctx context.Context) error {
	defer s.stop()
	monitor := machine.NewMonitor(ctx)
	defer monitor.Close()
	for _, j := range s.jobs {
		j.monitor = monitor
	}
	if s.RequireGPU && len(s.jobs) > 0 {
		if err := s.probeGPU(ctx); err != nil {
			return err
		}
	}
	separator := " "
	if len(s.commands) > 0 {
		separator = ", "
	}
	s.log.Printf("Capturing: %s", strings.Join(lists.Map(s.sides, side.name), separator))
	task, began := s.log.Start(s.rounds()), time.Now()
	defer task.Done()
	for round := 0; len(s.survivingSides()) > 0 && ctx.Err() == nil && s.wantsRound(round, time.Since(began)); round++ {
		task.Stage("%s", s.describeRound(round))
		if err := s.runRound(ctx, round); err != nil {
			return err
		}
		if ctx.Err() == nil {
			s.finished = lists.Map(s.survivingSides(), side.snapshot)
		}
		if round+1 < s.rounds() || !s.addsRounds() {
			task.Advance()
		}
	}
	return nil
}

// runRound runs each command once, and the runners once together. A command cannot be paused
// unnoticed, so it has the machine to itself until it ends.
func (s *series) runRound(ctx context.Context, round int) (err error) {
	var turns []func()
	for _, group := range s.groups() {
		turns = append(turns, func() { err = s.runRunners(ctx, round, group) })
	}
	for _, c := range s.commands {
		turns = append(turns, func() { c.runRound(ctx, round) })
	}
	for _, turn := range turnOrder(turns, round) {
		if turn(); err != nil {
			return err
		}
	}
	return nil
}

// maxAtOnce is the most runners that hold the model in memory at one time.
const maxAtOnce = 8

// groups divides the surviving jobs into those that have their processes at the same time.
func (s *series) groups() (groups [][]*activeJob) {
	jobs := s.surviving()
	for _, size := range split(len(jobs), (len(jobs)+maxAtOnce-1)/maxAtOnce) {
		groups, jobs = append(groups, jobs[:size]), jobs[size:]
	}
	return groups
}

// runRunners starts fresh processes for a group of jobs, and has them make their warm-up
// calls, then their timed calls, then their traced calls.
func (s *series) runRunners(ctx context.Context, round int, group []*activeJob) error {
	s.waiting = slices.DeleteFunc(slices.Clone(s.jobs), func(j *activeJob) bool { return slices.Contains(group, j) })
	defer func() { s.waiting = nil }()
	s.start(ctx, round, func(j *activeJob) { // The first call optimises the graph, which takes as long as many.
		j.run(repeat(bundle.Warmup, min(1, s.warmupLeft(j, 1)))...)
	})
	defer s.stop()

	if round == 0 {
		s.takeTurn(func(j *activeJob) {
			j.run(repeat(bundle.Warmup, min(calibrationCalls-j.calls, s.warmupLeft(j, calibrationCalls)))...)
		})
		s.calibrate()
	}
	for slices.ContainsFunc(s.surviving(), func(j *activeJob) bool { return s.warmupLeft(j, s.plan.warmup) > 0 }) {
		s.takeTurn(func(j *activeJob) {
			j.run(repeat(bundle.Warmup, min(s.warmupLeft(j, s.plan.warmup), s.plan.warmup))...) // A longer turn could pass for a hang.
		})
	}
	if round == 0 { // The whole warm-up is a better guide to the timed calls.
		warmup := s.plan.warmup
		s.calibrate()
		s.plan.warmup = warmup
	}
	for _, n := range s.plan.timedTurns(round) {
		s.takeTurn(func(j *activeJob) { j.timedTurn(n, s.plan) })
	}
	if round == 0 {
		host := machine.Describe(ctx) // while a GPU's clocks are still up
		s.takeTurn(func(j *activeJob) {
			j.result.Machine = j.runner.viewOf(host)
			j.result.Schedule = &bundle.Schedule{TurnCalls: slices.Max(s.plan.timedTurns(0)), Precision: s.Precision}
			j.saveOutputs()
		})
	}

	return s.traceRound(ctx, round)
}

// traceRound makes a round's traced calls. They come last, since tracing can leave a process slower.
func (s *series) traceRound(ctx context.Context, round int) error {
	count := s.plan.inRound(s.plan.traces, round)
	for _, j := range s.surviving() {
		count = max(count, len(j.inputs.kinds))
	}
	for i := range 1 + count {
		s.takeTurn(func(j *activeJob) {
			if j.canProfile() {
				j.run(j.settlingCalls(1)...)
				j.profile(ctx, i)
			}
		})
	}
	firstTraces := map[*activeJob]string{}
	s.takeTurn(func(j *activeJob) { firstTraces[j] = j.trace(bundle.Settle, 0) })
	if err := s.checkDevices(ctx, firstTraces); err != nil {
		return err
	}
	for i := range count {
		s.takeTurn(func(j *activeJob) {
			j.run(j.settlingCalls(1)...)
			j.trace(bundle.Traced, round*count+i)
		})
	}
	return nil
}

// warmupLeft returns how many warm-up calls j has yet to make in this round. The
// runner's own option comes before Config.Warmup, and that before fallback.
func (s *series) warmupLeft(j *activeJob, fallback int) int {
	if j.runner.options["warmup"] != "" {
		return j.runner.options.Count("warmup") - j.calls
	}
	return *cmp.Or(s.Warmup, &fallback) - j.calls
}

// calibrate sets s.plan from the calls so far. It takes each job's median call, leaving out
// the cold one, and plans for the slowest job.
func (s *series) calibrate() {
	var latency time.Duration
	for _, j := range s.jobs {
		if j.err == nil && !slices.Contains(s.waiting, j) && len(j.result.Iterations) > 1 {
			warm := slices.Sorted(slices.Values(lists.Map(j.result.Iterations[1:], bundle.Iteration.Latency)))
			j.latency = time.Duration(warm[(len(warm)-1)/2])
		}
		if j.err == nil {
			latency = max(latency, j.latency)
		}
	}
	s.plan = newPlan(&s.Config, len(s.jobs), cmp.Or(latency, guessedLatency), s.handover)
	s.plan.oneTurn = slices.ContainsFunc(s.jobs, func(j *activeJob) bool { return j.runner.isLoaded() })
}

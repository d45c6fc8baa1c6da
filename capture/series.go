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
)

// A series is the rounds in which players take turns.
//
// Run one after another, one and the same runner can differ by half. So they
// alternate in short turns, and each round starts from fresh processes, whose
// memory layout and threads differ too.
type series struct {
	Config
	players []*player
	log     progress.Log
	hasGPU  bool

	plan plan // known once the first warm-up has begun
	turn int  // counts on from round to round
}

func (s *series) live() []*player {
	return slices.DeleteFunc(slices.Clone(s.players), func(p *player) bool { return p.err != nil })
}

// takeTurn has each live player do f, one at a time.
func (s *series) takeTurn(f func(*player)) {
	for _, p := range order(s.live(), s.turn) {
		f(p)
		s.rest(p)
	}
	s.turn++
}

// maxSpin is longer than any runtime's threads spin by default.
const maxSpin = 2 * time.Second

// rest waits for p's threads to sleep. Unlike TensorFlow's, those of other
// runtimes spin for a while after a call, on the cores of whoever is next. To
// turn that off would slow their own calls.
func (s *series) rest(p *player) {
	if p.err != nil || p.restless || p.job.Runner.kind.onTensorFlow() {
		return
	}
	if p.restless = !machine.AwaitIdle(p.process.PID(), maxSpin); p.restless {
		s.log.Printf("Warning: the threads of %s keep running between its turns, which slows the others. Is OMP_WAIT_POLICY set?", p.Runner.Spec)
	}
}

// start loads the model in all players at once, as nothing is timed meanwhile.
func (s *series) start(ctx context.Context, round int) {
	var wg sync.WaitGroup
	for _, p := range s.live() {
		wg.Go(func() { p.start(ctx, round, cmp.Or(s.Timeout, defaultTimeout)) })
	}
	wg.Wait()
}

func (s *series) stop() {
	for _, p := range s.players {
		p.stop()
	}
}

func (s *series) run(ctx context.Context) error {
	defer s.stop()
	if s.RequireGPU {
		if err := s.probeGPU(ctx); err != nil {
			return err
		}
	}
	rounds := s.rounds()
	var specs []string
	for _, p := range s.players {
		specs = append(specs, p.Runner.Spec)
	}
	s.log.Printf("Capturing: %s", strings.Join(specs, " "))
	task := s.log.Start(rounds)
	defer task.Done()
	for round := 0; round < rounds && len(s.live()) > 0 && ctx.Err() == nil; round++ {
		task.Stage("round %d of %d", round+1, rounds)
		if err := s.playRound(ctx, round); err != nil {
			return err
		}
		task.Advance()
	}
	return nil
}

func (s *series) playRound(ctx context.Context, round int) error {
	s.start(ctx, round)
	defer s.stop()

	if round == 0 {
		s.pilot()
	}
	for slices.ContainsFunc(s.live(), func(p *player) bool { return s.warmupLeft(p, s.plan.warmup) > 0 }) {
		s.takeTurn(func(p *player) {
			p.run(repeat(bundle.Warmup, min(s.warmupLeft(p, s.plan.warmup), s.plan.maxTurn))...)
		})
	}
	for _, n := range s.plan.timedTurns(round) {
		s.takeTurn(func(p *player) {
			// The first calls of a turn do not count, since another runner has had the caches.
			settle := 1 + n/10
			if p.calls == 0 {
				settle = 0 // with no warm-up, the cold call is wanted
			}
			p.run(slices.Concat(repeat(bundle.Settle, settle), repeat(bundle.Timed, n))...)
		})
	}
	if round == 0 {
		host := machine.Describe(ctx) // while a GPU's clocks are still up
		s.takeTurn(func(p *player) {
			p.Machine = host
			p.saveOutputs()
		})
	}

	// Tracing comes last, since it can leave a process slower.
	firstTraces := map[*player]string{}
	s.takeTurn(func(p *player) { firstTraces[p] = p.trace(bundle.Settle) })
	if err := s.checkDevices(ctx, firstTraces); err != nil {
		return err
	}
	for range split(s.plan.traces, s.plan.rounds)[round] {
		s.takeTurn(func(p *player) {
			p.run(bundle.Settle)
			p.trace(bundle.Traced)
		})
	}
	return nil
}

// warmupLeft is how many warm-up calls p has yet to make in this round.
func (s *series) warmupLeft(p *player, fallback int) int {
	return *cmp.Or(p.job.Runner.warmup, s.Warmup, &fallback) - p.calls
}

// pilot makes the first warm-up calls, and plans by the slowest player's best.
func (s *series) pilot() {
	s.takeTurn(func(p *player) { p.run(repeat(bundle.Warmup, min(pilotCalls, s.warmupLeft(p, pilotCalls)))...) })
	var latency time.Duration
	for _, p := range s.live() {
		if len(p.Iterations) > 1 {
			best := slices.MinFunc(p.Iterations, func(a, b bundle.Iteration) int { return cmp.Compare(a.Latency(), b.Latency()) })
			latency = max(latency, time.Duration(best.Latency()))
		}
	}
	s.plan = newPlan(&s.Config, cmp.Or(latency, guessedLatency))
}

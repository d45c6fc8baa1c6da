package capture

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/tracegap/tracegap/capture/internal/child"
	"github.com/tracegap/tracegap/capture/internal/machine"
	"github.com/tracegap/tracegap/capture/internal/ports"
	"github.com/tracegap/tracegap/capture/internal/tensor"
	"github.com/tracegap/tracegap/internal/atomicfile"
	"github.com/tracegap/tracegap/internal/bundle"
)

// sampleSize values of each output are kept: all of a classifier's.
const sampleSize = 4096

// A player is one job under way: its process of the current round, and what
// it has recorded so far.
type player struct {
	bundle.Capture
	job   Job
	model *subject
	dir   string // for its own files

	argv, vars []string
	setup      [][]string // the requests that make a fresh process ready
	fetches    []string

	process  *child.Runner
	round    int
	calls    int   // that the process has made
	restless bool  // its threads never came to rest after a turn
	err      error // why it dropped out
}

func newPlayer(job Job, cfg *Config, model *subject, dir string) (*player, error) {
	r := job.Runner
	p := &player{job: job, model: model, dir: dir}
	p.Runner = bundle.Runner{
		Spec: r.spec, Measures: r.measures(), Versions: map[string]string{}, Threads: r.threads,
		Timer: r.timer(), TracesFetch: r.kind.async,
	}
	if !r.kind.onTensorFlow() {
		p.Runner.Runtime = r.kind.runtime.Name
	}
	p.Model = model.Model

	feeds, err := model.Feeds(ports.InputChoices{Shapes: cfg.Shapes, Files: cfg.Inputs, Batch: int64(r.batch)})
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(p.path("traces"), 0o700); err != nil {
		return nil, err
	}
	load, err := model.load(dir, r.threads)

	if r.kind.eager {
		p.setup = append(p.setup, []string{"option", "signature", model.Signature})
	}
	for _, key := range slices.Sorted(maps.Keys(r.options)) {
		p.setup = append(p.setup, []string{"option", key, r.options[key]})
	}
	for i, t := range feeds {
		port, file := model.Inputs[i], p.path(fmt.Sprint("input", i))
		err = errors.Join(err, os.WriteFile(file, t.Data, 0o600))
		p.setup = append(p.setup, []string{"feed", p.nameOf(port), t.DType.Name, t.Shape.String(), file})
		p.Inputs = append(p.Inputs, bundle.Input{
			Tensor: bundle.Tensor{Name: port.Name, DType: t.DType.Name, Shape: t.Shape},
			SHA256: fmt.Sprintf("%x", sha256.Sum256(t.Data)),
		})
	}
	for _, port := range model.Outputs {
		if name := p.nameOf(port); !slices.Contains(p.fetches, name) { // Java refuses a tensor twice
			p.fetches = append(p.fetches, name)
			p.setup = append(p.setup, []string{"fetch", name})
		}
	}
	p.setup = append(p.setup, append([]string{"load"}, load...))
	return p, err
}

// nameOf returns what the runner knows port by.
func (p *player) nameOf(port ports.Port) string {
	if p.job.Runner.kind.eager {
		return port.Name
	}
	return port.Tensor
}

func (p *player) path(name string) string { return filepath.Join(p.dir, filepath.FromSlash(name)) }

func (p *player) fail(err error) {
	p.stop()
	p.err = fmt.Errorf("runner %s %w", p.Runner.Spec, err)
}

func (p *player) stop() {
	if p.process != nil {
		p.process.Stop()
		p.process = nil
	}
}

// ask returns want replies of the given length, or else none: p has dropped out.
func (p *player) ask(want, length int, request ...string) [][]string {
	if p.err != nil {
		return nil
	}
	replies, err := p.process.Ask(request...)
	if err == nil && (want >= 0 && len(replies) != want || slices.ContainsFunc(replies, func(r []string) bool { return len(r) != length })) {
		err = p.process.Fail(fmt.Errorf("gave a garbled answer to %q", request[0]))
	}
	if err != nil {
		p.fail(err)
		return nil
	}
	return replies
}

// anyNumber of replies will do.
const anyNumber = -1

// start begins a round in a fresh process.
func (p *player) start(ctx context.Context, round int, timeout time.Duration) {
	var err error
	p.round, p.calls = round, 0
	if p.process, err = child.Start(ctx, p.argv, p.vars, p.path("log"), timeout); err != nil {
		p.fail(fmt.Errorf("did not start: %w", err))
	}
	for _, request := range p.setup {
		for _, reply := range p.ask(anyNumber, 3, request...) {
			if reply[0] == "model" {
				p.Model.SHA256 = reply[2]
			} else {
				p.Runner.Versions[reply[1]] = reply[2]
			}
		}
	}
}

// iterationFields are the word "iteration", a start, four phases and three counters.
const iterationFields = 9

// run makes untraced calls, one for each role, without a pause between them.
func (p *player) run(roles ...bundle.Role) {
	if len(roles) == 0 {
		return
	}
	for i, reply := range p.ask(len(roles), iterationFields, "run", strconv.Itoa(len(roles))) {
		p.record(reply, roles[i], "")
	}
	if p.err == nil {
		p.Iterations[len(p.Iterations)-1].Resident = machine.Resident(p.process.PID())
	}
}

// trace makes a traced call, and returns its file. Only a Traced one goes into the bundle.
func (p *player) trace(role bundle.Role) string {
	entry := fmt.Sprintf("traces/%06d.pb", len(p.Iterations))
	if !p.job.Runner.kind.onTensorFlow() {
		entry = fmt.Sprintf("traces/%06d.json", len(p.Iterations))
	}
	file := p.path(entry)
	if role != bundle.Traced {
		entry = ""
	}
	for _, reply := range p.ask(1, iterationFields, "trace", file) {
		p.record(reply, role, entry)
	}
	return file
}

func (p *player) record(reply []string, role bundle.Role, entry string) {
	it := bundle.Iteration{Round: p.round, Role: role, Trace: entry}
	for i, field := range []*int64{&it.Start, &it.Prepare, &it.Run, &it.Fetch, &it.Release, &it.GCPause, &it.Collections, &it.Live} {
		var err error
		if *field, err = strconv.ParseInt(reply[i+1], 10, 64); err != nil {
			p.fail(fmt.Errorf("gave a garbled time: %w", err))
		}
	}
	for i, length := range it.Phases() {
		if slices.Contains(p.Runner.Timer, bundle.Phases[i]) {
			it.Reported += length
		}
	}
	p.Iterations = append(p.Iterations, it)
	p.calls++
}

// saveOutputs keeps a sample of each result, for checking against other runners.
func (p *player) saveOutputs() {
	replies := p.ask(len(p.fetches), 2, "save", p.path("output"))
	if replies == nil {
		return
	}
	for _, port := range p.model.Outputs {
		i := slices.Index(p.fetches, p.nameOf(port))
		shape, shapeErr := tensor.ParseShape(replies[i][1])
		data, err := os.ReadFile(p.path(fmt.Sprint("output", i)))
		if err := errors.Join(shapeErr, err); err != nil {
			p.fail(fmt.Errorf("gave an unreadable output: %w", err))
			return
		}
		out := bundle.Output{Tensor: bundle.Tensor{Name: port.Name, DType: port.TypeName(), Shape: shape}}
		if dtype, ok := tensor.ByCode(port.Type); ok {
			out.Sample = tensor.Tensor{DType: dtype, Data: data}.Sample(sampleSize)
		}
		p.Outputs = append(p.Outputs, out)
	}
}

func (p *player) writeBundle() error {
	return atomicfile.Write(p.job.Bundle, func(w io.Writer) error { return bundle.Write(w, &p.Capture, os.DirFS(p.dir)) })
}

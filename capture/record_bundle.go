package capture

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/tracegap/tracegap/capture/internal/ports"
	"github.com/tracegap/tracegap/capture/internal/preload"
	"github.com/tracegap/tracegap/capture/internal/progress"
	"github.com/tracegap/tracegap/capture/internal/savedmodel"
	"github.com/tracegap/tracegap/internal/atomicfile"
	"github.com/tracegap/tracegap/internal/bundle"
	"github.com/tracegap/tracegap/internal/plain"
	"github.com/tracegap/tracegap/internal/tfpb"
	"github.com/tracegap/tracegap/internal/units"
	"github.com/tracegap/tracegap/trace"
)

var errNoCalls = errors.New("no call was recorded")

func timestamp() string { return time.Now().UTC().Format(time.RFC3339) }

// write makes the bundle from a recording's folder.
func (r Recorder) write(folder string) error {
	var plan recordingPlan
	data, err := os.ReadFile(filepath.Join(folder, planFile))
	if err == nil {
		err = json.Unmarshal(data, &plan)
	}
	if err != nil {
		return fmt.Errorf("%s: not the folder of a recording: %s: %w", folder, planFile, plain.Cause(err))
	}
	processes, err := preload.Read(os.DirFS(folder))
	if err != nil {
		return fmt.Errorf("%s: %w", folder, err)
	}

	d := draft{recordingPlan: plan, traces: os.DirFS(folder)}
	models := map[string]savedmodel.Identity{}
	for i, p := range processes {
		d.Ungrouped += p.Ungrouped
		for _, g := range p.Groups {
			key := fmt.Sprint(g.Session.Loaded.Unix(), g.Session.Model)
			if _, ok := models[key]; !ok && g.Session.Model != "" {
				models[key] = savedmodel.Identify(g.Session.Model, g.Session.Loaded)
			}
			group := describeGroup(p, g, models[key], plan.Machine)
			group.Process = i + 1
			d.groups = append(d.groups, &draftGroup{group, iterationsOf(g)})
		}
	}
	c, err := d.write(r.Bundle)
	if err == nil {
		progress.Log{W: r.Progress}.Printf("tracegap: wrote %s: %s.", plain.Line(r.Bundle), summary(c))
	}
	return err
}

func summary(c *bundle.Capture) string {
	calls, traced, failed := c.Recording.Ungrouped, 0, 0
	for _, g := range c.Recording.Groups {
		calls += g.Calls
	}
	for _, it := range c.Iterations {
		if it.Trace != "" {
			traced++
		} else if it.Failed {
			failed++
		}
	}
	text := fmt.Sprintf("%s in %s, %d traced", units.Count(int(calls), "call"), units.Count(len(c.Recording.Groups), "group"), traced)
	if failed > 0 {
		text += fmt.Sprintf(", %d failed", failed)
	}
	return text
}

func describeGroup(p *preload.Process, g *preload.Group, model savedmodel.Identity, host bundle.Machine) bundle.Group {
	host.Affinity, host.Cores, host.Env = p.Affinity, cmp.Or(p.Cores, host.Cores), p.Variables
	out := bundle.Group{
		Runner: bundle.Runner{
			Spec: "recorded " + p.Name, Measures: "its own calls of TF_SessionRun", Versions: map[string]string{"tensorflow": p.Version},
		},
		Machine: host, Targets: g.Targets, Language: p.Language, Session: g.Session.Number, ShapesVary: g.ShapesVary, Calls: g.Count,
	}
	if g.Session.ConfigKnown {
		out.Threads, out.Runner.Threads = threadsOf(g.Session.Config)
	}
	describe := func(p preload.Port) bundle.Tensor {
		if g.ShapesVary {
			p.Shape = nil
		}
		return bundle.Tensor{Name: p.Name, DType: ports.Port{Type: p.Type}.TypeName(), Shape: p.Shape}
	}
	var feeds, fetches []string
	for _, port := range g.Feeds {
		out.Inputs, feeds = append(out.Inputs, bundle.Input{Tensor: describe(port)}), append(feeds, port.Name)
	}
	for _, port := range g.Fetches {
		out.Outputs, fetches = append(out.Outputs, bundle.Output{Tensor: describe(port)}), append(fetches, port.Name)
	}
	if g.Session.Model != "" {
		out.Model = bundle.Model{Name: filepath.Base(g.Session.Model), SHA256: model.SHA256, Signature: model.Signature(feeds, fetches)}
	}
	return out
}

// threadsOf words a ConfigProto's thread settings as a runner's are worded.
func threadsOf(config []byte) (text string, intraOp int) {
	var c tfpb.ConfigProto
	if proto.Unmarshal(config, &c) != nil {
		return "", 0
	}
	word := func(n int32) string {
		if n == 0 {
			return "default"
		}
		return strconv.Itoa(int(n))
	}
	intra, inter := c.GetIntraOpParallelismThreads(), c.GetInterOpParallelismThreads()
	if intra == inter {
		return word(intra), int(intra)
	}
	return fmt.Sprintf("intra-op %s, inter-op %s", word(intra), word(inter)), int(intra)
}

func iterationsOf(g *preload.Group) []bundle.Iteration {
	iterations := make([]bundle.Iteration, len(g.Calls))
	for i, c := range g.Calls {
		it := bundle.Iteration{
			Role: bundle.Timed, Start: c.Start, Prepare: min(c.Prepare, bundle.MaxPhase), Run: min(c.Run, bundle.MaxPhase), Live: c.Live,
			Observed: bundle.Observed{
				Failed: c.Has(preload.Failed), Overlapped: c.Has(preload.Overlapped), SelfTraced: c.Has(preload.SelfTraced),
				EarlyInput: c.Has(preload.EarlyInput), ReusedInput: c.Has(preload.ReusedInput), Collected: c.Collected,
			},
		}
		switch {
		case c.Has(preload.Traced) && !it.Failed:
			it.Role, it.Trace = bundle.Traced, g.Trace(c)
		case c.Has(preload.Warmup):
			it.Role = bundle.Warmup
		case it.Failed || it.SelfTraced:
			it.Role = bundle.Settle
		}
		iterations[i] = it
	}
	return iterations
}

// A draft is a recording on its way into a bundle.
type draft struct {
	recordingPlan
	bundle.Recording
	groups []*draftGroup
	traces fs.FS // has the files that the iterations name
}

type draftGroup struct {
	bundle.Group
	iterations []bundle.Iteration
}

// weight is about the time that a group's calls take once they are warm, so
// that a long, single call to restore variables has none.
func (g *draftGroup) weight() (warm float64, succeeded int) {
	var times []int64
	for _, it := range g.iterations {
		if !it.Failed {
			times = append(times, it.Run)
		}
	}
	if len(times) == 0 {
		return 0, 0
	}
	slices.Sort(times)
	made := float64(g.Calls) * float64(len(times)) / float64(len(g.iterations))
	return (made - 1) * float64(times[(len(times)-1)/2]), len(times)
}

// checkTraces drops those that cannot be read, since one would keep the bundle
// from opening, and sets aside the first, in which the tracer starts up.
func (d *draft) checkTraces(g *draftGroup) {
	var traced []*bundle.Iteration
	for i := range g.iterations {
		it := &g.iterations[i]
		if it.Trace == "" {
			continue
		}
		f, err := d.traces.Open(it.Trace)
		if err == nil {
			_, err = trace.Read(context.Background(), f, it.Trace)
			f.Close()
		}
		if err != nil {
			it.Role, it.Trace = bundle.Settle, ""
			d.LostTraces++
			continue
		}
		traced = append(traced, it)
	}
	if len(traced) > 1 {
		traced[0].Role = bundle.Settle
	}
}

// write puts the weightiest group first, and stores them all.
func (d draft) write(path string) (*bundle.Capture, error) {
	if len(d.groups) == 0 {
		return nil, errNoCalls
	}
	type rank struct {
		weight    float64
		succeeded int
	}
	ranks := map[*draftGroup]rank{}
	for _, g := range d.groups {
		weight, succeeded := g.weight()
		ranks[g] = rank{weight, succeeded}
	}
	groups := slices.SortedStableFunc(slices.Values(d.groups), func(a, b *draftGroup) int {
		return cmp.Or(cmp.Compare(ranks[b].weight, ranks[a].weight), cmp.Compare(ranks[b].succeeded, ranks[a].succeeded),
			cmp.Compare(len(b.Outputs), len(a.Outputs)))
	})

	first := groups[0]
	c := &bundle.Capture{Manifest: bundle.Manifest{
		Created: d.Created, Comparison: rand.Text(), Flags: []string{}, Recording: &d.Recording,
		Runner: first.Runner, Model: first.Model, Inputs: first.Inputs, Outputs: first.Outputs, Machine: first.Machine,
	}}
	c.Recording.Skip, c.Recording.Every, c.Recording.Limit = d.Sampling.Skip, d.Sampling.Every, d.Sampling.Limit
	files := renamed{FS: d.traces, names: map[string]string{}}
	for i, g := range groups {
		d.checkTraces(g)
		c.Recording.Groups = append(c.Recording.Groups, g.Group)
		for _, it := range g.iterations {
			if it.Group = i; it.Trace != "" {
				entry := fmt.Sprintf("traces/%06d.pb", len(c.Iterations))
				files.names[entry], it.Trace = it.Trace, entry
			}
			c.Iterations = append(c.Iterations, it)
		}
	}
	return c, atomicfile.Write(path, func(w io.Writer) error { return bundle.Write(w, c, files) })
}

// renamed gives files the names of a bundle's entries.
type renamed struct {
	fs.FS
	names map[string]string
}

func (r renamed) Open(name string) (fs.File, error) { return r.FS.Open(r.names[name]) }

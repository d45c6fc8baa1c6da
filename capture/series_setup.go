package capture

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/tracegap/tracegap/capture/internal/install"
	"github.com/tracegap/tracegap/capture/internal/runners"
	"github.com/tracegap/tracegap/internal/bundle"
	"github.com/tracegap/tracegap/internal/hosted"
	"github.com/tracegap/tracegap/internal/lists"
	"github.com/tracegap/tracegap/internal/runnerspec"
)

// newSeries checks the configuration, installs what is missing, and prepares each
// job in a subfolder of dir. The cheap checks come first, so that a mistake is
// reported before a long download.
func newSeries(ctx context.Context, cfg Config, asked []Job, dir string) (*series, error) {
	cfg.Model = cmp.Or(cfg.Model, runnerspec.Models[0])
	flags := cfg.flags() // They name the user's files, and not the copies.
	copies, _ := hosted.From(ctx)
	cfg.Model, cfg.Inputs = copies.Path(cfg.Model), lists.Map(cfg.Inputs, copies.Input)
	asked = lists.Map(asked, func(job Job) Job { return job.readingCopies(copies) })

	jobs := slices.DeleteFunc(slices.Clone(asked), func(job Job) bool { return job.Runner.isCommand })
	env, err := cfg.env(ctx)
	if err != nil {
		return nil, err
	}
	if cfg.RequireGPU && env.GPUsHidden {
		return nil, errors.New("--require-gpu: CUDA_VISIBLE_DEVICES hides every GPU, so the model would run on the CPU; unset it, or name a GPU in it")
	}
	if cfg.RequireGPU && len(env.GPUs) == 0 && env.Own == (install.Own{}) {
		return nil, errors.New("--require-gpu: nvidia-smi finds no GPU, so the model would run on the CPU; " +
			"install NVIDIA's driver, or start the container with --gpus all")
	}

	s := &series{Config: cfg, log: env.Log, hasGPU: len(env.GPUs) > 0, jobs: make([]*activeJob, len(jobs))}
	var list []Runner
	for _, job := range jobs {
		list = append(list, job.Runner)
	}
	for _, job := range asked {
		if err := job.Runner.checkOptions(s.hasGPU || env.Own.Python != ""); err != nil {
			return nil, err
		}
	}
	err = ensureInstalled(ctx, env, cfg.Install, list, func() (missing []*install.Component, err error) {
		for i, job := range jobs {
			if s.jobs[i] != nil {
				continue
			}
			model, needs, err := job.Runner.kind.open(ctx, env, modelChoice{cmp.Or(job.Runner.options["model"], cfg.Model), cfg.Signature})
			if missing = append(missing, needs...); err == nil && model != nil {
				s.jobs[i], err = newActiveJob(job, &cfg, model, filepath.Join(dir, fmt.Sprint(i+1)))
			}
			if err != nil {
				return nil, err
			}
		}
		return missing, nil
	})
	if err != nil {
		return nil, err
	}

	created, comparison := timestamp(), rand.Text()
	for _, j := range s.jobs {
		j.result.Created, j.result.Comparison, j.result.Flags = created, comparison, flags
		if err := os.CopyFS(j.dir, runners.Files); err != nil {
			return nil, err
		}
		if j.argv, j.vars, err = j.runner.kind.command(ctx, env, j.dir); err != nil {
			return nil, err
		}
		j.vars = append(j.vars, env.ChildEnv(ctx, j.runner.kind.runtime)...)
	}
	giveProbes(ctx, env, s.jobs, dir)
	giveInjection(ctx, env, s.jobs, dir)
	for _, j := range s.jobs { // These come last, and so win.
		j.vars = append(j.vars, j.runner.variables()...)
	}
	if len(jobs) < len(asked) {
		if s.kit, err = newPreloadKit(ctx, env); err != nil {
			return nil, err
		}
	}
	s.addSides(asked, dir, created, comparison)
	return s, nil
}

// addSides makes a job of each command, and lists those with the runners' jobs.
func (s *series) addSides(asked []Job, dir, created, comparison string) {
	names, runners := sideNames(asked), s.jobs
	for i, job := range asked {
		if !job.Runner.isCommand {
			s.sides, runners = append(s.sides, runners[0]), runners[1:]
			continue
		}
		c := &commandJob{Job: job, title: names[i], cfg: &s.Config, kit: s.kit, dir: filepath.Join(dir, fmt.Sprint("command", i+1)), models: modelCache{}}
		c.all.Created, c.all.comparison, c.all.schedule = created, comparison, &bundle.Schedule{Precision: s.Precision}
		s.sides, s.commands = append(s.sides, c), append(s.commands, c)
	}
}

// flags returns the command-line flags that choose cfg's model, inputs and runtimes.
func (cfg *Config) flags() []string {
	flags := []string{}
	add := func(flag string, values ...string) {
		for _, value := range values {
			if value != "" {
				flags = append(flags, flag, value)
			}
		}
	}
	if cfg.Model != runnerspec.Models[0] {
		add("--model", cfg.Model)
	}
	add("--signature", cfg.Signature)
	add("--shape", cfg.Shapes...)
	add("--input", cfg.Inputs...)
	add("--python", cfg.Python)
	add("--libtensorflow", cfg.LibTensorFlow)
	add("--classpath", cfg.Classpath)
	if cfg.RequireGPU {
		flags = append(flags, "--require-gpu")
	}
	return flags
}

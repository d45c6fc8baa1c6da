package capture

import (
	"context"
	"fmt"
	"strings"

	"github.com/tracegap/tracegap/capture/internal/clib"
	"github.com/tracegap/tracegap/capture/internal/install"
	"github.com/tracegap/tracegap/capture/internal/machine"
	"github.com/tracegap/tracegap/internal/runnerspec"
	"github.com/tracegap/tracegap/internal/units"
)

// A Check is one line of [Doctor]'s report: a runner, a built-in model, the C
// compiler, the GPU or the cache folder.
type Check struct {
	Name   string
	Ready  bool
	Detail string // what was found or, if it is not ready, what to do about that
}

// Doctor reports which runners and models are ready on this machine. It installs
// nothing.
func Doctor(ctx context.Context, rt Runtimes) ([]Check, error) {
	env, err := rt.env(ctx)
	if err != nil {
		return nil, err
	}
	var checks []Check
	for _, k := range kinds {
		found, err := diagnose(ctx, env, k)
		c := Check{k.Name, true, found}
		if err != nil {
			c = Check{k.Name, false, err.Error()}
		}
		checks = append(checks, c)
	}
	for _, name := range runnerspec.Models {
		c := Check{name, true, env.Model(name).Path()}
		if !env.Model(name).Installed() {
			c = Check{name, false, "not exported yet; its first use does that, with Python's TensorFlow"}
		}
		checks = append(checks, c)
	}

	gpu := Check{"gpu", false, "nvidia-smi finds no GPU, so runs use the CPU"}
	if env.GPUsHidden {
		gpu.Detail = "CUDA_VISIBLE_DEVICES hides every GPU, so runs use the CPU"
	} else if len(env.GPUs) > 0 {
		gpu = Check{"gpu", true, fmt.Sprintf("%s, driver %s; a capture with --require-gpu tests the runtime and CUPTI on it",
			env.GPUs[0].Name, env.GPUs[0].Driver)}
	}
	cache := Check{"cache", true, env.Cache}
	if free, ok := machine.FreeBytes(env.Cache); ok {
		cache.Detail += ", " + units.Bytes(free) + " free"
	}
	return append(checks, checkCompiler(ctx, env), gpu, cache), nil
}

// checkCompiler says where the C libraries, such as the recorder's, come from.
func checkCompiler(ctx context.Context, env *install.Env) Check {
	if clib.Prebuilt() {
		return Check{"compiler", true, "not needed: this release carries its C libraries, built for glibc " + clib.OldestGlibc + " and later"}
	}
	argv, err := env.Compiler(ctx)
	if err != nil {
		return Check{"compiler", false, err.Error()}
	}
	return Check{"compiler", true, strings.Join(argv, " ")}
}

// diagnose returns what k would run on, or why it cannot run.
func diagnose(ctx context.Context, env *install.Env, k *kind) (string, error) {
	if err := checkKind(ctx, env, k); err != nil {
		return "", err
	}
	for _, c := range k.needs(env) {
		if c == nil || c.Installed() {
			continue
		}
		if err := c.Check(ctx); err != nil {
			return "", err
		}
		return "", fmt.Errorf("%s is not installed; run 'tracegap setup %s' (%s)", c.Title, k.Name, c.Cost())
	}
	return k.locate(env, ctx)
}

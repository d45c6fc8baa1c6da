package capture

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/tracegap/tracegap/capture/internal/install"
	"github.com/tracegap/tracegap/capture/internal/progress"
	"github.com/tracegap/tracegap/internal/runnerspec"
)

// Runtimes says where the runtimes come from. What is not named here is taken
// from the cache folder: $TRACEGAP_CACHE, or "tracegap" in [os.UserCacheDir].
type Runtimes struct {
	Python        string // an interpreter that has each runner's runtime
	LibTensorFlow string // TensorFlow's C library; by default the Python package's
	Classpath     string // the jars of TensorFlow Java 1.0 or later

	Install  bool      // download whatever is missing
	Progress io.Writer // nil for silence
}

func (rt Runtimes) env(ctx context.Context) (*install.Env, error) {
	return install.NewEnv(ctx, install.Own{Python: rt.Python, LibTensorFlow: rt.LibTensorFlow, Classpath: rt.Classpath}, progress.Log{W: rt.Progress})
}

// DefaultRunners returns the runners python and go, and also java if it can run
// here. If it cannot, a line on rt.Progress says how to add it.
func DefaultRunners(ctx context.Context, rt Runtimes) ([]Runner, error) {
	env, err := rt.env(ctx)
	if err != nil {
		return nil, err
	}
	plain := func(name string) Runner {
		r, _ := ParseRunner(name)
		return r
	}
	list, java := []Runner{plain("python"), plain("go")}, plain("java")
	if rt.Classpath != "" { // the user asked for Java, so a problem must be an error later
		return append(list, java), nil
	}

	if err := env.TensorFlow().CheckGPU(); err != nil { // the reason would otherwise be given for Java first
		return nil, err
	}
	jars := env.TensorFlowJava()
	err = checkKind(ctx, env, java.kind)
	if err == nil && !jars.Installed() {
		if err = jars.Check(ctx); err == nil && !rt.Install {
			if tf := env.TensorFlow(); tf == nil || tf.Installed() { // without TensorFlow, the whole run is refused anyway
				err = fmt.Errorf("%s is not installed; add --install (%s)", jars.Title, jars.Cost())
			}
		}
	}
	if err != nil {
		env.Log.Printf("Leaving out Java: %v.", err)
		return list, nil
	}
	return append(list, java), nil
}

// Setup installs what the runners need. It also exports the default model if
// TensorFlow is there or one of the runners needs it; it does not install
// TensorFlow for the model alone.
//
// It downloads only if rt.Install is set. On Linux it then also fetches a C
// compiler if the machine has none and this build of tracegap needs one, even if no
// runner is given. It is safe to interrupt, and to run in two processes at once.
func Setup(ctx context.Context, rt Runtimes, runners ...Runner) error {
	env, err := rt.env(ctx)
	if err != nil {
		return err
	}
	_, err = env.Python(ctx)
	hasTensorFlow := err == nil || slices.ContainsFunc(runners, usesTensorFlow)
	return setUp(ctx, env, rt.Install, runners, hasTensorFlow)
}

// setUp installs what the runners need and, if withModel is set, the default model in their formats.
func setUp(ctx context.Context, env *install.Env, mayDownload bool, runners []Runner, withModel bool) error {
	return ensureInstalled(ctx, env, mayDownload, runners, func() (missing []*install.Component, err error) {
		for _, r := range runners {
			if withModel {
				_, needs, err := r.kind.open(ctx, env, modelChoice{model: runnerspec.Models[0]})
				if missing = append(missing, needs...); err != nil {
					return nil, err
				}
			}
		}
		return missing, nil
	})
}

// ensureInstalled checks every prerequisite of the runners and their models, and
// then installs what is missing.
//
// openModels returns the components that the models still lack. It is called
// before anything is downloaded, and again after each installation until they
// lack nothing, because a model can be converted only once it has been exported.
func ensureInstalled(ctx context.Context, env *install.Env, mayDownload bool, runners []Runner, openModels func() ([]*install.Component, error)) error {
	forModels, err := openModels()
	if err != nil {
		return err
	}
	var forRunners []*install.Component
	for _, r := range runners {
		if err := checkKind(ctx, env, r.kind); err != nil {
			return err
		}
		forRunners = append(forRunners, r.kind.needs(env)...)
	}
	if tf := env.WithTensorFlow(ctx).TensorFlow(); !mayDownload && tf != nil && !tf.Installed() && includes(forModels, tf) && !includes(forRunners, tf) {
		return fmt.Errorf("exporting or converting the model needs TensorFlow for Python; "+
			"point at it with --python, give a --model that needs neither, or add --install (%s)", tf.Cost())
	}
	for err == nil && len(forRunners)+len(forModels) > 0 {
		var components []*install.Component
		for _, c := range slices.Concat(forRunners, forModels) {
			if c != nil && !includes(components, c) {
				components = append(components, c)
			}
		}
		if forRunners, err = nil, env.Ensure(ctx, components, mayDownload); err == nil && len(forModels) > 0 {
			forModels, err = openModels()
		}
	}
	if err != nil || !mayDownload {
		return err
	}
	return fetchCompiler(ctx, env)
}

// checkKind reports a reason why k cannot run that installing would not remove.
func checkKind(ctx context.Context, env *install.Env, k *kind) error {
	for _, c := range k.needs(env) {
		if err := c.CheckGPU(); err != nil {
			return err
		}
	}
	return k.check(ctx, env)
}

// fetchCompiler installs a C compiler if the machine has none. Runners work without
// one, so a failure is only reported. The error is that of ctx.
func fetchCompiler(ctx context.Context, env *install.Env) error {
	if c := env.CompilerComponent(ctx); c != nil {
		if err := env.Ensure(ctx, []*install.Component{c}, true); err != nil && ctx.Err() == nil {
			env.Log.Printf("Going on without a C compiler: %v", err)
		}
	}
	return ctx.Err()
}

// includes reports whether list has a component that installs into c's folder.
func includes(list []*install.Component, c *install.Component) bool {
	return slices.ContainsFunc(list, func(d *install.Component) bool { return d != nil && d.Dir == c.Dir })
}

package capture

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/tracegap/tracegap/capture/internal/install"
	"github.com/tracegap/tracegap/capture/internal/kit"
	"github.com/tracegap/tracegap/capture/internal/progress"
	"github.com/tracegap/tracegap/internal/runnerspec"
)

// A KitHost describes the Linux host that [DownloadKit] makes a kit for. Every field may be left out.
type KitHost struct {
	// Arch is amd64 or arm64. By default it is amd64, except that a Linux machine makes a kit
	// without GPU builds for its own architecture.
	Arch string
	// GPU asks for the runtimes' CUDA builds, with CUDA's libraries and CUPTI.
	GPU bool
	// Python is the version of a Python that the host has, such as "3.11". By default the
	// kit brings a Python of its own.
	Python string
	// Glibc is the version of the host's glibc, or any older one. By default it is "2.28".
	Glibc string
}

// Check returns an error if a field of h has a value that no kit can be made for.
func (h KitHost) Check() error {
	_, err := install.NewKitMaker(kit.Target(h), progress.Log{})
	return err
}

// DownloadKit makes a kit in dir: a folder with everything that [Setup] would download for
// the runners, and its checksums. [SetupFromKit] installs it on a host with no network.
//
// With no runners, the kit is for python and go, and for java too if this machine has Maven.
// dir must be new, empty or an earlier kit, which is replaced only once the new one is whole.
// Progress goes to w, unless that is nil.
func DownloadKit(ctx context.Context, dir string, host KitHost, w io.Writer, runners ...Runner) error {
	log := progress.Log{W: w}
	maker, err := install.NewKitMaker(kit.Target(host), log)
	if err != nil {
		return err
	}
	if len(runners) == 0 {
		names := []string{"python", "go"}
		if err := install.CheckMaven(); err != nil {
			log.Printf("Leaving out Java: %v.", err)
		} else {
			names = append(names, "java")
		}
		runners, _ = runnersNamed(names) // the names are right
	}
	names, err := kindNames(runners)
	if err != nil {
		return err
	}
	if err := maker.Download(ctx, dir, names, kitComponents(maker.Env, runners)); err != nil {
		return err
	}
	if slices.ContainsFunc(runners, loadsONNX) && !slices.ContainsFunc(runners, usesTensorFlow) {
		log.Printf("It has no TensorFlow, so --model must be an ONNX file. For the built-in models, add python to the kit's runtimes.")
	}
	log.Printf("Copy the folder and tracegap to the host, and run there: tracegap setup --from DIR")
	return nil
}

// kitComponents returns what a kit for the runners holds. The built-in models are not among
// them: the host exports those with the kit's TensorFlow, which needs no network.
func kitComponents(env *install.Env, runners []Runner) (components []*install.Component) {
	var needed []*install.Component
	for _, r := range runners {
		needed = append(needed, r.kind.needs(env)...)
	}
	if slices.ContainsFunc(runners, usesTensorFlow) {
		if needed = append(needed, env.TensorFlow()); slices.ContainsFunc(runners, loadsONNX) {
			needed = append(needed, env.Converter())
		}
	}
	for _, c := range append(needed, env.CompilerForKit()) {
		if c != nil && !includes(components, c) {
			components = append(components, c)
		}
	}
	return components
}

// SetupFromKit is like [Setup], but installs from a kit that [DownloadKit] made, and never
// uses the network. It installs nothing unless every file of the kit matches its checksum
// and the kit fits this machine. rt.Install is ignored.
//
// With no runners, it installs those that the kit was made for, less java if there is no
// JDK. It returns the runners that are ready.
func SetupFromKit(ctx context.Context, dir string, rt Runtimes, runners ...Runner) ([]Runner, error) {
	env, err := rt.env(ctx)
	if err != nil {
		return nil, err
	}
	k, err := kit.Open(ctx, dir)
	if err != nil {
		return nil, err
	}
	inKit, err := runnersNamed(k.Runners)
	if err != nil {
		return nil, fmt.Errorf("%s: the kit is from another version of tracegap: %w", dir, err)
	}
	names, err := kindNames(slices.Concat(inKit, runners))
	if err != nil {
		return nil, err
	}
	if len(runners) == 0 {
		runners = withoutUnusableJava(ctx, env, inKit)
	}
	for _, r := range runners { // No other kit would mend these problems, so they come first.
		if err := checkKind(ctx, env, r.kind); err != nil {
			return nil, err
		}
	}
	if err := env.UseKit(ctx, k, names); err != nil {
		return nil, err
	}
	// An ONNX runner gets the default model only if the kit has the tools to convert it.
	converter := env.Converter()
	canConvert := converter != nil && env.KitHas(converter)
	if err := setUp(ctx, env, true, runners, canConvert || slices.ContainsFunc(runners, usesTensorFlow)); err != nil {
		return nil, err
	}
	return runners, nil
}

// withoutUnusableJava returns the runners less java, if there are others and there is no JDK.
func withoutUnusableJava(ctx context.Context, env *install.Env, runners []Runner) []Runner {
	others := slices.DeleteFunc(slices.Clone(runners), func(r Runner) bool { return r.kind.Name == runnerspec.Java.Name })
	if len(others) == 0 || len(others) == len(runners) {
		return runners
	}
	if _, err := install.FindJDK(ctx); err != nil {
		env.Log.Printf("Leaving out Java: %v.", err)
		return others
	}
	return runners
}

func usesTensorFlow(r Runner) bool { return r.kind.usesTensorFlow() }

func loadsONNX(r Runner) bool {
	return r.kind.runtime == install.ONNXRuntime || r.kind.runtime == install.TVM
}

// runnersNamed returns the runner of each name, with no options.
func runnersNamed(names []string) (runners []Runner, err error) {
	for _, name := range names {
		k, err := findKind(name)
		if err != nil {
			return nil, err
		}
		runners = append(runners, Runner{spec: name, kind: k})
	}
	return runners, nil
}

// kindNames returns the runners' names without their options, each once.
func kindNames(runners []Runner) (names []string, err error) {
	for _, r := range runners {
		if r.kind == nil {
			return nil, fmt.Errorf("capture: a kit is for runners from ParseRunner, and %q is not one", r)
		}
		if !slices.Contains(names, r.kind.Name) {
			names = append(names, r.kind.Name)
		}
	}
	return names, nil
}

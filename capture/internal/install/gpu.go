package install

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"time"

	"github.com/tracegap/tracegap/capture/internal/child"
	"github.com/tracegap/tracegap/capture/internal/machine"
)

// This file chooses between the CPU and the GPU builds of the runtimes.

// newestCapability is the newest major compute capability that the pinned TensorFlow
// runs on. It is built with CUDA 12.5, and on later cards, from Blackwell on, its
// kernels fail with CUDA_ERROR_INVALID_PTX.
const newestCapability = 9

// namesDevice matches a value of CUDA_VISIBLE_DEVICES whose first entry can be a
// device. CUDA takes any other value, such as an empty one or -1, to hide them all.
var namesDevice = regexp.MustCompile(`^\s*(\d|GPU-|MIG-)`)

// findGPUs sets the fields of e that describe the GPUs.
func (e *Env) findGPUs(ctx context.Context) {
	e.GPUs = machine.GPUs(ctx)
	if visible, set := os.LookupEnv("CUDA_VISIBLE_DEVICES"); set && !namesDevice.MatchString(visible) {
		e.GPUs, e.GPUsHidden = nil, len(e.GPUs) > 0
	}
	if !e.CUDA() {
		return
	}
	name := e.GPUs[0].Name
	if major, minor := computeCapability(ctx, name); major > newestCapability {
		e.gpuTooNew = fmt.Errorf("the %s (compute capability %d.%d) is too new for the TensorFlow %s that tracegap installs, which runs on up to %d.0; "+
			"point --python, --libtensorflow or --classpath at a TensorFlow that supports it, use the runners onnxruntime and torch, "+
			"or set CUDA_VISIBLE_DEVICES=-1 to run on the CPU", name, major, minor, tensorFlowVersion, newestCapability)
	}
}

// computeCapability returns that of the cards with the given name, or 0.0 if it is unknown.
// It has a query of its own, because an old driver refuses any query that asks for it.
func computeCapability(ctx context.Context, name string) (major, minor int) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second) // nvidia-smi hangs if the driver does
	defer cancel()
	out, _ := child.Command(ctx, "nvidia-smi", "--format=csv,noheader", "--query-gpu=name,compute_cap").Output()
	for line := range strings.Lines(string(out)) {
		capability, isCard := strings.CutPrefix(line, name+", ")
		if _, err := fmt.Sscanf(capability, "%d.%d\n", &major, &minor); isCard && err == nil {
			return major, minor
		}
	}
	return 0, 0
}

// CUDA reports whether there is a visible GPU on a platform that has GPU builds.
func (e *Env) CUDA() bool {
	return len(e.GPUs) > 0 && runtime.GOOS == "linux" && runtime.GOARCH == "amd64"
}

// chooseBuild returns the cache's folder for a component that belongs to p, and whether
// it is the GPU build, which is kept apart from the CPU's.
func (e *Env) chooseBuild(p *Package, name string) (dir string, cuda bool) {
	dir = filepath.Join(e.Cache, name)
	complete := func(dir string) bool { return exists(filepath.Join(dir, completeMark)) }
	switch {
	case e.target != nil:
		// A GPU kit needs no GPU to be installed, as on a cluster's login node.
		cuda = e.target.GPU
	case e.CUDA() && e.gpuError(p) == nil:
		cuda = true
	default:
		// A GPU build also runs on the CPU, so one that is there saves a download.
		cuda = !complete(dir) && complete(dir+"-cuda")
	}
	if cuda {
		dir += "-cuda"
	}
	return dir, cuda
}

// gpuError says why the pinned version of p cannot run models on this machine's GPU, or is nil.
func (e *Env) gpuError(p *Package) error {
	if p != TensorFlow {
		return nil
	}
	return e.gpuTooNew
}

// modelToolEnv returns the environment of a script that exports or converts a model,
// with vars added. The script is kept off a GPU that TensorFlow would fail on.
func (e *Env) modelToolEnv(vars ...string) []string {
	if e.gpuTooNew != nil {
		vars = append(vars, "CUDA_VISIBLE_DEVICES=-1")
	}
	return append(append(os.Environ(), noTelemetry), vars...)
}

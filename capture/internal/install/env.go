// Package install finds the runtimes that runners need, and installs those that
// are missing into the user's cache folder.
//
// An [Env] describes this machine and any runtimes that the user supplied. Its
// methods return a [Component] for each thing that can be installed, and
// [Env.Ensure] installs a list of those. For a host with no network, a [KitMaker]
// downloads them elsewhere, and [Env.UseKit] installs them from what it made.
package install

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/tracegap/tracegap/capture/internal/kit"
	"github.com/tracegap/tracegap/capture/internal/progress"
	"github.com/tracegap/tracegap/internal/bundle"
)

// Own holds the paths of runtimes that the user supplied, which are used instead
// of those in the cache. Each may be empty.
type Own struct{ Python, LibTensorFlow, Classpath string }

// An Env knows where each runtime comes from on this machine: from the user, or
// from the cache folder.
type Env struct {
	Own   Own
	Cache string // the cache folder, which may not exist yet
	Log   progress.Log

	GPUs       []bundle.GPU // the cards that a runner can use, starting with the one that it will
	GPUsHidden bool         // the machine has GPUs, but CUDA_VISIBLE_DEVICES hides them all
	gpuTooNew  error        // set if the pinned TensorFlow cannot run on the first of GPUs

	target     *kit.Target // the hosts to choose builds for while a kit is made or used, or nil
	kit        *kit.Kit    // what to install from instead of the network, or nil
	kitCommand string      // the command that makes a kit which fits this machine
}

// NewEnv finds the cache folder and the GPUs. It installs and creates nothing.
func NewEnv(ctx context.Context, own Own, log progress.Log) (*Env, error) {
	cache, err := cacheDir()
	e := &Env{Own: own, Cache: cache, Log: log}
	e.findGPUs(ctx)
	return e, err
}

// noTelemetry stops ONNX Runtime from sending reports of its use, as it otherwise does.
const noTelemetry = "ORT_DISABLE_TELEMETRY=1"

// ChildEnv returns the environment variables to set for a runner that uses p. If
// pip installed CUDA's libraries beside p, they point at those, CUPTI included.
func (e *Env) ChildEnv(ctx context.Context, p *Package) (env []string) {
	env = []string{noTelemetry}
	if os.Getenv("TF_CPP_MIN_LOG_LEVEL") == "" {
		env = append(env, "TF_CPP_MIN_LOG_LEVEL=1") // keep the end of a log for warnings and errors
	}
	if os.Getenv("CUDA_DEVICE_ORDER") == "" {
		env = append(env, "CUDA_DEVICE_ORDER=PCI_BUS_ID") // number the cards as nvidia-smi does
	}
	dir, err := e.packageDir(ctx, p, p.Name)
	if err != nil {
		return env // there is no such Python package, so CUDA must come from elsewhere
	}
	return append(env, cudaEnv(filepath.Join(filepath.Dir(dir), "nvidia"))...)
}

// cudaEnv returns the variables that make a process use the CUDA packages that
// pip installed in the folder nvidia.
func cudaEnv(nvidia string) (env []string) {
	var libs []string
	packages, _ := os.ReadDir(nvidia)
	for _, p := range packages {
		if lib := filepath.Join(nvidia, p.Name(), "lib"); exists(lib) {
			libs = append(libs, lib)
		}
	}
	if len(libs) > 0 {
		env = append(env, prepend("LD_LIBRARY_PATH", libs...))
	}
	// Kernels compiled at run time need ptxas and libdevice, which only the
	// Python package would find by itself.
	if nvcc := filepath.Join(nvidia, "cuda_nvcc"); exists(nvcc) {
		env = append(env, prepend("PATH", filepath.Join(nvcc, "bin")))
		if flags := os.Getenv("XLA_FLAGS"); !strings.Contains(flags, "xla_gpu_cuda_data_dir") {
			env = append(env, strings.TrimSpace("XLA_FLAGS=--xla_gpu_cuda_data_dir='"+nvcc+"' "+flags))
		}
	}
	return env
}

// prepend returns a setting of a variable such as PATH that has dirs before its
// current value.
func prepend(variable string, dirs ...string) string {
	if old := os.Getenv(variable); old != "" {
		dirs = append(dirs, old)
	}
	return variable + "=" + strings.Join(dirs, string(os.PathListSeparator))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// cacheVariable is the environment variable that moves the cache folder.
const cacheVariable = "TRACEGAP_CACHE"

func cacheDir() (string, error) {
	if dir := os.Getenv(cacheVariable); dir != "" {
		return filepath.Abs(dir)
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("no cache folder (%w); set %s", err, cacheVariable)
	}
	return filepath.Join(dir, "tracegap"), nil
}

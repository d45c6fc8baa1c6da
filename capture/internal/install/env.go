package install

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/tracegap/tracegap/capture/internal/machine"
	"github.com/tracegap/tracegap/capture/internal/progress"
	"github.com/tracegap/tracegap/internal/bundle"
)

// Own points at runtimes that the user already has. Each may be empty.
type Own struct{ Python, LibTensorFlow, Classpath string }

// An Env is where runtimes come from on this machine.
type Env struct {
	Own   Own
	Cache string
	GPUs  []bundle.GPU
	Log   progress.Log
}

// NewEnv looks at the machine, and changes nothing.
func NewEnv(ctx context.Context, own Own, log progress.Log) (*Env, error) {
	cache, err := cacheDir()
	return &Env{Own: own, Cache: cache, GPUs: machine.GPUs(ctx), Log: log}, err
}

// CUDA reports whether the GPU builds are the ones to install.
func (e *Env) CUDA() bool {
	return len(e.GPUs) > 0 && runtime.GOOS == "linux" && runtime.GOARCH == "amd64"
}

func (e *Env) dir(name string) string {
	if e.CUDA() {
		name += "-cuda"
	}
	return filepath.Join(e.Cache, name)
}

// ChildEnv returns the variables that every runner of p gets. The CUDA libraries,
// CUPTI among them, are those that pip put beside p, if it did.
func (e *Env) ChildEnv(ctx context.Context, p *Package) (env []string) {
	if os.Getenv("TF_CPP_MIN_LOG_LEVEL") == "" {
		env = append(env, "TF_CPP_MIN_LOG_LEVEL=1") // keep the end of a log for warnings and errors
	}
	if os.Getenv("CUDA_DEVICE_ORDER") == "" {
		env = append(env, "CUDA_DEVICE_ORDER=PCI_BUS_ID") // number the cards as nvidia-smi does
	}
	dir, err := e.packageDir(ctx, p, p.Name)
	if err != nil {
		return env // the runners do without Python, and bring their own CUDA
	}
	return append(env, cudaEnv(filepath.Join(filepath.Dir(dir), "nvidia"))...)
}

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

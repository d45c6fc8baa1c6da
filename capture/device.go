package capture

import (
	"context"
	"errors"
	"fmt"

	"github.com/tracegap/tracegap/internal/bundle"
	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/trace"
)

const (
	cpuRemedy = "check that nvidia-smi lists a GPU, that CUDA_VISIBLE_DEVICES does not hide it, " +
		"and that this runtime is a GPU build that finds its CUDA libraries"
	cuptiRemedy = "put libcupti on LD_LIBRARY_PATH, stop any other profiler, and permit profiling: run as root " +
		"(in Docker, with --cap-add SYS_ADMIN), or load the driver with NVreg_RestrictProfilingToAdminUsers=0"
)

// probeGPU traces one call in processes of its own, so that a fault shows at
// once and no timed process has been traced.
func (s *series) probeGPU(ctx context.Context) error {
	s.log.Printf("Checking that the GPU is used and recorded.")
	s.start(ctx, 0)
	defer s.stop()
	traces := map[*player]string{}
	s.takeTurn(func(p *player) {
		traces[p] = p.trace(bundle.Settle)
		p.Iterations = nil
	})
	return s.checkDevices(ctx, traces)
}

// checkDevices learns from a trace of each player where it really ran.
// All must be on one kind of device, and stay there.
func (s *series) checkDevices(ctx context.Context, traces map[*player]string) error {
	var first *player
	for _, p := range s.live() {
		t, err := trace.Open(ctx, traces[p])
		if err != nil {
			p.fail(p.process.Fail(fmt.Errorf("wrote an unreadable trace: %w", errors.Unwrap(err))))
			continue
		}
		gpu, device := model.Unwrap(t).Timelines[0].GPU, "GPU"
		if gpu == model.NoGPU {
			device = "CPU"
		}
		switch spec := p.Runner.Spec; {
		case s.RequireGPU && gpu == model.NoGPU:
			return p.process.Fail(fmt.Errorf("--require-gpu: runner %s ran on the CPU; %s", spec, cpuRemedy))
		case s.RequireGPU && gpu == model.GPUUnseen:
			return p.process.Fail(fmt.Errorf("--require-gpu: runner %s used the GPU, but CUPTI recorded nothing; %s", spec, cuptiRemedy))
		case p.Runner.Device != "" && p.Runner.Device != device:
			return p.process.Fail(fmt.Errorf("runner %s moved from the %s to the %s between rounds", spec, p.Runner.Device, device))
		case first != nil && first.Runner.Device != device:
			onCPU, onGPU := p, first
			if device == "GPU" {
				onCPU, onGPU = first, p
			}
			return onCPU.process.Fail(fmt.Errorf("runner %s ran on the CPU and %s on the GPU, so they cannot be compared; %s",
				onCPU.Runner.Spec, onGPU.Runner.Spec, cpuRemedy))
		case first == nil && p.Runner.Device == "" && s.hasGPU && gpu == model.NoGPU:
			s.log.Printf("Warning: this machine has a GPU, but the model runs on the CPU. --require-gpu shows why.")
		}
		if p.Runner.Device = device; first == nil {
			first = p
		}
	}
	return nil
}

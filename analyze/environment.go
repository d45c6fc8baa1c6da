package analyze

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tracegap/tracegap/internal/bundle"
)

// environment flattens a manifest into facts that can be set side by side.
func environment(m *bundle.Manifest) map[string]string {
	env := map[string]string{
		"measures":     m.Runner.Measures,
		"model":        m.Model.Name,
		"model_sha256": m.Model.SHA256,
		"signature":    m.Model.Signature,
		"inputs":       describeInputs(m.Inputs),
		"device":       m.Runner.Device,
		"threads":      "default",
		"os":           m.Machine.OS,
		"cpu":          m.Machine.CPU,
		"cores":        strconv.Itoa(m.Machine.Cores),
		"affinity":     m.Machine.Affinity,
	}
	if m.Runner.Threads > 0 {
		env["threads"] = strconv.Itoa(m.Runner.Threads)
	}
	for name, version := range m.Runner.Versions {
		env["version."+name] = version
	}
	for name, value := range m.Machine.Env {
		env["env."+name] = value
	}
	for i, gpu := range m.Machine.GPUs {
		key := "gpu." + strconv.Itoa(i)
		env[key], env[key+".driver"] = gpu.Name, gpu.Driver
		env[key+".clocks"] = fmt.Sprintf("SM %s of %s, memory %s", gpu.SMClock, gpu.MaxSMClock, gpu.MemoryClock)
	}
	return env
}

func describeInputs(inputs []bundle.Input) string {
	return strings.Join(each(inputs, func(in bundle.Input) string {
		return in.DType + strings.ReplaceAll(fmt.Sprint(in.Shape), " ", ",")
	}), ", ")
}

// outputsMatch is nil unless both sides should have given the same results, or did.
func (p pair) outputsMatch() *bool {
	if !p.captured() {
		return nil
	}
	a, b := p.a.Capture, p.b.Capture
	sameInput := func(x, y bundle.Input) bool { return x.SHA256 == y.SHA256 && slices.Equal(x.Shape, y.Shape) }
	sampled := slices.ContainsFunc(slices.Concat(a.Outputs, b.Outputs), func(o bundle.Output) bool { return len(o.Sample) > 0 })
	if !sampled || !slices.EqualFunc(a.Inputs, b.Inputs, sameInput) {
		return nil
	}
	match := slices.EqualFunc(a.Outputs, b.Outputs, sameOutput)
	if origin(a.Model) == origin(b.Model) && a.Model.Signature == b.Model.Signature {
		return &match
	}
	// Nothing ties a file that the user converted to its source, but its results.
	varies := func(o bundle.Output) bool { return len(o.Sample) > 0 && slices.Min(o.Sample) < slices.Max(o.Sample) }
	if match && p.acrossRuntimes() && slices.ContainsFunc(a.Outputs, varies) {
		return &match
	}
	return nil
}

// Floating-point outputs match within the larger of two tolerances. They pass
// another order of summation or TF32 kernels, and fail another input or weights.
const (
	spreadTolerance = 1e-2 // of the distance from the least value to the greatest
	sizeTolerance   = 1e-3 // of the greatest magnitude
)

func sameOutput(a, b bundle.Output) bool {
	if a.DType != b.DType || !slices.Equal(a.Shape, b.Shape) {
		return false
	}
	var tolerance float64
	finite := slices.DeleteFunc(slices.Concat(a.Sample, b.Sample), func(v float64) bool { return math.IsNaN(v - v) })
	if len(finite) > 0 && strings.Contains(a.DType, "float") {
		lo, hi := slices.Min(finite), slices.Max(finite)
		tolerance = max(spreadTolerance*(hi-lo), sizeTolerance*max(hi, -lo))
	}
	return slices.EqualFunc(a.Sample, b.Sample, func(x, y float64) bool {
		return x == y || math.Abs(x-y) <= tolerance || math.IsNaN(x) && math.IsNaN(y)
	})
}

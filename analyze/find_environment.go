package analyze

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tracegap/tracegap/internal/model"
)

// minClockChange is more than a GPU's boost wanders by.
const minClockChange = 0.10

// environmentFacts are those that can change a model's speed, besides variables.
var environmentFacts = []struct{ key, subject string }{
	{"threads", "thread settings"}, {"cpu", "CPUs"}, {"cores", "core counts"},
	{"affinity", "CPU affinities"}, {"gpu.0.driver", "GPU drivers"},
}

// runtimeTitles name the runtimes, whose versions compare when both sides ran the same.
var runtimeTitles = map[string]string{"tensorflow": "TensorFlow", "onnxruntime": "ONNX Runtime", "torch": "PyTorch", "tvm": "TVM"}

func differentEnvironment(e evidence) *Finding {
	p := e.contrast.pair
	var facts remarkList
	var subjects []string
	differ := func(subject, a, b string) {
		if a != b {
			subjects = append(subjects, subject)
		}
		facts.add(a != b, "The %s differ: %s in A, %s in B.", subject, cmp.Or(a, "none"), cmp.Or(b, "none"))
	}
	if !e.unknown("device") {
		differ("devices", e.A.Device, e.B.Device)
	}
	if a, b := p.a.gpuName(), p.b.gpuName(); a != "" && b != "" {
		differ("GPUs", a, b)
	}
	if a, b := e.A.Environment, e.B.Environment; p.captured() {
		for _, fact := range environmentFacts {
			if !e.unknown(fact.key) {
				differ(fact.subject, a[fact.key], b[fact.key])
			}
		}
		if name := p.a.runtime(); !p.acrossRuntimes() && !e.unknown("version."+name) {
			differ(cmp.Or(runtimeTitles[name], name)+" versions", a["version."+name], b["version."+name])
		}
		both := maps.Clone(a)
		maps.Copy(both, b)
		for _, key := range slices.Sorted(maps.Keys(both)) {
			if name, ok := strings.CutPrefix(key, "env."); ok {
				differ("values of "+name, a[key], b[key])
			}
		}
		if a, b := p.a.gpuClock(), p.b.gpuClock(); a > 0 && b > 0 && math.Abs(a-b) > minClockChange*max(a, b) {
			differ("GPU clocks", fmt.Sprintf("%.0f MHz", a), fmt.Sprintf("%.0f MHz", b))
		}
	}
	if len(facts) == 0 {
		return nil
	}
	for _, s := range e.sides() {
		if c := s.this.run.Capture; c != nil {
			facts.add(c.Runner.Threads > c.Machine.Cores && c.Machine.Cores > 0, "%s has more threads (%d) than cores (%d), so they get in each other's way.",
				strings.ToUpper(s.name), c.Runner.Threads, c.Machine.Cores)
		}
	}
	return &Finding{
		Saw:     strings.Join(facts, " "),
		Cause:   "Any gap may come from this, not from the language or runtime.",
		Try:     "Unless this difference is what you are measuring, make it the same on both sides.",
		Because: "the " + listed(subjects) + " differ",
	}
}

// gpuClock is the SM clock, in MHz, after a capture's timed calls, or 0.
func (m *measured) gpuClock() float64 {
	if gpus := m.Capture.Machine.GPUs; len(gpus) > 0 && m.GPU != model.NoGPU {
		mhz, _ := strconv.ParseFloat(strings.TrimSuffix(gpus[0].SMClock, " MHz"), 64)
		return mhz
	}
	return 0
}

package capture

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tracegap/tracegap/internal/plain"
)

// A Runner is a way to call a model, with its options. Get one from [ParseRunner].
type Runner struct {
	spec string
	kind *kind

	// The options that every kind takes. Their zero values are the defaults.
	threads, batch int
	warmup         *int
	model          string
	callTimer      bool

	options map[string]string // the kind's own, as far as given
}

// maxCount bounds an option's number, well above any real use.
const maxCount = 1 << 20

var commonOptions = []string{"batch", "model", "threads", "timer", "warmup"}

// ParseRunner reads a name with options, such as "go" or "java:threads=1,batch=8".
func ParseRunner(spec string) (Runner, error) {
	name, options, hasOptions := strings.Cut(spec, ":")
	k, err := findKind(name)
	r := Runner{spec: spec, kind: k, options: map[string]string{}}
	if err != nil || !hasOptions {
		return r, err
	}
	seen := map[string]bool{}
	for option := range strings.SplitSeq(options, ",") {
		key, value, _ := strings.Cut(option, "=")
		if seen[key] {
			return r, fmt.Errorf("%s: %s is given twice", spec, key)
		}
		if err := r.set(key, value); err != nil {
			return r, fmt.Errorf("%s: %w", spec, err)
		}
		seen[key] = true
	}
	return r, nil
}

func (r *Runner) set(key, value string) error {
	count := func(into *int, least int) (err error) {
		if *into, err = strconv.Atoi(value); err != nil || *into < least || *into > maxCount {
			return fmt.Errorf("%s takes a whole number from %d to %d", key, least, maxCount)
		}
		return nil
	}
	oneOf := func(values ...string) error {
		if !slices.Contains(values, value) {
			return fmt.Errorf("%s takes one of: %s", key, strings.Join(values, ", "))
		}
		return nil
	}
	switch key {
	case "threads":
		return count(&r.threads, 1)
	case "batch":
		return count(&r.batch, 1)
	case "warmup":
		r.warmup = new(int)
		return count(r.warmup, 0)
	case "timer":
		r.callTimer = value == "call"
		return oneOf("result", "call")
	case "model":
		if r.model = value; value == "" {
			return fmt.Errorf("%s takes a built-in model's name or a model's path", key)
		}
		return nil
	}
	r.options[key] = value
	switch {
	case r.kind.options[key] != nil:
		return oneOf(r.kind.options[key]...)
	case slices.Contains(r.kind.counts, key):
		return count(new(int), 0)
	case slices.Contains(r.kind.files, key):
		if value == "" {
			return fmt.Errorf("%s takes a file", key)
		}
		return nil
	}
	known := slices.AppendSeq(slices.Concat(commonOptions, r.kind.counts, r.kind.files), maps.Keys(r.kind.options))
	slices.Sort(known)
	return fmt.Errorf("unknown option %q; %s takes: %s", key, r.kind.name, strings.Join(known, ", "))
}

// String returns the text that r was parsed from.
func (r Runner) String() string { return r.spec }

// checkOptions reports an option that cannot be met, before anything is installed for it.
func (r Runner) checkOptions(mayHaveGPU bool) error {
	for _, key := range slices.Sorted(maps.Keys(r.options)) {
		value := r.options[key]
		if !mayHaveGPU && slices.Contains(r.kind.gpuOptions, key+"="+value) {
			return fmt.Errorf("runner %s: %s=%s needs a GPU, and nvidia-smi finds none", r, key, value)
		}
		if slices.Contains(r.kind.files, key) {
			if _, err := os.Stat(value); err != nil {
				return fmt.Errorf("%s: %w", value, plain.Cause(err))
			}
		}
	}
	return nil
}

// timer lists the phases that r's own timer covers.
func (r Runner) timer() []string {
	if r.callTimer {
		return []string{"run"}
	}
	return []string{"prepare", "run", "fetch"}
}

// measures tells a report's reader what was timed.
func (r Runner) measures() string {
	switch {
	case r.options["tensor"] == "nested":
		return "the C API, with an emulation of how tfgo builds tensors from nested slices and frees them by finalizer"
	case r.options["sync"] == "tiny" || r.options["sync"] == "devices":
		return r.kind.measures + ", and waited for without copying its output"
	case r.options["graph"] == "true":
		return "a PyTorch module, replayed as a CUDA graph"
	case r.options["library"] != "":
		return "TVM's Relax virtual machine, with the kernels of " + filepath.Base(r.options["library"])
	}
	return r.kind.measures
}

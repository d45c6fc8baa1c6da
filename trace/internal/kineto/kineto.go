// Package kineto reads the Chrome traces that PyTorch's profiler writes, on a CPU, CUDA
// or ROCm. Kineto is the tracing library behind that profiler. The package also reads the
// traces of torch.autograd.profiler, which came before it.
package kineto

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/internal/runtimes"
	"github.com/tracegap/tracegap/trace/internal/activity"
	"github.com/tracegap/tracegap/trace/internal/chrome"
	"github.com/tracegap/tracegap/trace/internal/repeat"
)

// Producer reads what torch.profiler exports.
var Producer = chrome.Producer{
	MatchesEvent: matchesEvent,
	Start: func(run *model.Run) chrome.Consumer {
		return &reader{run: run, log: activity.NewLog(run.Losses), categories: map[string]*nameCache{}, costs: costs{}, gpus: map[int]bool{}, gpu: model.Host}
	},
}

// cudaDevice is the "Device Type" of an allocation on a CUDA or ROCm GPU.
const cudaDevice = "1"

var lossCategory = model.Loss{Name: "unknown_category", Meaning: "event given no time: its category is not one of PyTorch's for a CPU, CUDA or ROCm"}

// matchesEvent reports whether e is Kineto's. A category such as "cpu_op" is proof
// enough. Other programs use plain words such as "kernel" too, so an event in such a
// category must also have one of Kineto's arguments.
func matchesEvent(e *chrome.Event) bool {
	if isLegacyOp(e) {
		return true
	}
	if c := categories[e.Category]; c == unknown || c == redundant {
		return false
	}
	return strings.Contains(e.Category, "_") || e.Arg("correlation") != "" || e.Arg("External id") != "" ||
		e.Category == "kernel" && e.Arg("stream") != ""
}

// A reader is the consumer for Producer. It classifies each event, and adds it to an
// activity.Log.
type reader struct {
	run *model.Run
	log *activity.Log

	// Each name is classified once, and cached under its category.
	categories map[string]*nameCache
	recent     [4]*nameCache // the latest categories, since ops, launches and kernels take turns

	costs costs
	key   []byte       // the memory of the last key into a nameInfo's byInputs
	gpus  map[int]bool // the GPUs that ran kernels or copies
	gpu   int          // the last of those, which saves most uses of the map

	unknownEvents int    // the number of events whose category is unknown
	accelerator   string // the unsupported device that some of them came from, if any
	hasKernels    bool

	isLegacy     bool // whether the trace is from the profiler before Kineto
	legacyGPUOps []legacyGPUOp
}

// A nameCache holds the classified names of one category.
type nameCache struct {
	name string
	category
	byName repeat.Map[string, *nameInfo]
}

func (r *reader) Event(e *chrome.Event) {
	if e.Phase != "X" {
		if e.Name == "[memory]" && !r.log.GPUInUse {
			r.log.GPUInUse = e.Arg("Device Type") == cudaDevice
		}
		return
	}
	info, _ := e.Known.(*nameInfo)
	if info == nil {
		category := e.Category
		if isLegacyOp(e) || isLegacyGPUOp(e) {
			category, r.isLegacy = "Operator", true
		}
		info = r.cacheFor(category).lookUp(e.Name)
		e.Known = info
	}
	if info.category == redundant {
		return
	}
	start, end, ok := e.Times()
	if !ok {
		r.run.Losses[model.BadTime]++
		return
	}
	if !r.run.Losses.Admit(start, end) {
		return
	}
	if r.isLegacy && isLegacyGPUOp(e) {
		r.keepLegacyGPUOp(e, info.name, start, end)
		return
	}
	on, id := model.Host, activity.ID{}
	switch info.category {
	case kernel, transfer:
		on, r.hasKernels = device(e), r.hasKernels || info.category == kernel
		if on != r.gpu {
			r.gpu, r.gpus[on] = on, true
		}
		fallthrough
	case call:
		id.Correlation = e.Correlation()
	case unknown:
		if info.Kind == model.Scope {
			r.unknownEvents++
		}
	default:
	}
	r.log.AddInterned(info.Class, start, end, e.Lane(on, r.log.Lane), r.label(info, e), id)
}

// cacheFor returns the cache of a category, and creates it if need be.
func (r *reader) cacheFor(category string) *nameCache {
	for _, cache := range r.recent {
		if cache != nil && cache.name == category {
			return cache
		}
	}
	cache := r.categories[category]
	if cache == nil {
		cache = &nameCache{name: strings.Clone(category), category: categories[category]}
		r.categories[cache.name] = cache
		if found := accelerators.Find(category, ""); cache.category == unknown && found != "" {
			r.accelerator = min(cmp.Or(r.accelerator, found), found) // The file's order must not matter.
		}
	}
	r.recent = [...]*nameCache{cache, r.recent[0], r.recent[1], r.recent[2]}
	return cache
}

// lookUp returns what is known of a name.
func (cache *nameCache) lookUp(name string) *nameInfo {
	if cache.category == redundant {
		name = "" // Such events are all skipped, whatever their names.
	}
	info, ok := cache.byName.Get(name)
	if !ok {
		info = classify(strings.Clone(name), cache.category)
		cache.byName.Put(info.name, info)
	}
	return info
}

// label returns the ID of e's label. For a copy that includes its size, and for a
// convolution, matrix product or attention the shapes of its inputs and its cost.
func (r *reader) label(info *nameInfo, e *chrome.Event) model.LabelID {
	switch label := info.label; {
	case info.Kind.IsCopy():
		var ok bool
		if label.Bytes, ok = e.IntArg("bytes"); !ok && e.Arg("bytes") != "" {
			label.Bytes = -1 // Interning the label counts this as a bad amount.
		}
		return r.log.Label(label)
	case info.Kind == model.Collective:
		label.Group = e.Arg("Process Group Name") + e.Arg("Process Group Ranks")
		return r.log.Label(label)
	case info.byInputs != nil:
		dims, types := cmp.Or(e.Arg("Input Dims"), e.Arg("Input dims")), e.Arg("Input type")
		values := ""
		if dims != "" {
			values = e.Arg("Concrete Inputs")
		}
		r.key = append(append(append(r.key[:0], dims...), types...), values...)
		id, ok := info.byInputs[string(r.key)]
		if !ok {
			if shapedOps.Has(info.name) {
				label.Inputs = inputs(dims, types)
			}
			label.Cost = r.costs.of(info.count, dims, types, values)
			id = r.log.Label(label)
			info.byInputs[string(r.key)] = id
		}
		return id
	case info.id == 0:
		info.id = r.log.Label(label)
	}
	return info.id
}

// device returns the number of the GPU that e ran on. An event without that argument has
// the number as its pid.
func device(e *chrome.Event) int {
	n, ok := e.Device()
	if !ok {
		n, _ = strconv.ParseInt(e.PID, 10, 64)
	}
	return int(max(0, n))
}

func (r *reader) Finish(f *chrome.File) error {
	r.run.Format = "kineto"
	r.run.Rank = f.Members["distributedInfo"].Get("rank").String()
	r.run.JobSize = int(f.Members["distributedInfo"].Get("world_size").Int())
	gpus, listed := f.Members["deviceProperties"]
	r.run.GPUName = gpus.Get("0.name").Str
	// A truncated file may have lost the list of GPUs along with all their events.
	r.log.GPUSuspected = gpus.Get("0").Exists() || f.Truncated && !listed
	r.log.Truncated = f.Truncated
	countDropWarnings(f, r.run.Losses)
	cov := model.Coverage{Tracer: "Kineto", Runtime: runtimes.PyTorch}
	if r.isLegacy {
		r.finishLegacy(&cov)
	}
	switch {
	case r.unknownEvents == 0:
	case r.accelerator != "":
		r.run.Losses[lossOtherAccelerator] += r.unknownEvents
		r.log.OtherAccelerator, cov.Caveat = true, acceleratorCaveat(r.accelerator, r.hasKernels)
	default:
		r.run.Losses[lossCategory] += r.unknownEvents
	}
	if err := r.log.Finish(r.run, cov); err != nil {
		return err
	}
	r.run.Timelines[len(r.run.Timelines)-1].GPUModel = gpuModel(gpus, r.gpus)
	return nil
}

// gpuModel returns the model of the GPUs that were used, given the trace's list of devices.
// A process that sees only some GPUs may number them otherwise than the list does, so a GPU
// that is not listed could be any that is.
func gpuModel(listed gjson.Result, used map[int]bool) model.GPUModel {
	all, byID := map[model.GPUModel]bool{}, map[int]model.GPUModel{}
	for _, gpu := range listed.Array() {
		m := model.GPUModel{Name: strings.Clone(gpu.Get("name").Str), Processors: int(gpu.Get("numSms").Int())}
		all[m], byID[int(gpu.Get("id").Int())] = true, m
	}
	possible := map[model.GPUModel]bool{}
	for id := range used {
		if m, ok := byID[id]; ok {
			possible[m] = true
		} else {
			maps.Copy(possible, all)
		}
	}
	if len(possible) != 1 {
		return model.GPUModel{}
	}
	return slices.Collect(maps.Keys(possible))[0]
}

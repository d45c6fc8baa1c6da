package xspace

import (
	"slices"
	"strings"

	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/trace/internal/activity"
	"github.com/tracegap/tracegap/trace/internal/names"
)

// These are the types in the labels of Setup spans. They say what was being built.
const (
	setupGraph   = "graph"
	setupDataset = "dataset"
	setupCompile = "compile"
)

const (
	graphBuilding = "tf.function-graph_building"
	freeHandle    = "TFE_DeleteTensorHandle"
)

// setupScopes gives the type of each of the runtime's own spans that is set-up.
var setupScopes = names.Rules[string]{
	{Means: setupGraph, Names: names.Set{graphBuilding, "trace_to_jaxpr_dynamic*", "lower_sharding_computation"}},
	{Means: setupCompile, Names: names.Set{"TRTEngineOp::BuildEngine", "PJRT_Client_Compile*", "*Client::Compile*",
		"backend_compile*", "XlaCompile:*", "XlaCompileBackend:*", "XlaPassPipeline:*", "XlaAutotuner*"}},
}

var (
	// datasetOps build a dataset, or make or delete an iterator over one.
	datasetOps = slices.Concat(datasetStages, iteratorStarts, names.Set{"AnonymousIterator*", "AnonymousMultiDeviceIterator*", "DeleteIterator"})

	datasetStages  = names.Set{"*Dataset", "*DatasetV2", "*DatasetV3", "*DatasetV4"}
	iteratorStarts = names.Set{"MakeIterator", "MultiDeviceIteratorInit"}
)

// setupLabel returns the label of a host event if it is set-up, given its base name and the
// op of the eager call that it is or lies in.
func setupLabel(e *event, name, eagerOp string) (model.Label, bool) {
	if kind := setupScopes.Find(name, ""); kind != "" {
		return model.Label{Name: name, Type: kind}, true
	}
	// A pipeline builds datasets of its own as it runs, in graphs or on its threads. So
	// only the caller's eager ops count, and in a graph only the start of an iterator.
	_, graphOp, _ := parseOp(name)
	switch {
	case e.line.feedsInput():
	case strings.HasPrefix(e.functionCall, "traced"): // The call had to build its graph first.
		return model.Label{Name: "tracing " + name, Type: setupGraph}, true
	case strings.HasPrefix(name, eagerCall) && datasetOps.Has(eagerOp):
		return model.Label{Name: eagerOp, Type: setupDataset}, true
	case iteratorStarts.Has(graphOp):
		return model.Label{Name: graphOp, Type: setupDataset}, true
	}
	return model.Label{}, false
}

const (
	// minTeardown is the least time that freeing a handle takes if a dataset or iterator
	// goes with it. Freeing a tensor takes microseconds.
	minTeardown = 500 * model.Microsecond

	// minRounds is how often a thread must build a dataset and call a function on it, for
	// that to be taken as its step.
	minRounds = 3
)

// datasetWork is what the order of a thread's events says about its datasets.
type datasetWork struct {
	// disguised names the events, by their index, that are a dataset's set-up although
	// their own names do not say so.
	disguised map[int]string
	threads   []*datasetThread
}

// A datasetThread follows one thread that builds datasets.
type datasetThread struct {
	line      *line
	rounds    []round
	traced    []int      // the graphs that were built outside any call, since the last eager op
	callEnd   model.Time // the end of the last call of a function
	undeleted int        // the datasets and iterators whose teardown has not been seen
}

// A round runs from building a dataset to the last use of it, as a call of Keras's predict does.
type round struct {
	start, end model.Time
	calls      int
}

// findDatasetWork looks through the ordered events of the threads that build datasets.
// Two things count as a dataset's set-up by their place: tracing a function just before a
// dataset takes it, and a slow freeing of a handle while a dataset is alive.
func findDatasetWork(host *hostBuffer, templates []*hostTemplate) (work datasetWork) {
	threads := map[*line]*datasetThread{}
	for i, t := range templates {
		if l := host.keys[i].line; t.buildsDataset() && threads[l] == nil {
			threads[l] = &datasetThread{line: l}
			work.threads = append(work.threads, threads[l])
		}
	}
	if len(threads) == 0 {
		return work
	}
	work.disguised = map[int]string{}
	for i, e := range host.events {
		key, t := host.keys[e.key], templates[e.key]
		switch thread := threads[key.line]; {
		case thread == nil:
		case t.buildsDataset():
			for _, graph := range thread.traced {
				work.disguised[graph] = "tracing a dataset's function"
			}
			if n := len(thread.rounds); datasetStages.Has(t.Label.Name) && (n == 0 || thread.rounds[n-1].calls > 0) {
				thread.rounds = append(thread.rounds, round{start: e.start})
			}
			thread.traced, thread.undeleted = nil, thread.undeleted+1
			thread.extend(e.end, 0)
		case key.functionCall != "" && e.start >= thread.callEnd:
			thread.traced, thread.callEnd = nil, e.end
			thread.extend(e.end, 1)
		case t.name == graphBuilding && e.start >= thread.callEnd:
			thread.traced = append(thread.traced, i)
		case strings.HasPrefix(t.name, eagerCall+"__inference"):
			thread.traced = nil
		case t.name == freeHandle && e.end-e.start >= minTeardown && thread.undeleted > 0:
			work.disguised[i], thread.undeleted = "deleting a dataset", thread.undeleted-1
			thread.extend(e.end, 0)
		}
	}
	return work
}

func (t *hostTemplate) buildsDataset() bool {
	return t.Kind == model.Setup && t.Label.Type == setupDataset
}

// extend makes the thread's current round last until end, and adds to its calls.
func (t *datasetThread) extend(end model.Time, calls int) {
	if n := len(t.rounds); n > 0 {
		r := &t.rounds[n-1]
		r.end, r.calls = max(r.end, end), r.calls+calls
	}
}

// markCalls makes each round a step, if nearly every call of a function has a dataset built
// for it. The calls alone would leave out most of what the program waits for.
func (w datasetWork) markCalls(log *activity.Log) {
	rounds, calls := 0, 0
	for _, t := range w.threads {
		t.rounds = slices.DeleteFunc(t.rounds, func(r round) bool { return r.calls == 0 })
		for _, r := range t.rounds {
			rounds, calls = rounds+1, calls+r.calls
		}
	}
	if rounds < minRounds || calls >= 2*rounds {
		return
	}
	for _, t := range w.threads {
		for _, r := range t.rounds {
			log.Add(activity.Event{Class: activity.OfKind(model.Marker), Start: r.start, End: r.end, Lane: t.line.thread(),
				Label: model.Label{Name: "call on a new dataset"}})
		}
	}
}

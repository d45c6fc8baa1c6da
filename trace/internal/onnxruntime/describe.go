package onnxruntime

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/trace/internal/chrome"
	"github.com/tracegap/tracegap/trace/internal/names"
)

var (
	// gpuProviders are the execution providers that run nodes on a GPU, where work may
	// go on after the node has returned.
	gpuProviders = names.Set{"CUDA*", "Tensorrt*", "NvTensorRT*", "ROCM*", "MIGraphX*", "Dml*", "WebGpu*", "Js*"}

	// shapedOps are the ops whose input shapes are kept, because they show whether two
	// traces are of the same workload.
	shapedOps = names.Set{"*Conv", "*MatMul", "*Gemm"}

	copyNodes = map[string]model.Kind{"MemcpyFromHost": model.CopyH2D, "MemcpyToHost": model.CopyD2H}

	// graphHash matches the number in a compiled partition's name that differs between
	// runs.
	graphHash = regexp.MustCompile(`_\d{10,}`)

	// webGPUName matches the name of a WebGPU kernel, which is filed as an API call. It
	// captures the node's name, the op's type and the program.
	webGPUName = regexp.MustCompile(`^(.*)&(\w+)&([^&]+)$`)
)

// A description says what an event is. The events that repeat in each run share one, so it
// never changes.
type description struct {
	id          model.LabelID     // its index in profile.descriptions
	list        *model.SpanBuffer // the profile's list for such events; nil if they are not kept
	firstKind   model.Kind        // their kind, until they have been related to the others
	label       model.Label
	stream      string // the lane of device work
	provider    string // the execution provider, if this is a node
	gpuProvider bool   // whether that provider runs its nodes on a GPU
	node        string // a node's own name, or that of the node that launched a kernel
	noOutput    bool   // whether this is a node whose outputs are empty, and so need no kernel
}

// These are all the arguments that describe reads, of a node's event and of any other.
var (
	nodeArgs  = []string{"op_name", "provider", "output_size", "input_type_shape"}
	otherArgs = []string{"op_name", "stream", "parent_name", "ort_event_name", "cache_key"}
)

func (p *profile) describe(e *chrome.Event) *description {
	name := strings.Clone(e.Name)
	d := &description{id: model.LabelID(len(p.descriptions)), firstKind: model.Scope, label: model.Label{Name: name}}
	p.descriptions = append(p.descriptions, d)
	switch {
	case e.Category == "Session" && name == runName:
		d.list, d.firstKind = &p.stored.runs, model.Marker
	case e.Category == "Session":
		if d.list = &p.stored.session; loading.Has(name) {
			d.firstKind, d.label.Type = model.Setup, "session"
		}
	case e.Category == "Node" && strings.HasSuffix(name, nodeSuffix):
		opType := strings.Clone(e.Args().Get("op_name").Str)
		d.list, d.node, d.provider = &p.stored.nodes, nodeKey(name, opType), strings.Clone(e.Args().Get("provider").Str)
		d.label = nodeLabel(name, opType, d.provider)
		d.gpuProvider = gpuProviders.Has(d.provider)
		d.noOutput = d.gpuProvider && e.Args().Get("output_size").Str == "0"
		if shapedOps.Has(d.label.Type) {
			d.label.Inputs = strings.Clone(strings.ReplaceAll(e.Args().Get("input_type_shape.0|@ugly").Raw, `"`, ""))
		}
		if _, isCopy := copyNodes[d.label.Type]; isCopy {
			d.label.Bytes = e.Args().Get("output_size").Int()
		}
	case e.Category == "Kernel":
		d.list, d.firstKind, d.stream = &p.stored.device, names.Kernel(name), "stream "+e.Args().Get("stream").String()
		if strings.HasPrefix(name, "Memcpy") || strings.HasPrefix(name, "Memset") || strings.HasPrefix(name, "hipMem") {
			d.firstKind = names.Copy(name)
		}
		if d.firstKind.IsCopy() {
			d.label.Name = names.CopyName(d.firstKind, name)
		}
		// A provider that is built as a plugin has its own word for the parent.
		if parent := cmp.Or(e.Args().Get("parent_name").Str, e.Args().Get("ort_event_name").Str); parent != "" {
			d.node = nodeKey(strings.Clone(parent), e.Args().Get("op_name").Str)
		}
	case e.Category == "Api" && (e.Args().Get("cache_key").Exists() || webGPUName.MatchString(name)):
		d.list, d.firstKind, d.stream = &p.stored.device, model.Kernel, webGPULane
		if m := webGPUName.FindStringSubmatch(name); m != nil {
			d.node, d.label = nodeKey(m[1]+nodeSuffix, m[2]), model.Label{Name: m[3], Op: cmp.Or(m[1], m[2]), Type: m[2]}
		}
	}
	return d
}

func (e event) onGPU() bool { return e.gpuProvider }

// nodeKey returns what identifies a node, given the name of its event. Nodes without
// names can only be told apart by their types.
func nodeKey(name, opType string) string {
	if name == nodeSuffix {
		return opType + name
	}
	return name
}

// nodeLabel returns the label of a node. A partition of the graph that a provider
// compiled into one node gets the provider's name as its type.
func nodeLabel(name, opType, provider string) model.Label {
	node := strings.TrimSuffix(name, nodeSuffix)
	if provider != "" && strings.HasPrefix(node, provider+"_") {
		node, opType = graphHash.ReplaceAllString(node, ""), provider
	}
	node = cmp.Or(node, opType)
	return model.Label{Name: node, Op: node, Type: opType}
}

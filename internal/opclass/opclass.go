// Package opclass knows what TensorFlow, PyTorch, ONNX Runtime and TVM call
// their ops and kernels. It turns those names into a [model.OpClass] when a
// trace is opened, so that no later code has to know them.
package opclass

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tracegap/tracegap/internal/lists"
	"github.com/tracegap/tracegap/internal/model"
)

// Classify fills in the Class of every label of t, and its Frames.
func Classify(t *model.Timeline) {
	t.Frames = framesOf(t)
	lists.ForParts(t.Labels, minLabelsInPart, classify)
}

// minLabelsInPart is the fewest labels that are worth a goroutine.
const minLabelsInPart = 1000

func classify(labels []model.Label) {
	byType := map[string]model.OpClass{"": {}}
	for i := range labels {
		label := &labels[i]
		class, known := byType[label.Type]
		if !known {
			class = ofType(label.Type)
			byType[label.Type] = class
		}
		name := strings.ToLower(label.Name)
		class.HalfPrecision = containsAny(name, halfPrecisionMarks)
		if (class.Family == model.ConvolutionFamily || class.Family == model.MatrixProductFamily) && !class.HalfPrecision {
			class.Multiplies = multiplies(name)
		}
		class.WaitsForEvent = strings.Contains(label.Name, "EventSynchronize")
		class.Fills = strings.Contains(label.Name, "Memset")
		if label.Type == "" {
			class.Conversion = conversionOf(strings.ToLower(label.OpName()))
		}
		label.Class = class
	}
}

// These patterns match whole op types. PyTorch nests several ops for one
// convolution or product, so only the one that occurs exactly once is listed.
var (
	// convolutionType matches the forward pass alone, because each runtime cuts
	// the backward pass up in its own way.
	convolutionType = regexp.MustCompile(
		`^(?:(?:_Mkl(?:Native)?|_)?(?:Fused)?(?:Conv[23]D(?:WithBias)?|DepthwiseConv2dNative)|aten::convolution|(?:Fused|Nhwc|NhwcFused|QLinear)?Conv|ConvInteger)$`)
	matrixProductType = regexp.MustCompile(
		`^(?:(?:_Mkl(?:Native)?|_)?(?:Fused)?(?:Batch)?MatMul(?:V\d)?|aten::(?:mm|addmm|bmm|baddbmm)|(?:Fused|Q)?Gemm|` +
			`(?:QLinear|DynamicQuantize)MatMul|MatMul(?:Integer|IntegerToFloat|NBits))$`)
	engineType   = regexp.MustCompile(`^(?:TRTEngineOp|XlaLaunch|_XlaRun|\w+ExecutionProvider|tensorrt::execute_engine)$`)
	trainingType = regexp.MustCompile(`BackpropFilter|Grad(?:V\d)?$|(?i:backward)|^(?:Resource)?Apply`)
)

// halfPrecisionMarks are the parts of a kernel's name, in lower case, that say
// that it works on 16-bit floats.
var halfPrecisionMarks = []string{"f16", "fp16", "h884", "h1688", "h16816", "hgemm", "half", "bfloat"}

// multiplies says how a kernel, whose name is given in lower case, multiplies 32-bit floats.
// An op's types do not tell, since a library may round them to TF32 for the tensor cores.
func multiplies(kernel string) model.Precision {
	switch {
	case containsAny(kernel, []string{"tf32", "xf32", "tensorop_s1688", "tensorop_s1684"}):
		return model.TF32
	case containsAny(kernel, []string{"sgemm", "scudnn", "ffma", "simt", "gemv"}):
		return model.FP32
	}
	return model.UnknownPrecision
}

func ofType(opType string) model.OpClass {
	lower := strings.ToLower(opType)
	// A trace can have tens of thousands of types, so a pattern is only tried
	// on those that contain a word which it requires.
	matches := func(pattern *regexp.Regexp, required ...string) bool {
		return containsAny(lower, required) && pattern.MatchString(opType)
	}
	return model.OpClass{
		Family:        familyOf(lower),
		Conversion:    conversionOf(lower),
		Quantized:     containsAny(lower, quantizedMarks),
		Convolution:   matches(convolutionType, "conv"),
		MatrixProduct: matches(matrixProductType, "matmul", "mm"),
		Engine:        matches(engineType, "engine", "xla", "executionprovider"),
		Training:      matches(trainingType, "back", "grad", "apply"),
	}
}

func containsAny(text string, parts []string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

package install

// A Package is a runtime that pip installs, into a virtual environment of its own.
type Package struct {
	Name    string // that Python imports it by
	title   string
	version string
	runner  string   // that `tracegap setup` installs it for, if it does not unasked
	imports []string // what else its runner imports
	pythons []string // the versions that it has wheels for, the newest first

	pins      []string // for either build
	cpu, cuda build
}

// A build is what to ask pip for, and what that costs in megabytes.
type build struct {
	requirement    string
	download, disk int64
}

// tensorFlowVersion is the one that TensorFlow Java 1.1.0 bundles, so that a
// comparison of languages is not also one of versions.
const tensorFlowVersion = "2.18.0"

var recentPythons = []string{"3.13", "3.12", "3.11"}

// The packages. Their pins fix whatever takes part in building or calling a model.
var (
	TensorFlow = &Package{
		Name: "tensorflow", title: "TensorFlow", version: tensorFlowVersion, pythons: []string{"3.12", "3.11", "3.10", "3.9"},
		pins: []string{"keras==3.8.0", "numpy==2.0.2", "protobuf==5.29.6", "ml-dtypes==0.4.1"},
		cpu:  build{"tensorflow", 700, 2800}, cuda: build{"tensorflow[and-cuda]", 2500, 7500},
	}
	ONNXRuntime = &Package{
		Name: "onnxruntime", title: "ONNX Runtime", version: "1.32.0", runner: "onnxruntime", pythons: recentPythons,
		pins: []string{"numpy==2.4.6"},
		cpu:  build{"onnxruntime", 50, 250}, cuda: build{"onnxruntime-gpu[cuda,cudnn]", 1600, 4500},
	}
	// Torch has one build on PyPI, which on Linux brings CUDA. pip prefers the
	// same version's CPU build if the user's settings give it an index with one.
	Torch = &Package{
		Name: "torch", title: "PyTorch", version: "2.16.0", runner: "torch", imports: []string{"torchvision"}, pythons: recentPythons,
		pins: []string{"torchvision==0.29.2", "numpy==2.4.6"},
		cpu:  build{"torch", 3200, 9000}, cuda: build{"torch", 3200, 9000},
	}
	TVM = &Package{
		Name: "tvm", title: "TVM", version: "0.27.0.post1", runner: "tvm", imports: []string{"onnx"}, pythons: recentPythons,
		pins: []string{"apache-tvm-ffi==0.1.16", "onnx==1.24.0", "numpy==2.4.6"},
		cpu:  build{"apache-tvm", 130, 650}, cuda: build{"apache-tvm[cuda]", 140, 700},
	}
)

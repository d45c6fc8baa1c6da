// Package runners embeds the programs that tracegap runs in other languages.
package runners

import "embed"

// Files holds them.
//
//go:embed *.py *.java
var Files embed.FS

// The programs.
const (
	Session      = "session_runner.py"
	Eager        = "eager_runner.py"
	Java         = "Runner.java"
	ONNXRuntime  = "onnxruntime_runner.py"
	Torch        = "torch_runner.py"
	TVM          = "tvm_runner.py"
	ConvertModel = "convert_model.py"
	ExportModel  = "export_model.py"
)

// Package onnxpb holds the parts of ONNX's protocol buffers that tracegap uses.
package onnxpb

//go:generate protoc -I../../../.. --go_out=../../../.. --go_opt=paths=source_relative capture/internal/onnx/onnxpb/onnx.proto

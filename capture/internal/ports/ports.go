// Package ports describes a model's inputs and outputs, whatever its format, and
// makes the tensors to feed it.
package ports

import (
	"strings"

	"github.com/tracegap/tracegap/capture/internal/tensor"
	"github.com/tracegap/tracegap/internal/tfpb"
)

// A Set is a model's ports, each list in order of name.
type Set struct{ Inputs, Outputs []Port }

// A Port is an input or output.
type Port struct {
	Name   string // its key in the signature
	Tensor string // such as "StatefulPartitionedCall_1:0"
	Type   tfpb.DataType
	Shape  tensor.Shape // nil if even its rank is open
}

// TypeName names p's element type, be it one that package tensor lacks.
func (p Port) TypeName() string {
	if d, ok := tensor.ByCode(p.Type); ok {
		return d.Name
	}
	return strings.ToLower(strings.TrimPrefix(p.Type.String(), "DT_"))
}

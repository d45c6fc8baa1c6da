package remote

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tracegap/tracegap/internal/runnerspec"
)

// onnxFields leads from an ONNX model to the entries that say where a tensor's data lies. For each
// type of message, it gives the types of those fields that are on the way.
var onnxFields = map[string]map[protowire.Number]string{
	"model":     {7: "graph"},
	"graph":     {1: "node", 5: "tensor"},
	"node":      {5: "attribute"},
	"attribute": {5: "tensor", 6: "graph", 10: "tensor", 11: "graph"},
	"tensor":    {13: "entry"},
}

const (
	// maxONNXSize is the largest that a protocol buffer can be.
	maxONNXSize = 2 << 30
	// maxONNXDepth is far deeper than graphs are nested.
	maxONNXDepth = 100
)

// onnxWeightFiles lists the separate files of weights that an ONNX model names, relative to its
// folder. It leaves out any that lie outside that, and leaves it to the capture to report them, or a damaged model.
func onnxWeightFiles(model string, info fs.FileInfo) (names []string) {
	// A capture takes any file for ONNX, unless its name is that of a Keras file.
	if runnerspec.IsKerasFile(model) || !info.Mode().IsRegular() || info.Size() > maxONNXSize {
		return nil
	}
	data, _ := os.ReadFile(model) // Hashing it reports any error.
	for _, name := range onnxLocations(data, "model", 0) {
		if filepath.IsLocal(name) {
			names = append(names, path.Clean(name))
		}
	}
	return names
}

func onnxLocations(data []byte, messageType string, depth int) (names []string) {
	const keyField, valueField = 1, 2
	var key, value []byte
	for len(data) > 0 && depth < maxONNXDepth {
		number, wireType, size := protowire.ConsumeField(data)
		if size < 0 {
			break
		}
		if wireType == protowire.BytesType {
			_, _, tagSize := protowire.ConsumeTag(data)
			content, _ := protowire.ConsumeBytes(data[tagSize:])
			switch inner := onnxFields[messageType][number]; {
			case inner != "":
				names = append(names, onnxLocations(content, inner, depth+1)...)
			case number == keyField:
				key = content
			case number == valueField:
				value = content
			}
		}
		data = data[size:]
	}
	if messageType == "entry" && string(key) == "location" {
		names = append(names, string(value))
	}
	return names
}

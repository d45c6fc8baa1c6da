package savedmodel

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"github.com/tracegap/tracegap/internal/tfpb"
)

// FuzzSavedModel reads a graph, and fits a --shape to its inputs.
func FuzzSavedModel(f *testing.F) {
	text, err := os.ReadFile("../../testdata/signature/" + textGraph)
	if err != nil {
		f.Fatal(err)
	}
	var saved tfpb.SavedModel
	if err := (prototext.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(text, &saved); err != nil {
		f.Fatal(err)
	}
	binary, err := proto.Marshal(&saved)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(text, true, "1,4", uint8(0))
	f.Add(binary, false, "", uint8(2))

	dirs := map[bool]string{true: f.TempDir(), false: f.TempDir()}
	f.Fuzz(func(t *testing.T, graph []byte, isText bool, shapeText string, batch uint8) {
		dir, name := dirs[isText], map[bool]string{true: textGraph, false: binaryGraph}[isText]
		if err := os.WriteFile(filepath.Join(dir, name), graph, 0o600); err != nil {
			t.Fatal(err)
		}
		m, err := Open(dir, "")
		if err != nil {
			if !strings.HasPrefix(err.Error(), dir+": ") {
				t.Errorf("the error does not name the model: %v", err)
			}
			return
		}
		if len(m.Outputs) == 0 {
			t.Error("a signature with no outputs was accepted")
		}
		for _, p := range m.Inputs {
			if shape, err := p.Resolve(shapeText, shapeText != "", int64(batch)); err == nil && !p.Admits(shape) {
				t.Errorf("an input of shape %v would be fed %v", p.Shape, shape)
			}
		}
	})
}

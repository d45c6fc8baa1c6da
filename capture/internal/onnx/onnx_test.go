package onnx

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/tracegap/tracegap/capture/internal/onnx/onnxpb"
)

const affine = "../../testdata/affine.onnx"

func write(t testing.TB, path string, data []byte) string {
	t.Helper()
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func read(t testing.TB) []byte {
	t.Helper()
	data, err := os.ReadFile(affine)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// edited writes the test model, changed by edit, into dir.
func edited(t *testing.T, dir string, edit func(*onnxpb.GraphProto)) string {
	t.Helper()
	var m onnxpb.ModelProto
	if err := proto.Unmarshal(read(t), &m); err != nil {
		t.Fatal(err)
	}
	edit(m.GetGraph())
	data, err := proto.Marshal(&m)
	if err != nil {
		t.Fatal(err)
	}
	return write(t, filepath.Join(dir, "edited.onnx"), data)
}

func storeAt(location string) func(*onnxpb.GraphProto) {
	return func(g *onnxpb.GraphProto) {
		g.Initializer[0].ExternalData = []*onnxpb.StringStringEntryProto{{Key: new("location"), Value: &location}}
	}
}

func TestPorts(t *testing.T) {
	m, err := Open(affine)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, p := range append(m.Inputs, m.Outputs...) {
		got = append(got, fmt.Sprintf("%s %s[%v]", p.Name, p.TypeName(), p.Shape))
	}
	if got, want := strings.Join(got, "; "), "ids int64[6]; x float32[?,4]; negated int64[6]; y float32[?,4]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestHashCoversExternalWeights(t *testing.T) {
	dir := t.TempDir()
	path, hashes := edited(t, dir, storeAt("weights")), map[string]bool{}
	for _, weights := range []string{"1234", "1235"} {
		write(t, filepath.Join(dir, "weights"), []byte(weights))
		m, err := Open(path)
		if err != nil {
			t.Fatal(err)
		}
		hashes[m.SHA256] = true
	}
	if len(hashes) != 2 {
		t.Error("other weights gave the same hash")
	}
}

func TestRefusals(t *testing.T) {
	file := func(data []byte) string { return write(t, filepath.Join(t.TempDir(), "m.onnx"), data) }
	for path, want := range map[string]string{
		file(nil):                                   "not an ONNX model",
		file([]byte("some notes")):                  "not an ONNX model",
		file(read(t)[:100]):                         "cut short",
		t.TempDir():                                 "not an ONNX model",
		edited(t, t.TempDir(), storeAt("gone")):     `cannot read its weights "gone"`,
		edited(t, t.TempDir(), storeAt("../other")): "outside its folder",
		edited(t, t.TempDir(), func(g *onnxpb.GraphProto) { g.Output[0].Type.TensorType = nil }): "y is a sequence, a map",
	} {
		if _, err := Open(path); err == nil || !strings.HasPrefix(err.Error(), path+": ") || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error that names %s and says %q", err, path, want)
		}
	}
}

func FuzzONNX(f *testing.F) {
	f.Add(read(f))
	path := filepath.Join(f.TempDir(), "m.onnx")
	f.Fuzz(func(t *testing.T, data []byte) {
		if m, err := Open(write(t, path, data)); err == nil && len(m.Outputs) == 0 {
			t.Error("a model with no outputs was accepted")
		} else if err != nil && !strings.HasPrefix(err.Error(), path+": ") {
			t.Errorf("the error does not name the model: %v", err)
		}
	})
}

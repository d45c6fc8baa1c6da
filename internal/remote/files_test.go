package remote

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tracegap/tracegap/capture"
)

// field encodes a field of a protocol buffer that holds a message or a string.
func field(number protowire.Number, content string) string {
	return string(protowire.AppendString(protowire.AppendTag(nil, number, protowire.BytesType), content))
}

func externalTensor(location string) string {
	return field(13, field(1, "offset")+field(2, "0")) + field(13, field(1, "location")+field(2, location))
}

func TestFilesThatAreSent(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{
		"saved/saved_model.pb", "saved/variables/v.index", "saved/notes.md", "onnx/weights.bin", "onnx/sub/constant.bin", "onnx/other.bin",
		"secret.bin", "data/0.npy", "data/1.TXT", "data/.hidden.npy", "data/photo.jpg", "a=b.npy", "lib.so",
	} {
		writeFile(t, name, "x")
	}
	initializers := field(5, externalTensor("weights.bin")) + field(5, externalTensor("./weights.bin")) + field(5, externalTensor("../secret.bin"))
	writeFile(t, "onnx/net.onnx", field(7, initializers+field(1, field(5, field(5, externalTensor("sub/constant.bin"))))))

	writeFile(t, "onnx/net.pb", field(7, initializers))

	savedModel := []string{"saved/saved_model.pb", "saved/variables/v.index"}
	for _, test := range []struct {
		model, input string
		side         side
		want         []string
	}{
		{"resnet50", "", side{Text: "go"}, nil},
		{"saved", "", side{Text: "go"}, savedModel},
		{"saved/saved_model.pb", "", side{Text: "go"}, savedModel},
		{"saved", "", side{Text: "go", IsCommand: true}, nil},
		{"saved", "", side{Text: "tvm:model=onnx/net.onnx,library=lib.so"}, []string{"net.onnx", "sub/constant.bin", "weights.bin", "lib.so"}},
		{"onnx/net.pb", "", side{Text: "onnxruntime"}, []string{"net.pb", "weights.bin"}},
		{"resnet50", "ids=data", side{Text: "go"}, []string{"data/0.npy", "data/1.TXT"}},
		{"resnet50", "a=b.npy", side{Text: "go"}, []string{"a=b.npy"}},
	} {
		cfg := capture.Config{Model: test.model}
		if test.input != "" {
			cfg.Inputs = []string{test.input}
		}
		var got []string
		for _, f := range filesOf(cfg, []side{test.side}) {
			p, err := f.pack()
			if err != nil {
				t.Fatal(err)
			}
			for _, file := range p.Files {
				got = append(got, file.Path)
			}
		}
		if !slices.Equal(got, test.want) {
			t.Errorf("%+v sends %q", test, got)
		}
	}
}

func TestFilesThatCannotBeSent(t *testing.T) {
	dir := filepath.Dir(writeFile(t, filepath.Join(t.TempDir(), "notes.md"), "x"))
	_, err := localFile{filepath.Join(dir, "missing"), modelParts}.pack()
	wantError(t, err, "write host:")
	_, err = localFile{dir, modelParts}.pack()
	wantError(t, err, "not a SavedModel")
	_, err = localFile{dir, inputParts}.pack()
	wantError(t, err, "holds no input")
	if err := os.Symlink(dir, filepath.Join(dir, "loop")); err != nil {
		t.Skip(err)
	}
	_, err = localFile{dir, whole}.pack()
	wantError(t, err, "links to a folder that it is in")
}

func TestSidesAreRebuiltAsTheyWere(t *testing.T) {
	runner, _ := capture.ParseRunner(`python:threads=2,env.A=x\,y`)
	tuned, _ := runner.With("cpus=0,1")
	command, _ := capture.Command(`echo "it's"`).With(`env.A=x\,y,threads=2`)
	for _, test := range []struct {
		runner capture.Runner
		want   side
	}{
		{runner, side{Text: `python:threads=2,env.A=x\,y`}},
		{tuned, side{Text: `python:cpus=0,1,env.A=x\,y,threads=2`}},
		{capture.Command("python"), side{Text: "python", IsCommand: true}},
		{command, side{`echo "it's"`, true, `env.A=x\,y,threads=2`}},
	} {
		if got, err := sideOf(test.runner); err != nil || got != test.want {
			t.Errorf("got %+v and the error %v, want %+v", got, err, test.want)
		}
	}
}

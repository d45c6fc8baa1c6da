package install

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/tracegap/tracegap/capture/internal/child"
	"github.com/tracegap/tracegap/capture/internal/progress"
	"github.com/tracegap/tracegap/capture/internal/runners"
)

const converterVersion = "1.17.0"

// Converter returns the component for tf2onnx, or nil if the user has their own
// Python. It is installed into a folder of its own, so that TensorFlow's virtual
// environment is left as it is.
func (e *Env) Converter() *Component {
	if e.Own.Python != "" {
		return nil
	}
	// Its packages are built for the Python of one virtual environment, so each has its own.
	name := "tf2onnx-" + converterVersion
	if _, cuda := e.chooseBuild(TensorFlow, TensorFlow.Name+"-"+TensorFlow.version); cuda {
		name += "-cuda"
	}
	c := &Component{
		Title: "tf2onnx " + converterVersion, Dir: filepath.Join(e.Cache, name),
		Download: 20 * megabyte, Disk: 200 * megabyte, provides: "packages", setupName: ONNXRuntime.setupName,
	}
	// TensorFlow's environment already has the dependencies of these two packages.
	c.requirements, c.extends = []string{"tf2onnx==" + converterVersion, "onnx==1.17.0"}, e.TensorFlow()
	args := append([]string{"--no-deps"}, c.requirements...)
	c.download = wheelsOf(args...)
	c.install = func(ctx context.Context, scratch string, task *progress.Task) error {
		return e.pipInstall(ctx, e.python(TensorFlow), scratch, task, append([]string{"--target", c.Path()}, args...)...)
	}
	return c
}

// Converted returns the component that is one signature of a SavedModel,
// converted to ONNX. key must be unique to that model and signature. TensorFlow
// and the Converter must be installed before it is.
func (e *Env) Converted(name, key, savedModel, signature string) *Component {
	c := &Component{Title: name + " as ONNX", Dir: filepath.Join(e.Cache, key+"-onnx"), Disk: 110 * megabyte, provides: "model.onnx"}
	if e.Own.Python != "" {
		c.check = func(ctx context.Context) error {
			if _, err := e.packageDir(ctx, TensorFlow, "tf2onnx"); err != nil {
				return fmt.Errorf("converting %s to ONNX: %w; install that, or give an ONNX file with --model", name, err)
			}
			return nil
		}
	}
	c.install = func(ctx context.Context, scratch string, task *progress.Task) error {
		if err := os.CopyFS(scratch, runners.Files); err != nil {
			return err
		}
		task.Stage("converting %s to ONNX", name)
		convert := child.Command(ctx, e.python(TensorFlow), filepath.Join(scratch, runners.ConvertModel), savedModel, signature, c.Path())
		convert.Env = e.modelToolEnv()
		if converter := e.Converter(); converter != nil {
			convert.Env = append(convert.Env, prepend("PYTHONPATH", converter.Path()))
		}
		return child.Run(convert, nil)
	}
	return c
}

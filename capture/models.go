package capture

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tracegap/tracegap/capture/internal/install"
	"github.com/tracegap/tracegap/capture/internal/onnx"
	"github.com/tracegap/tracegap/capture/internal/ports"
	"github.com/tracegap/tracegap/capture/internal/savedmodel"
	"github.com/tracegap/tracegap/capture/internal/tensor"
	"github.com/tracegap/tracegap/internal/bundle"
	"github.com/tracegap/tracegap/internal/runnerspec"
	"github.com/tracegap/tracegap/internal/tfpb"
)

// A runnableModel is a model in the format that one kind of runner loads, with
// its identity and its inputs and outputs.
type runnableModel struct {
	bundle.Model
	ports.Set
	// loadArgs returns the arguments of the runner's "load" request, and writes any
	// files that they name into dir. Unless its options say otherwise, the runner gets as many
	// threads as TensorFlow would use by default.
	loadArgs func(dir string, r Runner) ([]string, error)
}

// A modelChoice is the model that the user asked for: a built-in one's name or a
// path, and for a SavedModel the signature to call.
type modelChoice struct{ model, signature string }

func (choice modelChoice) builtIn() bool { return slices.Contains(runnerspec.Models, choice.model) }

func (choice modelChoice) isKeras() bool { return runnerspec.IsKerasFile(choice.model) }

// export returns the component that holds the chosen model as a SavedModel, or nil if it needs no export.
func (choice modelChoice) export(env *install.Env) (*install.Component, error) {
	switch {
	case choice.builtIn():
		return env.Model(choice.model), nil
	case !choice.isKeras():
		return nil, nil
	}
	if info, err := os.Stat(choice.model); err == nil && info.IsDir() { // A SavedModel's folder may have any name.
		return nil, nil
	}
	return env.KerasModel(choice.model)
}

// A modelOpener finds the chosen model for one kind of runner. If the model must
// first be exported or converted, it returns no model, but the components to
// install before it is called again.
type modelOpener func(context.Context, *install.Env, modelChoice) (*runnableModel, []*install.Component, error)

// openSavedModel is the modelOpener of TensorFlow's runners.
func openSavedModel(ctx context.Context, env *install.Env, choice modelChoice) (*runnableModel, []*install.Component, error) {
	if isONNX(choice.model) {
		return nil, nil, fmt.Errorf("%s: TensorFlow's runners take a SavedModel; give this file to onnxruntime or tvm alone, as onnxruntime:model=FILE", choice.model)
	}
	export, err := choice.export(env)
	if err != nil {
		return nil, nil, err
	} else if export != nil && !export.Installed() {
		return nil, []*install.Component{env.TensorFlow(), export}, checkOwnPython(ctx, env, install.TensorFlow)
	}
	m, name, err := readSavedModel(export, choice)
	if err != nil {
		return nil, nil, err
	}
	model := &runnableModel{Model: bundle.Model{Name: name, SHA256: m.SHA256, Signature: m.Signature}, Set: m.Set}
	model.loadArgs = func(dir string, r Runner) ([]string, error) {
		// The link gives the model a plain name, which Java reads in any locale.
		link, config := filepath.Join(dir, "model"), filepath.Join(dir, "config")
		settings, err := sessionConfig(r.options.IntraOp(), r.interOp())
		return append([]string{link, config}, m.Tags...), errors.Join(os.Symlink(m.Dir, link), err, os.WriteFile(config, settings, 0o600))
	}
	return model, nil, nil
}

// readSavedModel opens the chosen SavedModel, or its export if that is not nil. It also
// returns the name that reports call the model by.
func readSavedModel(export *install.Component, choice modelChoice) (*savedmodel.Model, string, error) {
	if export != nil {
		m, err := savedmodel.Open(export.Path(), choice.signature)
		return m, filepath.Base(choice.model), err
	}
	m, err := savedmodel.Open(choice.model, choice.signature)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, "", fmt.Errorf("%s: no such model; give a SavedModel's folder, a Keras or ONNX file, or one of %v", choice.model, runnerspec.Models)
	} else if err != nil {
		return nil, "", err
	}
	return m, filepath.Base(m.Dir), nil
}

func isONNX(path string) bool { return strings.EqualFold(filepath.Ext(path), ".onnx") }

// openONNX is the modelOpener of the runners that load ONNX. It takes an ONNX
// file as it is, and has a SavedModel or a built-in model converted.
func openONNX(ctx context.Context, env *install.Env, choice modelChoice) (*runnableModel, []*install.Component, error) {
	info, err := os.Stat(choice.model)
	if isFile := err == nil && !info.IsDir(); !choice.builtIn() && !choice.isKeras() && (isONNX(choice.model) || isFile && !strings.HasPrefix(info.Name(), "saved_model.pb")) {
		model, err := readONNX(choice.model)
		return model, nil, err
	}

	env = env.WithTensorFlow(ctx)
	tools := []*install.Component{env.TensorFlow(), env.Converter()}
	export, err := choice.export(env)
	if err != nil {
		return nil, nil, err
	} else if export != nil && !export.Installed() {
		return nil, append(tools, export), nil
	}
	source, name, err := readSavedModel(export, choice)
	if err != nil {
		return nil, nil, err
	}
	converted := env.Converted(name, fmt.Sprintf("%.8x", sha256.Sum256([]byte(source.SHA256+source.Signature))), source.Dir, source.Signature)
	if !converted.Installed() {
		return nil, append(tools, converted), nil
	}
	model, err := readONNX(converted.Path())
	if err == nil {
		model.Name, model.Signature, model.ConvertedFrom = name, source.Signature, source.SHA256
	}
	return model, nil, err
}

func readONNX(path string) (*runnableModel, error) {
	m, err := onnx.Open(path)
	if err != nil {
		return nil, err
	}
	return &runnableModel{bundle.Model{Name: filepath.Base(m.Path), SHA256: m.SHA256}, m.Set, loadArgsByName(m.Path)}, nil
}

// openTorchvision is the modelOpener of the torch runner. That runner builds the
// model itself and reports its hash, so there is no file to read.
func openTorchvision(_ context.Context, _ *install.Env, choice modelChoice) (*runnableModel, []*install.Component, error) {
	if !choice.builtIn() {
		return nil, nil, fmt.Errorf("%s: torch runs only torchvision's %s; choose one as torch:model=%s",
			choice.model, strings.Join(runnerspec.Models, " and "), runnerspec.Models[0])
	}
	port := func(name string, shape ...int64) []ports.Port {
		return []ports.Port{{Name: name, Tensor: name, Type: tfpb.DataType_DT_FLOAT, Shape: tensor.Shape(shape)}}
	}
	return &runnableModel{
		bundle.Model{Name: "torchvision's " + choice.model},
		ports.Set{Inputs: port("image", -1, 3, 224, 224), Outputs: port("logits", -1, 1000)},
		loadArgsByName(choice.model),
	}, nil, nil
}

// loadArgsByName returns the loadArgs of a runtime other than TensorFlow: the
// model's path or name, and a number of threads. The number is always given,
// because by default these runtimes count only physical cores, and some pin their
// threads to them.
func loadArgsByName(model string) func(string, Runner) ([]string, error) {
	return func(_ string, r Runner) ([]string, error) {
		return []string{model, strconv.Itoa(cmp.Or(r.options.IntraOp(), r.cores()))}, nil
	}
}

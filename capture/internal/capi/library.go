package capi

import (
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"unsafe"

	"github.com/tracegap/tracegap/capture/internal/tensor"
)

// A handle points to an object that TensorFlow owns.
type handle uintptr

// buffer mirrors TF_Buffer.
type buffer struct {
	data   *byte
	length uintptr
	_      uintptr // the deallocator
}

// output mirrors TF_Output.
type output struct {
	operation handle
	index     int32
}

// A library is TensorFlow, loaded.
type library struct {
	functions
	live atomic.Int64 // tensors that are not freed
}

// functions are those of the C API, each bound to "TF_" and its name.
type functions struct {
	Version func() string

	NewStatus    func() handle
	DeleteStatus func(handle)
	GetCode      func(handle) int32
	Message      func(handle) string

	NewBuffer           func() *buffer
	NewBufferFromString func(data []byte, length uintptr) *buffer
	DeleteBuffer        func(*buffer)

	NewGraph                  func() handle
	GraphOperationByName      func(graph handle, name string) handle
	NewSessionOptions         func() handle
	DeleteGraph               func(handle)
	DeleteSessionOptions      func(handle)
	CloseSession              func(session, status handle)
	DeleteSession             func(session, status handle)
	SetConfig                 func(options handle, config []byte, length uintptr, status handle)
	LoadSessionFromSavedModel func(options handle, runOptions *buffer, dir string, tags []*byte, nTags int32, graph handle, metaGraph *buffer, status handle) handle
	SessionRun                func(session handle, runOptions *buffer, inputs []output, inputValues []handle, nInputs int32,
		outputs []output, outputValues []handle, nOutputs int32, targets []handle, nTargets int32, metadata *buffer, status handle)

	AllocateTensor func(dtype int32, dims []int64, nDims int32, length uintptr) handle
	DeleteTensor   func(handle)
	TensorData     func(handle) *byte
	TensorByteSize func(handle) uintptr
	TensorType     func(handle) int32
	NumDims        func(handle) int32
	Dim            func(tensor handle, index int32) int64
}

func openLibrary(path string) (*library, error) {
	// The library finds its neighbours by $ORIGIN, which a link would mislead.
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil, err
	}
	tf := new(library)
	if err := bind(path, &tf.functions); err != nil {
		return nil, fmt.Errorf("%s is not a usable TensorFlow library: %w", path, err)
	}
	return tf, nil
}

// check calls f with a TF_Status, and returns what f left in it.
func (tf *library) check(f func(status handle)) error {
	status := tf.NewStatus()
	defer tf.DeleteStatus(status)
	if f(status); tf.GetCode(status) != 0 {
		return errors.New(tf.Message(status))
	}
	return nil
}

// allocate returns an unfilled tensor of t's type and shape, and its memory.
func (tf *library) allocate(t tensor.Tensor) (handle, []byte) {
	h := tf.AllocateTensor(int32(t.DType.Code), t.Shape, int32(len(t.Shape)), uintptr(len(t.Data)))
	tf.live.Add(1)
	return h, unsafe.Slice(tf.TensorData(h), len(t.Data))
}

func (tf *library) free(tensors ...handle) {
	for _, t := range tensors {
		tf.DeleteTensor(t)
	}
	tf.live.Add(-int64(len(tensors)))
}

func (tf *library) bytes(t handle) []byte {
	return unsafe.Slice(tf.TensorData(t), tf.TensorByteSize(t))
}

func (tf *library) shape(t handle) tensor.Shape {
	shape := make(tensor.Shape, tf.NumDims(t))
	for i := range shape {
		shape[i] = tf.Dim(t, int32(i))
	}
	return shape
}

// A session is a loaded model, with the tensors to feed and fetch.
type session struct {
	tf              *library
	handle, graph   handle
	inputs, outputs []output
}

func (tf *library) load(dir string, tags []string, config []byte) (*session, error) {
	options := tf.NewSessionOptions()
	defer tf.DeleteSessionOptions(options)
	if err := tf.check(func(status handle) { tf.SetConfig(options, config, uintptr(len(config)), status) }); err != nil {
		return nil, err
	}
	var pinner runtime.Pinner
	defer pinner.Unpin()
	cTags := make([]*byte, len(tags))
	for i, tag := range tags {
		cTags[i] = &append([]byte(tag), 0)[0]
		pinner.Pin(cTags[i])
	}
	s := &session{tf: tf, graph: tf.NewGraph()}
	return s, tf.check(func(status handle) {
		s.handle = tf.LoadSessionFromSavedModel(options, nil, dir, cTags, int32(len(tags)), s.graph, nil, status)
	})
}

// find looks up a tensor named "operation:index".
func (s *session) find(name string) (output, error) {
	opName, suffix, _ := strings.Cut(name, ":")
	index, err := strconv.ParseInt(suffix, 10, 32)
	op := s.tf.GraphOperationByName(s.graph, opName)
	if err != nil || op == 0 {
		return output{}, fmt.Errorf("the model has no tensor %s", name)
	}
	return output{op, int32(index)}, nil
}

func (s *session) findAll(names []string) (found []output, err error) {
	found = make([]output, len(names))
	for i := 0; i < len(names) && err == nil; i++ {
		found[i], err = s.find(names[i])
	}
	return found, err
}

// run calls the model. The caller owns the results.
func (s *session) run(values []handle, options, metadata *buffer) ([]handle, error) {
	results := make([]handle, len(s.outputs))
	s.tf.live.Add(int64(len(results)))
	return results, s.tf.check(func(status handle) {
		s.tf.SessionRun(s.handle, options, s.inputs, values, int32(len(values)),
			s.outputs, results, int32(len(results)), nil, 0, metadata, status)
	})
}

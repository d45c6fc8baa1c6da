package trace

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/trace/internal/chrome"
	"github.com/tracegap/tracegap/trace/internal/foreign"
	"github.com/tracegap/tracegap/trace/internal/generic"
	"github.com/tracegap/tracegap/trace/internal/kineto"
	"github.com/tracegap/tracegap/trace/internal/nsight"
	"github.com/tracegap/tracegap/trace/internal/onnxruntime"
	"github.com/tracegap/tracegap/trace/internal/reimport"
	"github.com/tracegap/tracegap/trace/internal/rocprof"
	"github.com/tracegap/tracegap/trace/internal/source"
	"github.com/tracegap/tracegap/trace/internal/sqlitedb"
	"github.com/tracegap/tracegap/trace/internal/stepstats"
	"github.com/tracegap/tracegap/trace/internal/triton"
	"github.com/tracegap/tracegap/trace/internal/trtexec"
	"github.com/tracegap/tracegap/trace/internal/tvm"
	"github.com/tracegap/tracegap/trace/internal/xspace"
)

// A format pairs a test of a file's first bytes with the reader for the files that pass.
type format struct {
	sniff func(prefix []byte) bool
	read  reader
}

// A reader reads one trace. It sets run.Format, and appends to run.Timelines.
type reader func(ctx context.Context, src *source.Source, run *model.Run) error

// stream makes a reader of a function that only reads its input from front to back.
func stream(read func(io.Reader, *model.Run) error) reader {
	return func(_ context.Context, src *source.Source, run *model.Run) error { return read(src, run) }
}

// formats lists every format, in the order in which they are tried. Binary ones come
// first, because a protocol buffer can begin with bytes that look like a line break and
// a brace. Logs and tables, which may begin with anything, are in logs.go.
var formats = []format{
	{sqlitedb.Is, readDatabase},
	{nsight.IsReport, func(context.Context, *source.Source, *model.Run) error { return nsight.ErrReport }},
	{xspace.Is, xspace.Read},
	{stepstats.IsBinary, stream(stepstats.ReadBinary)},
	{stepstats.IsJSON, stream(stepstats.ReadJSON)},
	{rocprof.IsJSON, stream(rocprof.ReadJSON)},
	{chrome.Is, stream(chrome.Reader(
		reimport.Producer, stepstats.Timeline, xspace.Producer, onnxruntime.Producer, kineto.Producer,
		triton.Producer, trtexec.Times, trtexec.Profile, tvm.Calls, tvm.Report, tvm.DebugTrace, generic.Producer))},
	{stepstats.IsText, stream(stepstats.ReadText)},
}

// isSurelyTrace reports whether prefix alone shows that a file is a trace. It is
// stricter than the tests in formats, which accept any JSON and any SQLite database.
func isSurelyTrace(prefix []byte) bool {
	has := func(text string) bool { return bytes.Contains(prefix, []byte(text)) }
	return xspace.Is(prefix) || stepstats.IsBinary(prefix) || stepstats.IsText(prefix) ||
		stepstats.IsJSON(prefix) || rocprof.IsJSON(prefix) ||
		chrome.Is(prefix) && has(`"ph"`) && (has(`"ts"`) || has(`"traceEvents"`)) ||
		chrome.Is(prefix) && (has(`"computeMs"`) || has(`"averageMs"`) || has(`"Duration (us)"`) || has(`"timestamps"`) && has(`"ns"`)) ||
		sqlitedb.Is(prefix) && (has("StringIds") || has("CUPTI_ACTIVITY_KIND_") || has("rocpd_")) ||
		isZip(prefix) && has("manifest.json") && has("iterations.json")
}

var errForeign = foreign.Error("not a trace that tracegap reads (a .tgap bundle, a Chrome trace, " +
	"or a profile from TensorFlow, JAX, PyTorch, ONNX Runtime, trtexec, TVM, Triton, Nsight Systems, nvprof or rocprofv3)")

// maxArchives is how deep zips and tars may nest. Two allows an archive to hold a bundle.
const maxArchives = 2

// read decompresses r if need be, and reads it as an archive or as a single trace. Depth
// is the number of archives around r.
func read(ctx context.Context, r io.Reader, run *model.Run, depth int) error {
	src, err := source.Open(ctx, r, run.Budget)
	if err != nil {
		return err
	}
	if err = readContent(ctx, src, run, depth); err != nil && !isForeign(err) {
		return cmp.Or(src.Damage(), err)
	}
	return err
}

func readContent(ctx context.Context, src *source.Source, run *model.Run, depth int) error {
	switch {
	case !isZip(src.Prefix) && !isTar(src.Prefix):
		return readBare(ctx, src, run)
	case depth >= maxArchives:
		return fmt.Errorf("zipped %d times over; unpack it", depth+1)
	case isTar(src.Prefix):
		return readTar(ctx, src, run, depth)
	}
	return readZip(ctx, src, run, depth)
}

// readBare reads a single trace, with the first of the formats that accepts it.
func readBare(ctx context.Context, src *source.Source, run *model.Run) error {
	for _, f := range formats {
		if f.sniff(src.Prefix) {
			return f.read(ctx, src, run)
		}
	}
	if found, err := readText(ctx, src, run); found || err != nil {
		return err
	}
	if err := foreign.Identify(src.Prefix); err != nil {
		return err
	}
	// Compressed data may end before any of it can be recognised. Report that, rather
	// than an unknown format.
	if _, err := io.CopyN(io.Discard, src, int64(len(src.Prefix))+1); errors.Is(err, io.ErrUnexpectedEOF) {
		return err
	}
	return errForeign
}

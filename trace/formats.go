package trace

import (
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/trace/internal/chrome"
	"github.com/tracegap/tracegap/trace/internal/generic"
	"github.com/tracegap/tracegap/trace/internal/kineto"
	"github.com/tracegap/tracegap/trace/internal/nsight"
	"github.com/tracegap/tracegap/trace/internal/onnxruntime"
	"github.com/tracegap/tracegap/trace/internal/reimport"
	"github.com/tracegap/tracegap/trace/internal/source"
	"github.com/tracegap/tracegap/trace/internal/stepstats"
	"github.com/tracegap/tracegap/trace/internal/trtexec"
	"github.com/tracegap/tracegap/trace/internal/tvm"
	"github.com/tracegap/tracegap/trace/internal/xspace"
)

// A format is recognised by the first bytes of a file.
type format struct {
	sniff func(prefix []byte) bool
	read  reader
}

// A reader sets run.Format and appends to run.Timelines.
type reader func(ctx context.Context, src *source.Source, run *model.Run) error

// stream adapts a reader that needs only the bytes.
func stream(read func(io.Reader, *model.Run) error) reader {
	return func(_ context.Context, src *source.Source, run *model.Run) error { return read(src, run) }
}

// formats are tried in order. Binary ones come first, because a protocol
// buffer can begin with bytes that pass for a line break and a brace. Logs and
// tables come last, since they may begin with anything.
var formats = []format{
	{nsight.Is, nsight.Read},
	{nsight.IsReport, func(context.Context, *source.Source, *model.Run) error { return nsight.ErrReport }},
	{xspace.Is, xspace.Read},
	{stepstats.IsBinary, stream(stepstats.ReadBinary)},
	{chrome.Is, stream(chrome.Reader(
		reimport.Producer, stepstats.Timeline, xspace.Producer, onnxruntime.Producer, kineto.Producer,
		trtexec.Times, trtexec.Profile, tvm.Calls, tvm.Report, tvm.DebugTrace, generic.Producer))},
	{stepstats.IsText, stream(stepstats.ReadText)},
	{trtexec.IsLog, stream(trtexec.ReadLog)},
	{tvm.IsTable, stream(tvm.ReadTable)},
	{tvm.IsCSV, stream(tvm.ReadCSV)},
}

// isSurelyTrace reports whether prefix alone tells a trace from other JSON, zips and databases.
func isSurelyTrace(prefix []byte) bool {
	has := func(text string) bool { return bytes.Contains(prefix, []byte(text)) }
	return xspace.Is(prefix) || stepstats.IsBinary(prefix) || stepstats.IsText(prefix) ||
		chrome.Is(prefix) && has(`"ph"`) && (has(`"ts"`) || has(`"traceEvents"`)) ||
		nsight.Is(prefix) && has("StringIds") ||
		isZip(prefix) && has("manifest.json") && has("iterations.json")
}

var errForeign = errors.New("not a trace that tracegap reads (a .tgap bundle, a Chrome trace, " +
	"or a profile from TensorFlow, JAX, PyTorch, ONNX Runtime, trtexec, TVM or Nsight Systems)")

// read reads a zip or a bare trace. It is inside as many zips as depth says.
func read(ctx context.Context, r io.Reader, run *model.Run, depth int) error {
	src, err := source.Open(ctx, r, run.Budget)
	if err != nil {
		return err
	}
	if isZip(src.Prefix) {
		return readZip(ctx, src, run, depth)
	}
	return readBare(ctx, src, run)
}

func readBare(ctx context.Context, src *source.Source, run *model.Run) error {
	for _, f := range formats {
		if f.sniff(src.Prefix) {
			return f.read(ctx, src, run)
		}
	}
	// Compressed data may be cut before anything in it can be recognised.
	if _, err := io.CopyN(io.Discard, src, int64(len(src.Prefix))+1); errors.Is(err, io.ErrUnexpectedEOF) {
		return err
	}
	return errForeign
}

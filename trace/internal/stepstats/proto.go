package stepstats

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"strings"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/tracegap/tracegap/internal/limit"
	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/internal/tfpb"
	"github.com/tracegap/tracegap/trace/internal/wire"
)

// How many messages deep the first device's name lies. Each is field 1 of the last.
const (
	stepStatsDepth   = 2
	runMetadataDepth = 3
)

// deviceDepth returns the depth at which data holds a device's name, or 0.
func deviceDepth(data []byte) int {
	for depth := 1; depth <= runMetadataDepth; depth++ {
		if len(data) == 0 || data[0] != 0x0a {
			break
		}
		_, n := protowire.ConsumeVarint(data[1:])
		if n < 0 {
			break
		}
		if data = data[1+n:]; depth >= stepStatsDepth && bytes.HasPrefix(data, []byte("/")) {
			return depth
		}
	}
	return 0
}

// IsBinary reports whether prefix begins a binary RunMetadata or StepStats.
func IsBinary(prefix []byte) bool { return deviceDepth(prefix) != 0 }

// ReadBinary reads a file that IsBinary accepts, a row at a time.
func ReadBinary(r io.Reader, run *model.Run) error {
	buffered := bufio.NewReader(r)
	head, _ := buffered.Peek(runMetadataDepth*(1+binary.MaxVarintLen64) + 1) // an error comes again
	in, c := wire.NewReader(buffered, run.Budget), newCollector(run)
	if deviceDepth(head) == stepStatsDepth {
		c.readDevices(in, wire.Root)
	} else {
		for f := range in.Fields(wire.Root) {
			if f.Is(1) {
				c.readDevices(in, f)
			}
		}
	}
	if err := in.Err(); errors.Is(err, wire.ErrDamaged) {
		return errors.New("the step stats are cut short or damaged: they do not parse as a protocol buffer")
	} else if err != nil {
		return err
	}
	return c.finish()
}

// readDevices reads a StepStats. internal/tfpb/tf.proto names the fields.
func (c *collector) readDevices(in *wire.Reader, stats wire.Field) {
	for device := range in.Fields(stats) {
		if !device.Is(1) {
			continue
		}
		in.Hold()
		lane := c.addLane("")
		for f := range in.Fields(device) {
			switch {
			case f.Is(1): // encoders put it before the rows
				*lane = *parseLane(in.Text(f))
			case f.Is(2):
				in.Count()
				in.Fail(c.run.Budget.Refer(lane.name))
				c.add(lane, readNode(in, f))
			}
		}
	}
}

// readNode reads a NodeExecStats, with the first of its outputs alone.
func readNode(in *wire.Reader, node wire.Field) *tfpb.NodeExecStats {
	n := new(tfpb.NodeExecStats)
	for f := range in.Fields(node) {
		switch {
		case f.Is(1):
			n.NodeName = new(in.Text(f))
		case f.IsInt(2):
			n.AllStartMicros = new(f.Value)
		case f.IsInt(4):
			n.OpEndRelMicros = new(f.Value)
		case f.IsInt(5):
			n.AllEndRelMicros = new(f.Value)
		case f.Is(7) && n.Output == nil:
			n.Output = []*tfpb.NodeOutput{{}}
			if data := in.Bytes(f); len(data) <= maxOutput && proto.Unmarshal(data, n.Output[0]) != nil {
				in.Fail(wire.ErrDamaged)
			}
		case f.Is(8):
			n.TimelineLabel = new(in.Text(f))
		case f.IsInt(9):
			n.ScheduledMicros = new(f.Value)
		case f.IsInt(13):
			n.AllStartNanos = new(f.Value)
		case f.IsInt(16):
			n.AllEndRelNanos = new(f.Value)
		}
	}
	return n
}

// maxOutput is more than describes a tensor of the highest rank, 254.
const maxOutput = 4096

var textStart = regexp.MustCompile(`\A(?:\s|#.*\n)*(step_stats|dev_stats|cost_graph|partition_graphs|function_graphs)\s*:?\s*[{<]`)

// IsText reports whether prefix begins a RunMetadata or StepStats in text format.
func IsText(prefix []byte) bool { return textStart.Match(prefix) }

// ReadText reads a file that IsText accepts. It is held whole.
func ReadText(r io.Reader, run *model.Run) error {
	data, err := run.Budget.ReadValue(r)
	if err != nil {
		return err
	}
	count := func(text string) int64 { return int64(bytes.Count(data, []byte(text))) }
	if err := run.Budget.Unpack((count("{") + count("<")) * limit.ItemBytes); err != nil {
		return err
	}
	meta := &tfpb.RunMetadata{StepStats: new(tfpb.StepStats)}
	var message proto.Message = meta
	if string(textStart.FindSubmatch(data)[1]) == "dev_stats" {
		message = meta.StepStats
	}
	// The parser counts the outermost message as a level.
	depth := min(run.Budget.Max(limit.Depth), maxTextDepth)
	if err := (prototext.UnmarshalOptions{DiscardUnknown: true, RecursionLimit: int(depth) + 1}).Unmarshal(data, message); err != nil {
		if strings.Contains(err.Error(), "exceeded maximum recursion depth") {
			return &limit.Error{Kind: limit.Depth, Max: depth}
		}
		return fmt.Errorf("the step stats are cut short or damaged: %w", err)
	}
	c := newCollector(run)
	for _, dev := range meta.GetStepStats().GetDevStats() {
		lane := c.addLane(dev.GetDevice())
		for _, node := range dev.GetNodeStats() {
			if err := cmp.Or(run.Budget.Spend(limit.Spans, 1), run.Budget.Refer(lane.name)); err != nil {
				return err
			}
			c.add(lane, node)
		}
	}
	return c.finish()
}

// maxTextDepth is what the parser's stack can take, whatever the limit.
const maxTextDepth = 100_000

// A collector turns nodes into rows.
type collector struct {
	run     *model.Run
	devices int
	rows    []*row
	shapes  shapes
	weights map[*row]string // the second input of each convolution or product
}

func newCollector(run *model.Run) *collector {
	return &collector{run: run, shapes: shapes{}, weights: map[*row]string{}}
}

func (c *collector) addLane(name string) *lane {
	c.devices++
	return parseLane(name)
}

func (c *collector) add(lane *lane, node *tfpb.NodeExecStats) {
	c.shapes.add(node)
	r, ok := newRow(lane, node)
	if !ok {
		c.run.Losses[model.BadTime]++
		return
	}
	if input, ok := weightsOf(r, node.GetTimelineLabel()); ok {
		c.weights[r] = input
	}
	c.rows = append(c.rows, r)
}

func (c *collector) finish() error {
	if c.devices == 0 {
		return errors.New("the RunMetadata has no step stats; run with trace_level FULL_TRACE")
	}
	for r, input := range c.weights {
		r.flops = c.shapes.flops(r, input)
	}
	c.run.Format = "tensorflow-stepstats"
	return build(c.rows, c.run)
}

func newRow(lane *lane, n *tfpb.NodeExecStats) (*row, bool) {
	r := &row{lane: lane, nanos: n.GetAllStartNanos() != 0}
	start, duration := n.GetAllStartNanos(), n.GetAllEndRelNanos()
	if !r.nanos {
		start, duration = n.GetAllStartMicros(), n.GetAllEndRelMicros()
		if duration == 0 {
			duration = n.GetOpEndRelMicros()
		}
		if !fitsNanos(start) || !fitsNanos(duration) {
			return nil, false
		}
		start, duration = start*1000, duration*1000
	}
	r.start, r.end = model.Time(start), model.Time(start+duration)

	if !lane.role.fromGPUTracer() {
		// An executor row's scheduled_* fields are left alone. The ledger has
		// no use for them, and from 1.15 to 2.19 they hold an overflowed product.
		r.node, r.op = n.GetNodeName(), opInLabel(n.GetTimelineLabel())
		return r, true
	}
	r.detail = n.GetTimelineLabel()
	r.setDeviceName(n.GetNodeName())
	if at := n.GetScheduledMicros(); at > 0 && fitsNanos(at) {
		r.scheduled = model.Time(at) * model.Microsecond
	}
	return r, true
}

func fitsNanos(micros int64) bool {
	return micros < math.MaxInt64/1000 && micros > math.MinInt64/1000
}

// opInLabel returns Op from "[allocator 1MB 1MB] name = Op(input, input)".
func opInLabel(label string) string {
	_, call, _ := strings.Cut(label, " = ")
	op, _, _ := strings.Cut(call, "(")
	return op
}

package xspace

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/tracegap/tracegap/internal/limit"
	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/trace/internal/names"
	"github.com/tracegap/tracegap/trace/internal/source"
	"github.com/tracegap/tracegap/trace/internal/wire"
)

// planeNames matches the names that the first plane of an XSpace may have.
var planeNames = names.Set{"/host:*", "/device:*", "/GPU:*", "Task Environment", "Host Threads", "TFStreamz", "#Chip*"}

// planeBytes is what each plane is charged under the limit on the ratio. Real files have
// a few dozen planes.
const planeBytes = 4096

// Is reports whether prefix begins an XSpace. An XSpace begins with a plane, whose first
// fields are its ID, which is omitted if it is 0, and its name.
func Is(prefix []byte) bool {
	// field consumes the given tag and the varint after it, if they come next.
	field := func(tag byte) (value uint64, ok bool) {
		rest, ok := bytes.CutPrefix(prefix, []byte{tag})
		value, n := protowire.ConsumeVarint(rest)
		if !ok || n < 0 {
			return 0, false
		}
		prefix = rest[n:]
		return value, true
	}
	if _, ok := field(0x0a); !ok {
		return false
	}
	field(0x08)
	size, ok := field(0x12)
	return ok && size <= uint64(len(prefix)) && planeNames.Has(string(prefix[:size]))
}

// Read reads a file that Is accepts. A plane stores the names of its events after the
// events themselves, so one pass reads the names and a second reads the events. The
// field numbers are those of xplanepb/xplane.proto.
func Read(_ context.Context, src *source.Source, run *model.Run) error {
	stored, err := src.Store()
	if err != nil {
		return err
	}
	defer stored.Close()
	r := newReader(run)
	var planes []*dictionary
	pass := func(visit func(*wire.Reader, wire.Field)) error {
		in := wire.NewReader(io.NewSectionReader(stored, 0, stored.Size), run.Budget)
		for f := range in.Fields(wire.Root) {
			visit(in, f)
		}
		if errors.Is(in.Err(), wire.ErrDamaged) {
			return fmt.Errorf("the XSpace is cut short or damaged: %w", in.Err())
		}
		return in.Err()
	}
	err = pass(func(in *wire.Reader, f wire.Field) {
		switch {
		case f.Is(1):
			in.Fail(run.Budget.SpendUnpacked(planeBytes))
			d := readDictionary(in, f, run.Budget)
			in.Fail(r.findDevice(&d.plane))
			planes, run.GPUName = append(planes, d), cmp.Or(d.gpuName(), run.GPUName)
			countDropped(run.Losses, d.droppedEvents())
		case f.Is(2), f.Is(3): // The profiler's errors and warnings.
			message := strings.ToLower(in.Text(f))
			r.log.GPUSuspected = r.log.GPUSuspected || strings.Contains(message, "cupti")
			countMessage(run.Losses, message, f.Is(2))
		}
	})
	if err != nil {
		return err
	}
	decoded := startQueue(r.add)
	err = pass(func(in *wire.Reader, plane wire.Field) {
		if !plane.Is(1) || len(planes) == 0 {
			return
		}
		for f := range in.Fields(plane) {
			if f.Is(3) {
				r.readLine(in, f, planes[0], decoded)
			}
		}
		planes[0], planes = nil, planes[1:]
	})
	if decoded.finish(); err != nil {
		return err
	}
	run.Format = "xspace"
	return r.finish()
}

// readLine reads an XLine message, and queues its events.
func (r *reader) readLine(in *wire.Reader, message wire.Field, d *dictionary, decoded *eventQueue) {
	in.CountItem()
	l, begun := &line{plane: &d.plane, id: "0"}, false
	var origin int64
	events := limit.Tally{Budget: r.run.Budget}
	for f := range in.Fields(message) {
		switch {
		case begun && f.Number <= 3:
			in.Fail(wire.ErrDamaged) // Encoders write a line's ID, name and origin before its events.
		case f.IsInt(1):
			l.id = strconv.FormatInt(f.Value, 10)
		case f.Is(2):
			l.name = in.Text(f)
		case f.IsInt(3):
			origin = f.Value
		case f.Is(4):
			begun = true
			in.Fail(events.Add())
			in.Fail(d.budget.SpendReference(l.name))
			if e := decoded.spareEvent(); d.readEvent(in, f, origin, e) && in.Err() == nil {
				e.line, e.handoff = l, r.handoffs.add(e.attributes, &d.ids)
				decoded.put()
			}
		}
	}
	in.Fail(events.Flush())
}

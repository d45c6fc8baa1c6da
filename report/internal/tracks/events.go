package tracks

import (
	"bufio"
	"encoding/json"
	"strconv"

	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/internal/plain"
)

// A track is a thread, to a viewer.
type track struct{ pid, tid int }

// An encoder streams events, one to a line. After an error it writes nothing
// more, and Flush reports the error.
type encoder struct {
	*bufio.Writer
	line    []byte
	started bool
}

// marshal is for this package's own values, which always have a JSON form.
func marshal(v any) []byte {
	data, _ := json.Marshal(v)
	return plain.JSON(data)
}

// begin starts an event. Its other members follow, and then end.
func (e *encoder) begin(phase string, t track) {
	e.line = e.line[:0]
	if e.started {
		e.text(",")
	}
	e.started = true
	e.text("\n{\"ph\":\"")
	e.text(phase)
	e.number(`","pid":`, t.pid)
	e.number(`,"tid":`, t.tid)
}

func (e *encoder) slice(t track, start, end model.Time) {
	e.begin("X", t)
	e.micros(`,"ts":`, start)
	e.micros(`,"dur":`, end-start)
}

func (e *encoder) end() { _, _ = e.Write(append(e.line, '}')) }

func (e *encoder) text(s string) { e.line = append(e.line, s...) }

func (e *encoder) number(key string, n int) {
	e.line = strconv.AppendInt(append(e.line, key...), int64(n), 10)
}

// micros writes t, which is not negative, to the nanosecond.
func (e *encoder) micros(key string, t model.Time) {
	e.line = strconv.AppendInt(append(e.line, key...), int64(t/model.Microsecond), 10)
	if ns := t % model.Microsecond; ns != 0 {
		e.line = append(e.line, '.', '0'+byte(ns/100), '0'+byte(ns/10%10), '0'+byte(ns%10))
	}
}

func (e *encoder) metadata(t track, name string, args any) {
	e.begin("M", t)
	e.text(`,"name":"` + name + `","args":` + string(marshal(args)))
	e.end()
}

// Package triton reads the trace of NVIDIA's Triton Inference Server. That is a JSON array
// whose elements each give some facts about one request: its model, or named time stamps
// in nanoseconds. This file gathers them, and timeline.go makes a step of each request.
package triton

import (
	"errors"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/trace/internal/chrome"
)

// Producer reads the file of --trace-config triton,file=FILE.
var Producer = chrome.Producer{
	MatchesEvent: func(e *chrome.Event) bool {
		return e.Phase == "" && gjson.Get(e.Raw(), "timestamps.0.ns").Exists() && gjson.Get(e.Raw(), "id").Exists()
	},
	Start: func(run *model.Run) chrome.Consumer { return &server{run: run, requests: map[int64]*request{}} },
}

// A stamp is an instant in the life of a request.
type stamp int

const (
	receiveStart stamp = iota
	receiveEnd
	requestStart
	queueStart
	computeStart
	inputEnd
	outputStart
	computeEnd
	requestEnd
	sendStart
	sendEnd
	numStamps
)

// stamps maps Triton's names to stamps. GRPC_WAITREAD_START is left out, because from then
// until GRPC_WAITREAD_END the server is waiting for a request to arrive.
var stamps = map[string]stamp{
	"HTTP_RECV_START": receiveStart, "HTTP_RECV_END": receiveEnd, "GRPC_WAITREAD_END": receiveStart,
	"REQUEST_START": requestStart, "QUEUE_START": queueStart, "COMPUTE_START": computeStart,
	"COMPUTE_INPUT_END": inputEnd, "COMPUTE_OUTPUT_START": outputStart, "COMPUTE_END": computeEnd, "REQUEST_END": requestEnd,
	"HTTP_SEND_START": sendStart, "HTTP_SEND_END": sendEnd, "GRPC_SEND_START": sendStart, "GRPC_SEND_END": sendEnd,
}

// A request is one request to one model.
type request struct {
	model  string
	parent int64                 // the request of the ensemble or script that made this one, or 0
	at     [numStamps]model.Time // 0 for a stamp that is missing
	broken bool                  // whether a stamp is not a time
}

// A server is the consumer for Producer.
type server struct {
	run      *model.Run
	requests map[int64]*request
	repeats  bool // whether two requests have one ID
}

func (s *server) Event(e *chrome.Event) {
	element := gjson.Parse(e.Raw())
	id := element.Get("id")
	if !id.Exists() {
		s.run.Losses[model.BadTime]++
		return
	}
	r := s.requests[id.Int()]
	if r == nil {
		r = new(request)
		s.requests[id.Int()] = r
	}
	if name := element.Get("model_name"); name.Exists() {
		r.model, r.parent = strings.Clone(name.String()), element.Get("parent_id").Int()
	}
	element.Get("timestamps").ForEach(func(_, t gjson.Result) bool {
		which, known := stamps[t.Get("name").Str]
		if !known {
			return true
		}
		ns, err := strconv.ParseInt(t.Get("ns").String(), 10, 64)
		r.broken = r.broken || err != nil || ns < 0
		at := model.Time(ns)
		s.repeats = s.repeats || which == requestStart && r.at[which] != 0 && r.at[which] != at
		// A model that streams sends many responses, of which the last ends the request.
		r.at[which] = max(r.at[which], at)
		return true
	})
}

func (s *server) Finish(*chrome.File) error {
	if s.repeats {
		return errors.New("two requests have one id, so the trace mixes several runs of Triton; keep each in a file of its own")
	}
	s.run.Format = "triton"
	return s.build()
}

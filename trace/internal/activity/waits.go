package activity

import (
	"cmp"
	"slices"
	"sync"

	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/trace/internal/clock"
	"github.com/tracegap/tracegap/trace/internal/names"
)

// This file works out which device work each synchronisation waited for. A call's name
// does not say which stream, event or device it is about, so that follows from what its
// thread had launched.

// A callType is what an API call's name says beyond its kind.
type callType uint8

const (
	plainCall callType = iota
	deviceWait
	streamWait
	eventWait
	asyncCopy
	memsetCall
	graphLaunch
	beginCapture
	endCapture
)

var callTypes = names.Rules[callType]{
	{Means: deviceWait, Names: names.Set{"*DeviceSynchronize*", "*CtxSynchronize*", "*ThreadSynchronize*"}},
	{Means: streamWait, Names: names.Set{"*StreamSynchronize*"}},
	{Means: eventWait, Names: names.Set{"*EventSynchronize*"}},
	{Means: memsetCall, Names: names.Set{"*Memset*"}},
	{Means: graphLaunch, Names: names.Set{"*GraphLaunch*"}},
	{Means: beginCapture, Names: names.Set{"*StreamBeginCapture*"}},
	{Means: endCapture, Names: names.Set{"*StreamEndCapture*"}},
	// XSpace names a copy call after its copy, so nothing says that such a call blocks.
	{Means: asyncCopy, Names: names.Set{"*Async*", "Memcpy*", "MEMCPY*", "Copy*"}},
}

// maxPending bounds the streams that are remembered for a thread, and so the cost of a
// launch. Real threads use a few between two waits.
const maxPending = 16

// A queues is an index of the device work and the calls that issued it. It points into
// Log.spans, so it must be made again once those are sorted.
type queues struct {
	*Log
	issuers model.Issuers
	types   []callType // by label, for those of API calls

	lastWork []int32 // by link, one more than the index of the work that ends last
	followed []bool  // by link, whether other work on its stream starts as that work ends
	usage    []usage // by host lane
	overall  usage

	// lostLaunches returns the result of findLostLaunches, and keeps it for later callers.
	lostLaunches func() (all int, lost []*span)
}

// A usage says where a thread's work ran.
type usage struct {
	first                    *span
	manyStreams, manyDevices bool
}

func (u *usage) add(work *span, lanes []model.Lane) {
	if u.first == nil {
		u.first = work
	} else if work.Lane != u.first.Lane {
		u.manyStreams = true
		u.manyDevices = u.manyDevices || lanes[work.Lane].Device != lanes[u.first.Lane].Device
	}
}

func (l *Log) indexQueues(issuers model.Issuers) *queues {
	q := &queues{
		Log: l, issuers: issuers, types: make([]callType, len(l.b.Labels)),
		lastWork: make([]int32, len(issuers)), followed: make([]bool, len(issuers)), usage: make([]usage, len(l.b.Lanes)),
	}
	q.lostLaunches = sync.OnceValues(q.findLostLaunches)
	typed := make([]bool, len(l.b.Labels))
	latest := make([]*span, len(l.b.Lanes))
	for i := range l.spans {
		s := &l.spans[i]
		if s.Role == API && !typed[s.Label] {
			q.types[s.Label], typed[s.Label] = callTypes.Find(l.b.Labels[s.Label].Name, plainCall), true
		}
		if !s.Kind.OnDevice() {
			continue
		}
		if before := latest[s.Lane]; before != nil && q.workOf(before) == before {
			q.followed[before.Link] = s.Start-before.End <= clock.Tolerance
		}
		latest[s.Lane] = s
		q.overall.add(s, l.b.Lanes)
		if last := q.workOf(s); s.Link != 0 && (last == nil || s.End >= last.End) {
			q.lastWork[s.Link], q.followed[s.Link] = int32(i+1), false
		}
		if call := issuers[s.Link]; call != nil {
			q.usage[call.Lane].add(s, l.b.Lanes)
		}
	}
	return q
}

// workOf returns the last to end of the device work that has s's link, or nil.
func (q *queues) workOf(s *span) *span {
	if i := q.lastWork[s.Link]; i > 0 {
		return &q.spans[i-1]
	}
	return nil
}

func (q *queues) deviceOf(work *span) int { return q.b.Lanes[work.Lane].Device }

// A wait is a time in which a thread waited for a piece of device work.
type wait struct {
	start, end model.Time
	work       *span
	// sure is false if the wait may have been for something else. It is then evidence
	// about the clock, which other evidence can outweigh, but not against the record.
	sure bool
}

func (w wait) bound() clock.Bound { return clock.Awaited(w.start, w.end, w.work.Start, w.work.End) }

// A pending holds the two pieces of work that end last among those launched on a stream.
// The second may be nil.
type pending struct{ last, second *span }

// A launcher holds what a thread has launched since it last waited.
type launcher struct {
	streams      []pending
	latest       *span      // the work that was launched last
	waiting      bool       // whether it has waited since then
	waitingSince model.Time // when the first of those waits began
}

func (t *launcher) launched(work *span) {
	if t.waiting {
		t.streams, t.waiting = t.streams[:0], false
	}
	t.latest = work
	for i := range t.streams {
		if p := &t.streams[i]; p.last.Lane == work.Lane {
			if work.End >= p.last.End {
				p.last, p.second = work, p.last
			} else if p.second == nil || work.End > p.second.End {
				p.second = work
			}
			return
		}
	}
	if len(t.streams) < maxPending {
		t.streams = append(t.streams, pending{last: work})
	}
}

// waits yields the waits in order of their calls.
func (q *queues) waits(yield func(wait) bool) {
	threads := make([]launcher, len(q.b.Lanes))
	var everyone launcher
	var found []wait
	for i := range q.spans {
		s := &q.spans[i]
		if s.Role != API {
			continue
		}
		found = found[:0]
		t, work := &threads[s.Lane], q.workOf(s)
		switch {
		case s.Kind == model.Sync && q.usage[s.Lane].first != nil:
			found = q.synchronise(found, s, t, q.usage[s.Lane], true)
		case s.Kind == model.Sync && !q.manyProcesses: // Other threads launch for this one.
			found = q.synchronise(found, s, &everyone, q.overall, false)
		case work != nil && q.issuers[s.Link] == s:
			t.launched(work)
			everyone.launched(work)
			// Only a copy to the host is sure to be over when its call returns.
			if s.Kind == model.CopyCall && work.Kind == model.CopyD2H {
				if blocks := q.types[s.Label] != asyncCopy; blocks || q.b.Labels[work.Label].Pageable {
					found = append(found, wait{s.Start, s.End, work, blocks})
				}
			}
		}
		for _, w := range found {
			if !yield(w) {
				return
			}
		}
	}
}

// synchronise appends the waits of a synchronising call to found, and removes their work
// from t. Own says whether the call's thread launched that work.
func (q *queues) synchronise(found []wait, call *span, t *launcher, u usage, own bool) []wait {
	if !t.waiting {
		t.waiting, t.waitingSince = true, call.Start
	}
	if len(t.streams) == 0 {
		return found
	}
	// A wait for an event or an unknown stream may leave later work running. It counts
	// only if it blocked, and the stream then ran dry.
	kind, blocked := q.types[call.Label], call.End-t.waitingSince >= clock.MinBlocked
	unambiguous := kind == deviceWait && !u.manyDevices || kind == streamWait && !u.manyStreams
	// Of several streams, the call waited at least for the one that finishes first. A copy
	// to the host just before the call shows which it was.
	awaited := slices.MinFunc(t.streams, func(a, b pending) int { return cmp.Compare(a.last.End, b.last.End) }).last
	if t.latest.Kind == model.CopyD2H && slices.ContainsFunc(t.streams, func(p pending) bool { return p.last == t.latest }) {
		awaited = t.latest
	}
	// A wait for a stream is then for that copy, however soon it returns.
	fetches := own && kind == streamWait && awaited == t.latest && awaited.Kind == model.CopyD2H
	t.streams = slices.DeleteFunc(t.streams, func(p pending) bool {
		isAwaited := p.last == awaited || kind == deviceWait && q.deviceOf(p.last) == q.deviceOf(awaited)
		if !isAwaited || !unambiguous && !fetches && (!blocked || q.followed[p.last.Link]) {
			return false
		}
		for _, work := range []*span{p.last, p.second} {
			if work != nil && (own || q.issuers[work.Link].End <= call.Start) {
				found = append(found, wait{t.waitingSince, call.End, work, own && unambiguous && (blocked || kind == deviceWait)})
			}
		}
		return unambiguous || kind != eventWait
	})
	return found
}

package ledger

import (
	"github.com/tracegap/tracegap/analyze/internal/steps"
	"github.com/tracegap/tracegap/internal/lists"
	"github.com/tracegap/tracegap/internal/model"
)

// waitsOfWork returns the candidates for the waits of the device's work, in the order of that work.
// It also returns the length of the longest span, other than scopes, markers and other calls' work.
func waitsOfWork(t *steps.Timeline) (waits []candidate, longest model.Time) {
	// Each core fills a stretch of one slice, so a first pass counts how much room it may need.
	parts, room := lists.InParts(t.Spans, model.MinSpansPerWorker, surveyPart), 0
	for _, p := range parts {
		room, longest = room+p.mostWaits, max(longest, p.longest)
	}
	all := make([]candidate, room, room+room/16) // The rest is for the other candidates.
	for i, free := 0, all; i < len(parts); i++ {
		parts[i].waits, free = free[:0:parts[i].mostWaits], free[parts[i].mostWaits:]
	}
	lists.ForParts(parts, 1, func(some []timelinePart) {
		for i, p := range some {
			some[i].waits = appendWaits(p.waits, t, p.spans)
		}
	})
	waits = all[:0]
	for _, p := range parts {
		waits = append(waits, p.waits...)
	}
	return waits, longest
}

// A timelinePart is the spans that one core finds the waits of.
type timelinePart struct {
	spans     []model.Span
	longest   model.Time // as waitsOfWork returns it, for these spans
	mostWaits int
	waits     []candidate
}

func surveyPart(spans []model.Span) timelinePart {
	var longest model.Time
	mostWaits := 0
	for i := range spans {
		s := &spans[i]
		if s.End-s.Start > longest && s.Kind < model.Scope {
			longest = s.End - s.Start
		}
		if s.Kind.IsKernel() && s.Link != 0 {
			mostWaits++
		} else if s.Kind.IsCopy() {
			mostWaits += 2
		}
	}
	return timelinePart{spans: spans, longest: longest, mostWaits: mostWaits}
}

// appendWaits appends the wait of each piece of work among spans after its launch, and that of a copy's call before it.
func appendWaits(waits []candidate, t *steps.Timeline, spans []model.Span) []candidate {
	for i := range spans {
		s := &spans[i]
		if !s.Kind.OnDevice() || t.IsEarlierWork(s) {
			continue
		}
		device := int16(t.Lanes[s.Lane].Device)
		if launch := t.Issuers[s.Link]; launch != nil && launch.Kind < model.Scope && launch.End < s.Start {
			waits = append(waits, candidate{launch.End, s.Start, s.Label, place{LaunchLatency, device}})
		}
		if t.Neighbours != nil && t.WaitOfCopy(s).Length() > 0 {
			wait := t.WaitOfCopy(s)
			waits = append(waits, candidate{wait.Start, wait.End, t.Issuers[s.Link].Label, place{blockedCopy, device}})
		}
	}
	return waits
}

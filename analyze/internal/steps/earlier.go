package steps

import (
	"cmp"
	"math"
	"slices"

	"github.com/tracegap/tracegap/internal/model"
)

// A device may be busy with work from before a step, or from before the trace. That
// work is not the step's own, and neither is the time that the step waits behind it.
// This file finds when that is so, whether the work was recorded or only shows as a wait.

const (
	// maxLaunchLatency is the longest that an empty device takes to start work, or to
	// report that it has none. After a longer wait it cannot have been empty.
	maxLaunchLatency = model.Millisecond
	// minStagingRate is in bytes a nanosecond. No host is slower at staging a copy.
	minStagingRate = 0.2
)

const never = model.Time(math.MaxInt64)

// findEarlierWork sets t.Earlier, and notes the recorded work that no step launched.
// The markers are those of steps that do not overlap. Without any, all recorded work is the steps' own.
func (t *Timeline) findEarlierWork(markers []marker) {
	if t.GPU != model.GPUSeen {
		return
	}
	var windows []Window
	if len(markers) > 0 {
		windows = t.launchedOutside(markers)
	}
	windows = slices.Concat(windows, t.unseenBacklog(), t.blockedCopies())
	slices.SortFunc(windows, func(a, b Window) int { return cmp.Compare(a.Start, b.Start) })
	t.Earlier = new(Busy)
	for _, w := range windows {
		t.Earlier.add(w)
	}
}

// IsEarlierWork reports whether s is device work that none of the steps launched.
func (t *Timeline) IsEarlierWork(s *model.Span) bool {
	return t.earlierLinks != nil && s.Kind.OnDevice() && t.earlierLinks[s.Link]
}

// launchedOutside finds the device work that was launched between the markers or
// before the trace began. It sets t.earlierLinks, and returns when that work ran.
func (t *Timeline) launchedOutside(markers []marker) (windows []Window) {
	find := markerFinder(len(markers), func(k int) Window { return markers[k].Window })
	beforeTrace := t.launchedBeforeTrace(markers[0].Start)
	for i := range t.Spans {
		s := &t.Spans[i]
		if !s.Kind.OnDevice() || s.Link == 0 {
			continue
		}
		outside := s.Start <= beforeTrace
		if issuer := t.Issuers[s.Link]; issuer != nil {
			_, inside := find(issuer.Start)
			outside = !inside
		}
		if outside {
			if t.earlierLinks == nil {
				t.earlierLinks = make([]bool, len(t.Issuers))
			}
			t.earlierLinks[s.Link], windows = true, append(windows, Window{s.Start, s.End})
		}
	}
	return windows
}

// launchedBeforeTrace returns the start of the last work that was launched before the
// trace began, or -1. Such work has no launch, and runs before any that has one.
//
// Some libraries launch in ways that are never recorded. So the work must also be under
// way when the first step starts, or be of a name whose launches are recorded later on.
func (t *Timeline) launchedBeforeTrace(firstStep model.Time) model.Time {
	var unlaunched []*model.Span
	rest := t.Spans
	for ; len(rest) > 0 && (!rest[0].Kind.OnDevice() || t.Issuers[rest[0].Link] == nil); rest = rest[1:] {
		if rest[0].Kind.OnDevice() {
			unlaunched = append(unlaunched, &rest[0])
		}
	}
	if len(unlaunched) == 0 || len(rest) == 0 {
		return -1
	}
	hasLaunch := make([]bool, len(t.Labels))
	for i := range rest {
		if s := &rest[i]; s.Kind.OnDevice() && t.Issuers[s.Link] != nil {
			hasLaunch[s.Label] = true
		}
	}
	launchedNames := map[string]bool{} // The labels differ, since only a launch gives work its op.
	for id, has := range hasLaunch {
		if has {
			launchedNames[t.Labels[id].Name] = true
		}
	}
	for _, s := range slices.Backward(unlaunched) {
		if s.Start <= firstStep || launchedNames[t.Labels[s.Label].Name] {
			return s.Start
		}
	}
	return -1
}

// unseenBacklog returns the waits, before any work was recorded, that an empty device
// cannot explain: of launched work for its start, and of the host for the device.
func (t *Timeline) unseenBacklog() (windows []Window) {
	firstWork, firstCallEnd, firstLaunch := never, never, never
	for i := 0; i < len(t.Spans) && firstWork == never; i++ {
		switch s := &t.Spans[i]; {
		case followsLaunch(s):
			firstWork = s.Start
		case s.Kind == model.Sync && s.Link != 0 && s.End-s.Start > maxLaunchLatency:
			// Only a call to the device's API has a link. Other waits are for peers or threads.
			windows = append(windows, Window{s.Start, s.End})
		case t.Issuers[s.Link] == s:
			firstCallEnd = min(firstCallEnd, s.End)
		}
	}
	for i := 0; i < len(t.Spans) && firstCallEnd < firstWork-maxLaunchLatency; i++ {
		if s := &t.Spans[i]; s.Kind.OnDevice() {
			if launch := t.Issuers[s.Link]; launch != nil && launch.Kind < model.Scope {
				firstLaunch = min(firstLaunch, launch.End)
			}
		}
	}
	if firstLaunch < firstWork && firstWork-firstLaunch > maxLaunchLatency {
		windows = append(windows, Window{firstLaunch, firstWork})
	}
	for i := range windows {
		windows[i].End = min(windows[i].End, firstWork)
	}
	return windows
}

// blockedCopies returns the times in which a copy call waits while nothing is seen to run.
func (t *Timeline) blockedCopies() (windows []Window) {
	if t.longestCopyCall <= maxLaunchLatency {
		return nil
	}
	var freeSince model.Time
	for i := range t.Spans {
		s := &t.Spans[i]
		if s.Kind.IsCopy() {
			if wait := t.WaitOfCopy(s); wait.End-max(wait.Start, freeSince) > maxLaunchLatency {
				windows = append(windows, Window{max(wait.Start, freeSince), wait.End})
			}
		}
		if followsLaunch(s) {
			freeSince = max(freeSince, s.End)
		}
	}
	return windows
}

// WaitOfCopy returns the time for which the call that issued a copy is blocked before
// that copy starts, beyond what staging could take. It is empty if s is not such a copy.
func (t *Timeline) WaitOfCopy(s *model.Span) Window {
	if !s.Kind.IsCopy() {
		return Window{}
	}
	call := t.Issuers[s.Link]
	if call == nil || call.Kind != model.CopyCall {
		return Window{}
	}
	wait, bytes := Window{call.Start, min(call.End, s.Start)}, t.Labels[s.Label].Bytes
	if s.Kind == model.CopyH2D {
		if wait.Start += model.Time(float64(bytes) / minStagingRate); bytes == 0 {
			return Window{} // A copy of unknown size may take any time to stage.
		}
	}
	if wait.Length() <= 0 {
		return Window{}
	}
	return wait
}

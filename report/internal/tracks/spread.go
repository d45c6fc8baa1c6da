package tracks

import "github.com/tracegap/tracegap/internal/model"

const (
	// maxDepth is under the 255 levels that some releases of Perfetto keep.
	maxDepth = 200
	// maxSearch keeps a lane of many overlapping spans from taking quadratic time.
	maxSearch = 64
)

// A spreader shares one lane's spans among tracks, so that those on a track
// nest. Perfetto drops a span that overlaps another only in part.
type spreader struct {
	open  [][]model.Time // for each track, the ends of the spans that are open
	spare []int          // the tracks past maxSearch, the least lately used first
}

// place returns the track of a span. Spans come by start, the longer first.
func (s *spreader) place(start, end model.Time) int {
	for track := range min(len(s.open), maxSearch) {
		if s.take(track, start, end) {
			return track
		}
	}
	track := len(s.open)
	if len(s.spare) > 0 && s.take(s.spare[0], start, end) {
		track, s.spare = s.spare[0], s.spare[1:]
	} else {
		s.open = append(s.open, []model.Time{end})
	}
	if track >= maxSearch {
		s.spare = append(s.spare, track)
	}
	return track
}

// take puts a span on a track, if it fits.
func (s *spreader) take(track int, start, end model.Time) bool {
	open := s.open[track]
	for len(open) > 0 && open[len(open)-1] <= start {
		open = open[:len(open)-1]
	}
	fits := len(open) == 0 || end <= open[len(open)-1] && len(open) < maxDepth
	if fits {
		open = append(open, end)
	}
	s.open[track] = open
	return fits
}

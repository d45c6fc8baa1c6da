package stepstats

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/internal/pages"
	"github.com/tracegap/tracegap/trace/internal/names"
)

// A duplicateKey is what the two rows of one kernel or copy have in common.
type duplicateKey struct {
	gpu        int
	start, end model.Time
	name       string
}

func (r *row) duplicateKey() duplicateKey {
	// A timeline shortens a C++ name to the text before its first colon, except on
	// dialect B's streams. Shortening every name makes the two rows match.
	name, _, _ := strings.Cut(r.node, ":")
	return duplicateKey{r.lane.gpu, r.start, r.end, name}
}

// mergeDuplicates returns the GPU tracer's rows with their kinds, and without the duplicates.
// The stored rows are in order of time, and so is the result. It gives up their memory.
//
// Every kernel and copy is stored twice, on its own stream's lane and on a merged lane.
// Any lane may be missing, so it would not do to ignore one set of lanes. The rows are
// paired instead.
func (s *records) mergeDuplicates(stored []model.Span) []*row {
	hasKernelLane := map[int]bool{} // by GPU
	var last *lane
	for i := range stored {
		if l := s.contents[stored[i].Label].lane; l.role == allStreams && l != last {
			hasKernelLane[l.gpu], last = true, l
		}
	}
	var (
		kept     = make([]*row, 0, len(stored))
		block    []row // the memory of the rows that are kept
		together []row // the rows with one start and end
		order    []*row
		released int // how many of the stored rows have given up their memory
	)
	for rest := stored; len(rest) > 0; rest = rest[len(together):] {
		together, order = together[:0], order[:0]
		for i := 0; i < len(rest) && rest[i].Start == rest[0].Start && rest[i].End == rest[0].End; i++ {
			together = append(together, s.row(&rest[i]))
		}
		for i := range together {
			order = append(order, &together[i])
		}
		pair(order, hasKernelLane)
		for i := range together {
			if together[i].content == nil {
				continue
			}
			if len(block) == cap(block) {
				block = make([]row, 0, min(len(rest), blockRows))
				done := len(stored) - len(rest)
				pages.Release(stored[released:done])
				released = done
			}
			block = append(block, together[i])
			kept = append(kept, &block[len(block)-1])
		}
	}
	pages.Release(stored[released:])
	return mergeMisnamed(kept, hasKernelLane)
}

// blockRows is the most rows that mergeDuplicates allocates at a time.
const blockRows = 4096

// pair gives their kinds to rows that have the same times, and clears the content of each that
// is the duplicate of another. It reorders the list.
func pair(rows []*row, hasKernelLane map[int]bool) {
	isMerged := func(r *row) bool { return r.lane.role == allStreams || r.lane.role == allCopies }
	byKey := func(a, b *row) int {
		if a.node == b.node {
			return cmp.Compare(a.lane.gpu, b.lane.gpu)
		}
		x, y := a.duplicateKey(), b.duplicateKey()
		return cmp.Or(strings.Compare(x.name, y.name), cmp.Compare(x.gpu, y.gpu))
	}
	// Among the rows of one key, those of the merged lanes come first.
	slices.SortStableFunc(rows, func(a, b *row) int {
		if order := byKey(a, b); order != 0 || isMerged(a) == isMerged(b) {
			return order
		} else if isMerged(a) {
			return -1
		}
		return 1
	})
	var unpaired []*row // the merged rows of the latest key that have met no duplicate
	for i, r := range rows {
		if len(unpaired) > 0 && byKey(unpaired[0], r) != 0 {
			unpaired = nil
		}
		switch role := r.lane.role; {
		case isMerged(r):
			r.kind, unpaired = r.knownKind(role == allCopies), rows[i-len(unpaired):i+1]
		case role == syncCalls:
			r.kind = model.Sync
		case role == unnumberedStream:
			// A row here is a memset if it has an op or is named as one. Otherwise it is
			// the tracer's overhead.
			r.kind = model.Profiler
			if r.op != "" || strings.HasPrefix(r.node, "Memset") {
				r.kind, r.detail = model.CopyOther, "Memset"
			}
		case len(unpaired) > 0:
			duplicate := unpaired[0]
			duplicate.stream = r.lane // The stream's name may give a copy's direction.
			duplicate.kind = duplicate.knownKind(duplicate.kind.IsCopy())
			unpaired, r.content = unpaired[1:], nil
		default:
			// If the lane of all kernels exists but lacks this row, the row is a copy,
			// unless it gives a kernel's count of registers.
			r.kind = r.knownKind(hasKernelLane[r.lane.gpu] && !strings.Contains(r.detail, " regs:"))
		}
	}
}

// A knownKind is a result of deviceKind, with all that it depends on besides a row's content.
type knownKind struct {
	stream           *lane
	isSet, knownCopy bool
	kind             model.Kind
}

// knownKind is deviceKind, which it calls only once for rows that are alike.
func (r *row) knownKind(knownCopy bool) model.Kind {
	known := &r.deviceKinds[0]
	if r.stream != nil {
		known = &r.deviceKinds[1]
	}
	if !known.isSet || known.stream != r.stream || known.knownCopy != knownCopy {
		*known = knownKind{r.stream, true, knownCopy, deviceKind(r, knownCopy)}
	}
	return known.kind
}

// mergeMisnamed removes the duplicates that lie on two numbered lanes, or on both merged
// lanes. That happens when a file was combined from several and its lanes were misnamed.
func mergeMisnamed(rows []*row, hasKernelLane map[int]bool) []*row {
	single := map[duplicateKey]*row{}
	return slices.DeleteFunc(rows, func(r *row) bool {
		// Without a lane of all kernels, equal rows on two streams are two different
		// kernels.
		if r.stream != nil || !r.kind.OnDevice() || !hasKernelLane[r.lane.gpu] {
			return false
		}
		k := r.duplicateKey()
		duplicate := single[k]
		if duplicate == nil || duplicate.lane.name == r.lane.name {
			single[k] = r
			return false
		}
		delete(single, k)
		duplicate.kind = deviceKind(duplicate, duplicate.lane.role == allCopies || r.lane.role == allCopies)
		return true
	})
}

var (
	// copyWord matches a tracer's own word for a copy or memset, and captures the
	// letters of its source and destination. It must be a whole word, because kernels
	// have names like "memcpy32_post" and "SwapMemcpyKernel".
	copyWord  = regexp.MustCompile(`(?:^|[ <])(?:(?:MEMCPY|Memcpy)([A-Z])(?:to|2)([A-Z])(?:Async)?|(?:MEMSET|Memset)|MemcpyOther)(?:$|[ >])`)
	copyBytes = regexp.MustCompile(`(-?\d+) bytes|(?:bytes|size): ?(-?\d+)`)
	edgeName  = regexp.MustCompile(`^edge_\d+_`)
)

// laneName returns the name of the row's own stream if that is known, and otherwise of
// its lane.
func (r *row) laneName() string { return cmp.Or(r.stream, r.lane).name }

// description joins all the text that may say what a device row is.
func (r *row) description() string {
	return strings.Join([]string{r.detail, r.op, r.node, r.laneName()}, " ")
}

// deviceKind returns the kind of a kernel or copy. If knownCopy is set, the row's lane
// has already shown that it is a copy.
func deviceKind(r *row, knownCopy bool) model.Kind {
	m := copyWord.FindStringSubmatch(r.description())
	switch {
	case m == nil && knownCopy:
		return model.CopyOther
	case m == nil:
		return names.TFKernel(kernelName(r), r.op)
	}
	switch strings.ReplaceAll(m[1]+m[2], "A", "D") { // A CUDA array is in the device's memory.
	case "HD":
		return model.CopyH2D
	case "DH":
		return model.CopyD2H
	case "DD":
		return model.CopyD2D
	}
	return model.CopyOther
}

// kernelName returns the kernel's own name, or "" where only its op is known.
func kernelName(r *row) string {
	name, _, _ := strings.Cut(r.detail, " regs:")
	switch {
	case name == r.node+":"+r.op:
		return ""
	case name == "" && r.op == "":
		return r.node
	}
	return name
}

// describeCopy completes the label of a copy with its standard name, its size, and
// whether its memory is pageable.
func describeCopy(r *row, l *model.Label) {
	l.Name = names.CopyName(r.kind, r.detail)
	// A transfer between devices belongs to no op, so it is named after its direction
	// and, in the older dialects, the node whose output it carries. The number of its edge or
	// its own node is left out, since that varies between runs.
	if l.Type == "" || copyWord.MatchString(l.Type) || names.TFTransfers.Has(l.Type) {
		l.Type = l.Name
		l.Op = l.Name
		if edge := edgeName.FindString(r.node); edge != "" {
			source := r.node[len(edge):]
			l.Op += " of " + names.TFNode(source)
		}
	}
	if m := copyBytes.FindStringSubmatch(r.detail); m != nil {
		l.Bytes, _ = strconv.ParseInt(m[1]+m[2], 10, 64) // A size that overflows is clamped, and later counted as a bad amount.
	}
	l.Pageable = strings.Contains(r.detail, "Pageable") || strings.Contains(r.detail, ":pageable")
}

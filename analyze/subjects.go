package analyze

import (
	"cmp"
	"slices"

	"github.com/tracegap/tracegap/internal/bundle"
	"github.com/tracegap/tracegap/internal/detail"
	"github.com/tracegap/tracegap/internal/model"
)

// A subject says which of a run's time a finding is about.
type subject func(m *measured, f *Finding) detail.Subject

// subjects has the findings that are about particular time in a step. The
// others, such as a leak or unequal timers, have nothing to point at.
var subjects = map[string]subject{
	"unsynced-timer":    afterTimer,
	"cold-start":        inRows(hostSetup),
	"input-bound":       inRows(idleInput),
	"launch-bound":      inRows(launchCall, launchLatency, launchDispatch),
	"extra-copies":      inRows(memcpyH2D, memcpyD2H, memcpyD2D, memcpyOther, memcpyStaging),
	"tensor-conversion": inRows(hostPrepare, hostFetch),
	"gc-pause":          inRows(hostGC),
	"pageable-copy":     pageableSpans,
	"fragmented-graph":  engineSpans,
	"cpu-fallback":      fallbackSpans,
	"slower-kernels":    namedOpSpans,
}

func (m *measured) subject(f *Finding) detail.Subject {
	if s, ok := subjects[f.ID]; ok {
		return s(m, f)
	}
	return nil
}

func isAmong(name string, among ...row) bool {
	return slices.ContainsFunc(among, func(r row) bool { return rows[r].name == name })
}

func inRows(among ...row) subject {
	return func(*measured, *Finding) detail.Subject {
		return func(name string, _ model.Label) bool { return isAmong(name, among...) }
	}
}

// afterTimer is the span that a capture's runner puts around its wait for the result.
func afterTimer(m *measured, _ *Finding) detail.Subject {
	if m.Capture == nil || m.times(fetch) {
		return nil
	}
	return func(_ string, l model.Label) bool { return l.Name == bundle.FetchSpan }
}

func pageableSpans(m *measured, _ *Finding) detail.Subject {
	staged := slices.ContainsFunc(m.typical.usages, func(u usage) bool { return u.Pageable })
	return func(name string, l model.Label) bool {
		return staged && isAmong(name, memcpyStaging) || l.Pageable && isAmong(name, memcpyH2D, memcpyD2H, memcpyD2D, memcpyOther)
	}
}

func engineSpans(*measured, *Finding) detail.Subject {
	return func(_ string, l model.Label) bool { return engineOp.MatchString(l.Type) }
}

func fallbackSpans(m *measured, _ *Finding) detail.Subject {
	onCPU := m.fallback().byOp
	return func(name string, l model.Label) bool {
		return l.Op != "" && onCPU[l.Op] > 0 && (isAmong(name, hostOps) || m.Coarse && isAmong(name, computeKernel))
	}
}

// namedOpSpans is the compute time of the ops that the finding names.
func namedOpSpans(_ *measured, f *Finding) detail.Subject {
	return func(name string, l model.Label) bool {
		return f.ops != nil && isAmong(name, computeKernel, computeCollective) && slices.ContainsFunc(*f.ops, func(op OpGap) bool {
			if f.pooled {
				return op.Name == cmp.Or(familyOf(l.Type), l.Op, l.Name)
			}
			return op.Name == "" && op.Type == l.Type || op.Name != "" && op.Name == cmp.Or(l.Op, l.Name)
		})
	}
}

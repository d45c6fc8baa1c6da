package view

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tracegap/tracegap/analyze"
	"github.com/tracegap/tracegap/internal/model"
)

// This file reads the rows of a ledger by name: a bucket such as "memcpy", a
// detail such as "memcpy.h2d", or one of these.
const (
	wall       = "wall"
	unresolved = "unresolved"
	overhead   = "overhead"
	caller     = "caller"

	compute = "compute"
	host    = "host"
	// kernels is nearly always all of compute, so naming it would say nothing new.
	kernels = "compute.kernel"
)

func buckets() (names []string) {
	for b := range model.NumBuckets {
		names = append(names, b.String())
	}
	return names
}

// value returns the time of a row in l.
func value(l *analyze.Ledger, name string) time.Duration {
	switch name {
	case wall:
		return l.Wall
	case unresolved:
		return l.Unresolved
	case overhead:
		return l.Overhead
	case caller:
		return l.Caller
	}
	return l.Buckets[name] + l.Details[name]
}

// ledgerRows lists each bucket, followed by those of its details that hold time
// in any of the ledgers. The unresolved time comes last.
func ledgerRows(ledgers ...*analyze.Ledger) (names []string) {
	empty := func(name string) bool {
		return !slices.ContainsFunc(ledgers, func(l *analyze.Ledger) bool { return value(l, name) != 0 })
	}
	for _, bucket := range buckets() {
		names = append(names, bucket)
		if details := slices.DeleteFunc(detailsOf(ledgers[0], bucket), empty); !slices.Equal(details, []string{kernels}) {
			names = append(names, details...)
		}
	}
	return append(names, unresolved)
}

func detailsOf(l *analyze.Ledger, bucket string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(l.Details)), func(name string) bool {
		return !isDetail(name) || bucketOf(name) != bucket
	})
}

func isDetail(name string) bool { return strings.Contains(name, ".") }

// bucketOf returns the bucket of a detail, and any other name as it is.
func bucketOf(name string) string {
	bucket, _, _ := strings.Cut(name, ".")
	return bucket
}

// Bucket returns the bucket that a row of a ledger is, or is a part of.
func (r Row) Bucket() string { return bucketOf(r.Name) }

// recorded reports whether a run's tracer could see a row.
func recorded(a *analyze.Analysis, name string) bool {
	if name == overhead { // It is what kernels and copies leave of the wall time, which is nothing if that is only their sum.
		leftOver := float64(a.Step.Overhead.Abs()) > minExcess*float64(a.Step.Wall)
		return leftOver || recorded(a, "launch") || recorded(a, host) || recorded(a, "idle")
	}
	return a.Basis[bucketOf(name)] != model.Unrecorded.String() && a.DetailBasis[name] != model.Unrecorded.String()
}

// estimated reports whether a row has a basis of its own, and that is an estimate.
func estimated(a *analyze.Analysis, name string) bool {
	return cmp.Or(a.DetailBasis[name], a.Basis[name]) == model.Estimated.String()
}

// intervalOf returns the interval of a row's gap. It is nil if there is none, or
// if a side did not record the row.
func intervalOf(g *analyze.Gap, name string) *Interval {
	interval, ok := g.Intervals[name]
	if !ok {
		interval, ok = g.DetailIntervals[name]
	}
	if !ok || !recorded(g.A, name) || !recorded(g.B, name) {
		return nil
	}
	return &interval
}

// percent writes part as a share of whole, with one decimal if it is under 10%.
func percent(part, whole time.Duration) string {
	if whole == 0 {
		return "-"
	}
	share := 100 * float64(part.Abs()) / float64(whole)
	sign := ""
	if part < 0 && share >= 0.05 {
		sign = "-"
	}
	if share < 9.95 {
		return fmt.Sprintf("%s%.1f%%", sign, share)
	}
	return fmt.Sprintf("%s%.0f%%", sign, share)
}

func signedPercent(part, whole time.Duration) string {
	if part > 0 && whole > 0 {
		return "+" + percent(part, whole)
	}
	return percent(part, whole)
}

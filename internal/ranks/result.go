// Package ranks sets the ranks of a distributed job side by side. docs/ranks.md describes
// the method and the JSON form, and package report presents the results.
//
// [Read] keeps only a digest of each rank (digest.go). It finds which collectives of different
// ranks are the same one (pair.go), takes the shortest of those as communication and the rest
// as waiting (waits.go), and looks for ranks that the others wait for (late.go). Only lengths of time
// on one rank's clock are ever compared, so the hosts' clocks need not agree.
package ranks

import (
	"time"

	"github.com/tracegap/tracegap/analyze"
)

// schema is the version of the JSON form. Adding a field does not change it.
const schema = 1

// A Job is the ranks of one run of a distributed program.
type Job struct {
	Schema int    `json:"schema"`
	Name   string `json:"name"`
	Ranks  []Rank `json:"ranks"` // in order of number
	// Steps is the number of steps that every rank recorded, over which the times of collectives are averaged.
	Steps int `json:"steps_compared"`

	// Late lists the ranks that the others clearly wait for, the latest first.
	Late []int `json:"late_ranks"`
	// Straggler is the first of those if it is alone, or clearly later than the next. Otherwise it is nil.
	Straggler *int `json:"straggler"`
	// Judged is false if too few collectives could be paired to look for late ranks.
	Judged bool `json:"judged"`

	Findings []analyze.Finding `json:"findings"`
	Warnings []string          `json:"warnings"`
}

// A Rank is one process of a job.
type Rank struct {
	Rank int            `json:"rank"`
	File string         `json:"file"`
	Step analyze.Ledger `json:"step"` // its typical step, as its trace alone gives it
	GPU  string         `json:"-"`    // the model's name, or "" if the trace does not give it

	// Collectives is the time of its collectives in a mean step, hidden behind other work or
	// not. It is the sum of the three times that follow.
	Collectives   time.Duration `json:"collectives_ns"`
	Communication time.Duration `json:"communication_ns"`
	Waits         time.Duration `json:"waits_ns"`
	// Unpaired is the time of those that were found in no other rank, and so cannot be split.
	Unpaired time.Duration `json:"unpaired_ns"`
	// Judged is false if too few of them were paired for the split to mean anything.
	Judged bool `json:"judged"`
}

// A Gap explains how job B differs from job A. Every difference is B minus A.
type Gap struct {
	Schema int  `json:"schema"`
	A      *Job `json:"a"`
	B      *Job `json:"b"`

	// Rank is the one with the longest steps over both jobs, which sets their pace. OfRank
	// compares its two traces, and Step and Verdict are taken from that.
	Rank    int             `json:"rank"`
	Step    analyze.Ledger  `json:"gap"`
	Verdict analyze.Verdict `json:"verdict"`
	OfRank  *analyze.Gap    `json:"of_rank"`

	Ranks    []RankGap `json:"ranks"` // those that both jobs have
	Warnings []string  `json:"warnings"`
}

// A RankGap compares one rank of two jobs.
type RankGap struct {
	Rank int           `json:"rank"`
	A    time.Duration `json:"a_ns"`
	B    time.Duration `json:"b_ns"`
	Gap  time.Duration `json:"gap_ns"`
	// These are nil unless the rank was judged in both jobs.
	Communication *time.Duration `json:"communication_gap_ns"`
	Waits         *time.Duration `json:"waits_gap_ns"`
}

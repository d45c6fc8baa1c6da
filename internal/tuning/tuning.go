// Package tuning holds the result of a search for faster settings. Package tune makes it, and
// package report presents it. docs/json.md describes its JSON form.
package tuning

import (
	"time"

	"github.com/tracegap/tracegap/analyze"
)

// A Result says which settings were tried, and what the best of them saves.
type Result struct {
	Schema   int    `json:"schema"`
	Baseline string `json:"baseline"` // the name of the runner or command
	// Wall is the baseline's step in the last rounds that were run.
	Wall time.Duration `json:"wall_ns"`
	// Run is the baseline in those rounds, which says what the search ran on. It is nil if none ended.
	Run *analyze.Analysis `json:"-"`

	// Trials are in the order they were first tried. Each has the figures of the last stage that it reached.
	Trials []*Trial `json:"trials"`
	// Best is nil unless a trial's saving stood up in fresh rounds.
	Best *Trial `json:"best"`
	// Untried lists the settings that there was no time for.
	Untried []map[string]string `json:"untried"`

	// Code and Shell hold the lines that give a program the best settings: those for its source, and those for its shell.
	Code  []string `json:"code"`
	Shell []string `json:"shell"`
	// Check is the command that measures the best settings against the baseline once more, or is empty.
	Check string `json:"check"`

	// OwnCode names the lines of a command that take time, which no setting mends. It may be empty.
	OwnCode     string   `json:"own_code"`
	Interrupted bool     `json:"interrupted"`
	Warnings    []string `json:"warnings"`
}

// A Trial is one choice of settings, set against the baseline in the same rounds.
type Trial struct {
	Settings map[string]string `json:"settings"`
	// Saves is the baseline's step less the trial's, and Interval its 95% interval. Both are nil if it failed.
	Saves    *time.Duration    `json:"saves_ns"`
	Interval *analyze.Interval `json:"interval"`
	// OutputsMatch is nil if the outputs could not be checked.
	OutputsMatch *bool `json:"outputs_match"`

	Outcome Outcome `json:"outcome"`
	Rounds  int     `json:"rounds"`
	// Share is Saves as a share of the baseline's step in those rounds.
	Share float64 `json:"share"`
	// Cause is the bucket that shrank most, if that is clear.
	Cause *string `json:"cause"`
	// Finding is the ID of the finding whose fix this is, or nil.
	Finding *string `json:"finding"`
	Error   *string `json:"error"`
}

// An Outcome says how far a trial got.
type Outcome string

// The outcomes.
const (
	Confirmed      Outcome = "confirmed"       // It won, and was faster again in fresh rounds.
	NotConfirmed   Outcome = "not confirmed"   // It won, but fresh rounds did not bear that out.
	Promising      Outcome = "promising"       // It was still in the race when the search was interrupted.
	Dropped        Outcome = "dropped"         // It saved too little, or less than another.
	ChangesOutputs Outcome = "changes outputs" // It is never chosen, whatever it saves.
	Failed         Outcome = "failed"
)

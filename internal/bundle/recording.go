package bundle

import (
	"errors"
	"fmt"
)

// A Recording describes a bundle of a user's own program, whose calls nobody
// planned. It has one round, may lack timed or traced calls, and does not know
// what the program's own timer read. An empty text in it means "unknown".
type Recording struct {
	Skip  int `json:"skip"`
	Every int `json:"every"`
	Limit int `json:"limit"`

	// Marked is set when the program marked its own phases. Otherwise prepare
	// is inferred from its tensors, and fetch and release are unknown.
	Marked bool `json:"marked"`

	// Groups has the one that reports show first. The manifest's own Runner,
	// Model, Inputs, Outputs and Machine repeat those of that group.
	Groups []Group `json:"groups"`

	Ungrouped  int64 `json:"ungrouped_calls"` // not kept, as there were too many groups
	LostTraces int   `json:"lost_traces"`     // that could not be stored or read
}

// A Group is the calls of one session that have the same feeds, fetches,
// targets and input shapes.
type Group struct {
	Runner  Runner   `json:"runner"`
	Model   Model    `json:"model"`
	Inputs  []Input  `json:"inputs"`
	Outputs []Output `json:"outputs"`
	Targets []string `json:"targets"`
	Machine Machine  `json:"machine"`

	Language string `json:"language"` // "go", "java", "python", or "c" for any other
	Process  int    `json:"process"`  // from 1
	Session  int    `json:"session"`  // from 1, within its process
	Threads  string `json:"threads"`  // "default", "4" or "intra-op 4, inter-op 1"

	// ShapesVary is set on a group that pools many shapes. Its Inputs have none.
	ShapesVary bool `json:"shapes_vary"`

	// Calls counts all that were made. Of a very long run, only the first and
	// the last are among the iterations.
	Calls int64 `json:"calls"`
}

// Observed is what a recording adds to an Iteration.
type Observed struct {
	Group int `json:"group,omitempty"` // an index into Recording.Groups

	Failed     bool `json:"failed,omitempty"`
	Overlapped bool `json:"overlapped,omitempty"`  // another call ran meanwhile
	SelfTraced bool `json:"self_traced,omitempty"` // the program asked for a trace itself

	// EarlyInput is set when an input was allocated before the previous call
	// ended. ReusedInput is set when all were filled out of sight: each had been
	// fed or fetched before, or was made from a buffer of the program's own.
	EarlyInput  bool `json:"early_input,omitempty"`
	ReusedInput bool `json:"reused_input,omitempty"`

	// Collected counts the tensors that a garbage collector has freed so far,
	// because the program did not. It is known only for Java.
	Collected int64 `json:"collected_tensors,omitempty"`
}

// check reports an iteration that belongs to no group.
func (r *Recording) check(iterations []Iteration) error {
	if len(r.Groups) == 0 {
		return errors.New("the recording has no group of calls")
	}
	for i, it := range iterations {
		if it.Group < 0 || it.Group >= len(r.Groups) {
			return fmt.Errorf("iteration %d is of group %d, which the manifest lacks", i, it.Group)
		}
	}
	return nil
}

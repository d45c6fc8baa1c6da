package wording

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/internal/units"
)

// These are the warnings and notes about a gap that need no values.
const (
	OnlyOneRound = "One round cannot show how much fresh processes differ, so any interval is too narrow."
	NotInTurns   = "The two did not take turns in paired rounds, so any change in the machine between " +
		"them counts as part of the gap. `tracegap compare` avoids that."
	BundleAgainstBareTrace = "One side is a bundle, timed with tracing off and from input to result. " +
		"The other is a bare trace, which covers the traced work alone."
	OnlyOneHasSteps = "Only one side has steps, so the whole traces are compared. That is fair only if they hold the same work. " +
		"To compare steps, mark them on both sides, or name them with --step."
	IntervalsWithinOneRun = "The intervals come from blocks of steps within one run a side. Variation from run to run is unmeasured."

	IntervalsWithinOneProcess = "A recording is of one process, so its interval comes from blocks of consecutive calls. " +
		"Variation from run to run is unmeasured, and any change in the machine between the two runs counts as part of the gap."
	ModelFileUnknown = "A recording does not know its model's file, so only inputs and ops were checked to be alike."

	ComputeTimedDifferently = "The two sides time compute differently, so part of any gap in it comes from the recording. " +
		"Record both the same way."
	OverheadNeedsAlignedClocks = "To split the overhead, record with TensorFlow's profiler or with TensorFlow 2.19 or later."
	EachRuntimeHasItsTracer    = "Each runtime has its own tracer, so launch, host and idle time compare only as their sum, overhead."
	OverheadTracedDifferently  = "The two sides record launch, host and idle time differently, so only their sum, overhead, " +
		"compares. To split it, record both the same way."
	OnlyOneSideIsAProgram = "The program's host.program holds what the other side has as host.prepare, host.binding and host.fetch, " +
		"so compare their sum, caller."
	OnlyOneSideIsStamped   = "Only one side timed its binding apart from the runtime, so host.binding and caller do not compare."
	OpsPooledByFamily      = "The runtimes name and fuse ops differently, so ops are pooled by kind. A fused op counts as its heaviest part."
	ExplainedByOtherTracer = "Its calls are explained by the tracer that the other side has too, so its rows differ from those of its own report."
)

// JITNotWarm notes that Java was timed before its compiler had optimised the calling code.
func JITNotWarm(callsNeeded int) string {
	return fmt.Sprintf("The JVM made too few calls to compile its hot code, so a long-running service may do better. "+
		"To see, add java:warmup=%d.", callsNeeded)
}

// PrecisionNotReached notes that a comparison stopped before a gap was known as well as was asked. Both figures are shares of the wall time.
func PrecisionNotReached(reached, wanted float64) string {
	return fmt.Sprintf("The capture ended with this gap known to ±%.2g%%, short of the ±%.2g%% that --precision asked for. "+
		"That takes about %s times as long, which --budget must allow.", 100*reached, 100*wanted, twoDigits(reached*reached/(wanted*wanted)))
}

func twoDigits(x float64) string {
	rounded, _ := strconv.ParseFloat(fmt.Sprintf("%.2g", x), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

// VerdictLeavesOutPauses warns that more changed between the steps than in them.
func VerdictLeavesOutPauses(a, b model.Time) string {
	return fmt.Sprintf("The verdict leaves out the time between steps, which went from %s to %s.", units.Time(a), units.Time(b))
}

// MeanTellsAnotherStory notes that the mean's verdict or cause is not the typical step's.
func MeanTellsAnotherStory(gap model.Time, verdict, cause string) string {
	return fmt.Sprintf("The slow steps tell another story: on average B is %s %s, and there the cause is %s.", units.Time(gap), verdict, cause)
}

// TracingHidesOverhead notes that the tracer cost more than the host time that moved.
func TracingHidesOverhead(costA, costB model.Time) string {
	return fmt.Sprintf("Tracing itself added %s to A and %s to B, more than the host time that moved. "+
		"To split the overhead, record both with a lighter tracer, such as Nsight Systems.", units.Time(costA), units.Time(costB))
}

// ModelWasConverted notes that one side runs a conversion of the other's model.
func ModelWasConverted(side, sourceSide string) string {
	return fmt.Sprintf("%s's model is %s's, converted to ONNX with the same weights.", side, sourceSide)
}

// RecordingMayMissWork says how much of the other side's step a recording cannot see in its own.
func RecordingMayMissWork(side, otherSide string, unseen model.Time) string {
	return fmt.Sprintf("%s's step includes up to %s of work that %s's recording may not see: filling inputs, reading results, "+
		"or the language's own work around the call. So %[3]s may be that much slower than it looks. The intervals allow for it.",
		otherSide, units.Time(unseen), side)
}

// RecordingWorksBetweenSteps warns that a recorded program may do part of its work outside its steps.
func RecordingWorksBetweenSteps(side string, between model.Time) string {
	return fmt.Sprintf("%s spends %s between steps, outside the ledger. If it builds its inputs or reads its results then, "+
		"it is slower than it looks.", side, units.Time(between))
}

// TimeEachStep says how to get an interval for a format that gives only durations.
const TimeEachStep = "record both in a format that times each step, and run tracegap diff on those"

// RecordMoreSteps says how to narrow the interval of two runs that tracegap cannot repeat.
func RecordMoreSteps(steps int) string {
	return fmt.Sprintf("record %d steps or more a side, and run tracegap diff on those", steps)
}

// CompareCommandsAgain says how to narrow the interval of commands, which a bundle does not keep,
// or of runners whose settings are not fit for a suggested command.
func CompareCommandsAgain(rounds int) string {
	return fmt.Sprintf("run the same tracegap compare with --rounds %d", rounds)
}

// CompareAgain returns the command that repeats a comparison of two runners with more rounds.
func CompareAgain(runnerA, runnerB string, rounds int, flags []string) string {
	return ShellCommand(slices.Concat([]string{"tracegap", "compare", runnerA, runnerB, "--rounds", strconv.Itoa(rounds)}, flags))
}

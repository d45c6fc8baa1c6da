package remote

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"regexp"

	"github.com/tracegap/tracegap/capture"
	"github.com/tracegap/tracegap/internal/hosted"
	"github.com/tracegap/tracegap/internal/wording"
)

// protocol numbers the messages below. Raise it when one changes its meaning.
const protocol = "1"

type messageKind byte

const (
	kindHeartbeat messageKind = iota
	kindReply                 // the answer to a request
	kindError                 // the text of a request's failure, in place of its answer
	kindChunk                 // part of a file; an empty one ends it

	// These are the requests.
	kindOffer  // a tree; the reply is a treeState
	kindPut    // a treeFile, and then its chunks; the reply is empty
	kindRun    // a runRequest; the reply, after the run's output, is a runResult
	kindFind   // a run's ID, or "" for the latest; the reply is a keptRun
	kindGet    // a bundleName; the reply is the bundle's chunks
	kindRemove // a run's ID; the reply is empty

	// These pass during a run.
	kindStdout
	kindStderr
	kindStdin      // input for the run; an empty one ends it
	kindStdinTaken // The run has taken its last input, so more may be sent.
	kindSignal     // one byte: a signal for the run's process group
	kindStop       // The run must end.
)

// A tree describes a file or a folder that is to be copied to the host, with all that belongs to it.
// Its paths are relative, and have forward slashes.
type tree struct {
	Folders []string
	Files   []fileInfo
}

type fileInfo struct {
	Path       string
	Size       int64
	SHA256     string
	Executable bool
}

// id names a tree by its contents.
func (t tree) id() string {
	sum := sha256.New()
	fmt.Fprintf(sum, "%q", t.Folders)
	for _, f := range t.Files {
		fmt.Fprintf(sum, "%q %s %t", f.Path, f.SHA256, f.Executable)
	}
	return fmt.Sprintf("%.12x", sum.Sum(nil))
}

// A treeState says where a tree lies on the host, and which of its files the host lacks.
type treeState struct {
	Dir     string
	Missing []int // indexes into the tree's Files
}

// A treeFile is one file of the tree that was offered last.
type treeFile struct{ Index int }

// A runRequest asks for one run. It has one of Capture, Record, Runtimes and Args.
type runRequest struct {
	ID       string
	Capture  *captureRequest
	Record   *recordRequest
	Runtimes *capture.Runtimes // asks for the default runners
	Args     []string          // a command line of tracegap's
}

type captureRequest struct {
	Config capture.Config
	// HasWarmup says that Config.Warmup is set, since gob drops a pointer to zero.
	HasWarmup bool
	Sides     []side
	Bundles   []string // a file name for each side
	Copies    hosted.Copies
}

type recordRequest struct {
	Recording
	Bundle string // a file name
}

// A runResult says how a run ended.
type runResult struct {
	Exit    Exit    // the worker's own
	Outcome outcome // empty if the worker was killed, or the request had Args
	Bundles []string
}

// An outcome is what a worker has to say, which it leaves in a file.
type outcome struct {
	Written bool // It tells an outcome from none.
	Stopped bool // A signal cut the capture short.

	Err      failure
	Failures []failure // for each side
	Runners  []string  // the default ones

	Program *Exit // how a recorded program ended; nil if it did not start
	Notes   string
}

// A failure is an error on its way home. The zero value stands for nil.
type failure struct {
	Text   string
	Shapes wording.OpenShapes
}

// An Exit says how a process ended on the host.
type Exit struct {
	Code   int
	Signal int // the number on Linux of the signal that ended it, or 0
}

// A keptRun lists the bundles that the host has of a run.
type keptRun struct {
	ID      string
	Running bool // It has yet to end, so Bundles is empty.
	Bundles []string
}

type bundleName struct{ Run, Name string }

var (
	runIDPattern  = regexp.MustCompile(`^\d{8}-\d{6}-[a-z0-9]{4}$`)
	bundlePattern = regexp.MustCompile(`^\w[\w.+-]{0,99}\.tgap$`)
)

// isBundleName reports whether name is that of a bundle, and can on any system only be a file in the current folder.
func isBundleName(name string) bool { return bundlePattern.MatchString(name) && filepath.IsLocal(name) }

// These are the first arguments with which tracegap is started on a host.
const (
	agentRole  = "host-agent"  // followed by the store's folder, the link's mark and its longest silence
	workerRole = "host-worker" // followed by the run's folder
)

// bundlePlaceholder stands for the local bundle's path in what a worker says of a recording.
const bundlePlaceholder = "\x00bundle\x00"

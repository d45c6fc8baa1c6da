package install

import (
	"context"
	"os"
	"path/filepath"

	"github.com/tracegap/tracegap/capture/internal/progress"
	"github.com/tracegap/tracegap/internal/units"
)

// completeMark is the file that is written last into a component's folder. A
// folder without it holds a failed installation, which is never used and which
// the next attempt clears. Installing elsewhere and renaming would be simpler,
// but a Python virtual environment cannot be moved.
const completeMark = ".complete"

const megabyte = 1000 * 1000

// A Component is one thing that can be installed into the cache folder, such as a
// virtual environment, a set of jars or an exported model.
type Component struct {
	Title          string // its name in messages
	Dir            string // the folder that holds it, and nothing else
	Download, Disk int64  // estimates in bytes; Disk is the most that is in use at any moment

	// provides is the file or folder that is used, relative to Dir.
	provides string
	// setupName is the argument of `tracegap setup` that installs it, or is empty
	// if a plain `tracegap setup` does.
	setupName string
	// gpuError says why it cannot run models on this machine's GPU, or is nil.
	gpuError error
	// needs returns a component to install first, or nil. It may itself be nil.
	needs func(ctx context.Context) *Component
	// check reports a missing prerequisite. It may be nil.
	check func(ctx context.Context) error
	// install fills Dir. It may keep temporary files in scratch.
	install func(ctx context.Context, scratch string, task *progress.Task) error

	// The other fields serve kits, and only a component that downloads something has them.

	// requirements names what it downloads, with the versions, as a kit's manifest does.
	requirements []string
	// pythons lists the versions of Python that it has wheels for, the newest first. It is nil if any will do.
	pythons []string
	// extends is the virtual environment whose Python imports it, or nil.
	extends *Component
	// checkDownload reports a tool that the maker of a kit lacks. It may be nil.
	checkDownload func() error
	// download puts into a kit what install takes from one.
	download func(context.Context, *KitMaker) error
}

// Path returns the path of what c provides, such as an interpreter, a folder of
// jars or a model.
func (c *Component) Path() string { return filepath.Join(c.Dir, c.provides) }

// Installed reports whether c was installed to the end, and what it provides is
// still there.
func (c *Component) Installed() bool {
	_, markErr := os.Stat(filepath.Join(c.Dir, completeMark))
	_, pathErr := os.Stat(c.Path())
	return markErr == nil && pathErr == nil
}

// Check returns an error if something that installing c needs is missing. The
// error says what to do.
func (c *Component) Check(ctx context.Context) error {
	if c.check == nil {
		return nil
	}
	return c.check(ctx)
}

// CheckGPU returns an error if the runtime in c would fail on this machine's GPU.
// The error says what to do. Such a runtime can still export and convert models,
// so it can be installed. c may be nil.
func (c *Component) CheckGPU() error {
	if c == nil {
		return nil
	}
	return c.gpuError
}

// Cost says, in words, how much installing c downloads.
func (c *Component) Cost() string {
	if c.Download == 0 {
		return "no download"
	}
	return "about " + units.Bytes(c.Download) + " to download"
}

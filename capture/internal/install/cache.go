// Package install finds the runtimes that runners need, and installs those
// that are missing into the user's cache folder.
package install

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/tracegap/tracegap/capture/internal/machine"
	"github.com/tracegap/tracegap/capture/internal/progress"
	"github.com/tracegap/tracegap/internal/plain"
	"github.com/tracegap/tracegap/internal/units"
)

const (
	cacheVariable = "TRACEGAP_CACHE"

	// completeMark is written last. A folder without it is a failed install,
	// which is never used and is cleared by the next. A virtual environment
	// cannot be built elsewhere and moved into place.
	completeMark = ".complete"

	megabyte = 1000 * 1000
)

func cacheDir() (string, error) {
	if dir := os.Getenv(cacheVariable); dir != "" {
		return filepath.Abs(dir)
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("no cache folder (%w); set %s", err, cacheVariable)
	}
	return filepath.Join(dir, "tracegap"), nil
}

// A Component is one thing that can be installed.
type Component struct {
	Title          string
	Dir            string
	Download, Disk int64 // bytes; Disk is the most in use at any moment

	witness string // a file that must exist under Dir, links followed
	runner  string // to name to `tracegap setup`, if it is not among the defaults
	// check reports a missing prerequisite. fill installs into Dir, and may
	// keep temporary files in scratch.
	check func(ctx context.Context) error
	fill  func(ctx context.Context, scratch string, task *progress.Task) error
}

// Path returns what c provides: an interpreter, a folder of jars or a SavedModel.
func (c *Component) Path() string { return filepath.Join(c.Dir, c.witness) }

// Installed reports whether c is whole.
func (c *Component) Installed() bool {
	_, markErr := os.Stat(filepath.Join(c.Dir, completeMark))
	_, witnessErr := os.Stat(c.Path())
	return markErr == nil && witnessErr == nil
}

// Check reports a missing prerequisite, with its remedy.
func (c *Component) Check(ctx context.Context) error {
	if c.check == nil {
		return nil
	}
	return c.check(ctx)
}

// Ensure installs, in order, the components that are missing. Unless
// mayDownload is set, it refuses when one of them needs a download.
func (e *Env) Ensure(ctx context.Context, components []*Component, mayDownload bool) error {
	var missing []*Component
	var titles, runners []string
	var download, disk int64
	for _, c := range components {
		if c.Installed() {
			continue
		}
		if err := c.Check(ctx); err != nil {
			return err
		}
		missing, download, disk = append(missing, c), download+c.Download, disk+c.Disk
		if c.Download > 0 {
			titles, runners = append(titles, c.Title), append(runners, c.runner)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	if download > 0 && !mayDownload {
		return fmt.Errorf("not installed: %s. Add --install or run '%s' to download about %s, "+
			"or point at your own with --python, --libtensorflow or --classpath", strings.Join(titles, " and "), setupCommand(runners), units.Bytes(download))
	}

	if err := os.MkdirAll(e.Cache, 0o777); err != nil {
		return fmt.Errorf("%s: cannot make the cache folder: %w; set %s to another", e.Cache, plain.Cause(err), cacheVariable)
	}
	e.Log.Printf("Installing into %s (about %s of disk):", e.Cache, units.Bytes(disk))
	for _, c := range missing {
		e.Log.Printf("  %s: %s", c.Title, c.Cost())
	}
	unlock, err := e.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	return e.installAll(ctx, missing)
}

// setupCommand installs for the runners, among which "" stands for the defaults.
func setupCommand(runners []string) string {
	runners = slices.Compact(slices.Sorted(slices.Values(runners)))
	if runners[0] == "" && len(runners) > 1 {
		runners[0] = "python"
	}
	return strings.TrimSpace("tracegap setup " + strings.Join(runners, " "))
}

// Cost says how much c downloads.
func (c *Component) Cost() string {
	if c.Download == 0 {
		return "no download"
	}
	return "about " + units.Bytes(c.Download) + " to download"
}

// lock waits for any other set-up. The system frees the lock if its holder dies.
func (e *Env) lock(ctx context.Context) (unlock func(), err error) {
	lock := flock.New(filepath.Join(e.Cache, "lock"))
	locked, err := lock.TryLock()
	if err == nil && !locked {
		e.Log.Printf("Waiting for another tracegap to finish its set-up.")
		_, err = lock.TryLockContext(ctx, 200*time.Millisecond)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: cannot lock the cache folder: %w", e.Cache, plain.Cause(err))
	}
	return func() { _ = lock.Unlock() }, nil
}

// installAll runs under the lock, whose last holder may have done the work.
func (e *Env) installAll(ctx context.Context, components []*Component) error {
	var missing []*Component
	var disk int64
	for _, c := range components {
		if !c.Installed() {
			missing, disk = append(missing, c), disk+c.Disk
			if err := discard(c.Dir); err != nil {
				return err
			}
		}
	}
	if free, ok := machine.FreeBytes(e.Cache); ok && free < disk {
		return fmt.Errorf("%s: about %s of disk is needed and %s is free; make room, or set %s to another folder",
			e.Cache, units.Bytes(disk), units.Bytes(free), cacheVariable)
	}
	for _, c := range missing {
		start := time.Now()
		if err := e.install(ctx, c); err != nil {
			return fmt.Errorf("installing %s: %w", c.Title, errors.Join(err, discard(c.Dir)))
		}
		e.Log.Printf("Installed %s in %v.", c.Title, time.Since(start).Round(time.Second))
	}
	return nil
}

func (e *Env) install(ctx context.Context, c *Component) error {
	scratch := filepath.Join(c.Dir, "scratch")
	if err := os.MkdirAll(scratch, 0o777); err != nil {
		return err
	}
	task := e.Log.Start(progress.Unknown)
	defer task.Done()
	if err := c.fill(ctx, scratch, task); err != nil {
		return err
	}
	if err := os.RemoveAll(scratch); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(c.Dir, completeMark), nil, 0o666)
}

// discard removes the mark first, so that a half-removed folder is never trusted.
func discard(dir string) error {
	if err := os.RemoveAll(filepath.Join(dir, completeMark)); err != nil {
		return err
	}
	return os.RemoveAll(dir)
}

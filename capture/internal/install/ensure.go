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

// Ensure installs, in order, the components that are missing. Unless
// mayDownload is set, it refuses when one of them needs a download.
func (e *Env) Ensure(ctx context.Context, components []*Component, mayDownload bool) error {
	missing, err := e.findMissing(ctx, components)
	if len(missing) == 0 {
		return err
	}
	var titles, setupNames []string
	var download, disk int64
	for _, c := range missing {
		download, disk = download+c.Download, disk+c.Disk
		if c.Download > 0 {
			titles, setupNames = append(titles, c.Title), append(setupNames, c.setupName)
		}
	}
	if download > 0 && !mayDownload {
		return fmt.Errorf("not installed: %s. Add --install or run '%s' to download about %s, "+
			"or point at your own with --python, --libtensorflow or --classpath", strings.Join(titles, " and "), setupCommand(setupNames), units.Bytes(download))
	}

	if err := os.MkdirAll(e.Cache, 0o777); err != nil {
		return fmt.Errorf("%s: cannot make the cache folder: %w; set %s to another", e.Cache, plain.Cause(err), cacheVariable)
	}
	e.Log.Printf("Installing into %s (about %s of disk):", e.Cache, units.Bytes(disk))
	for _, c := range missing {
		if e.kit != nil && c.Download > 0 {
			e.Log.Printf("  %s: from the kit", c.Title)
		} else {
			e.Log.Printf("  %s: %s", c.Title, c.Cost())
		}
	}
	unlock, err := e.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	return e.installAll(ctx, missing)
}

// findMissing returns the components that are not installed, each after any that it
// needs. It returns none, and an error, if one of them lacks a prerequisite.
func (e *Env) findMissing(ctx context.Context, components []*Component) (missing []*Component, err error) {
	for _, c := range components {
		if c.Installed() {
			continue
		}
		if e.kit != nil && c.Download > 0 {
			err = e.checkKit(ctx, c)
		} else {
			err = c.Check(ctx)
		}
		if err != nil {
			return nil, err
		}
		if c.needs != nil {
			first := c.needs(ctx)
			if first != nil && !first.Installed() && !slices.ContainsFunc(missing, func(d *Component) bool { return d.Dir == first.Dir }) {
				first.setupName = c.setupName
				missing = append(missing, first)
			}
		}
		missing = append(missing, c)
	}
	return missing, nil
}

// setupCommand returns the `tracegap setup` command for some components'
// setupNames. An empty name stands for what it installs by default.
func setupCommand(setupNames []string) string {
	setupNames = slices.Compact(slices.Sorted(slices.Values(setupNames)))
	if setupNames[0] == "" && len(setupNames) > 1 {
		setupNames[0] = "python"
	}
	return strings.TrimSpace("tracegap setup " + strings.Join(setupNames, " "))
}

// lock takes the cache folder's lock, and waits if another process is installing.
// The system frees the lock if its holder dies.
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

// installAll installs the components, and needs the lock. It checks again which
// are missing, because the lock's last holder may have installed some.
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
		if err := e.installOne(ctx, c); err != nil {
			return fmt.Errorf("installing %s: %w", c.Title, errors.Join(err, discard(c.Dir)))
		}
		e.Log.Printf("Installed %s in %v.", c.Title, time.Since(start).Round(time.Second))
	}
	return nil
}

func (e *Env) installOne(ctx context.Context, c *Component) error {
	scratch := filepath.Join(c.Dir, "scratch")
	if err := os.MkdirAll(scratch, 0o777); err != nil {
		return err
	}
	task := e.Log.Start(progress.Unknown)
	defer task.Done()
	if err := c.install(ctx, scratch, task); err != nil {
		return err
	}
	if err := os.RemoveAll(scratch); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(c.Dir, completeMark), nil, 0o666)
}

// discard removes a component's folder. It removes completeMark first, so that a
// half-removed folder is never trusted.
func discard(dir string) error {
	if err := os.RemoveAll(filepath.Join(dir, completeMark)); err != nil {
		return err
	}
	return os.RemoveAll(dir)
}

package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/tracegap/tracegap/internal/atomicfile"
	"github.com/tracegap/tracegap/internal/plain"
)

// This file brings bundles home.

// A download is a bundle's name on the host, and the local path that it goes to.
type download struct{ name, path string }

// bringHome downloads the bundles of a run that has just ended, and then has the host forget it.
func (h *Host) bringHome(ctx context.Context, id string, wanted []download) error {
	if err := h.downloadAll(ctx, id, wanted); err != nil {
		return h.offerFetch(ctx, id, err, "The host keeps the whole run.")
	}
	_ = h.conn.ask(ctx, kindRemove, id, nil) // Otherwise it is removed with other old runs.
	return nil
}

// downloadAll touches no local path until all the bundles have arrived whole.
func (h *Host) downloadAll(ctx context.Context, id string, wanted []download) error {
	scratch, err := os.MkdirTemp("", "tracegap-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	meter := h.startBar(-1)
	defer meter.stop()
	arrived := make([]*os.File, len(wanted))
	for i, d := range wanted {
		if arrived[i], err = os.CreateTemp(scratch, ""); err != nil {
			return err
		}
		defer arrived[i].Close()
		if err := h.conn.send(ctx, kindGet, bundleName{id, d.name}); err != nil {
			return err
		}
		if err := h.conn.receiveFile(ctx, io.MultiWriter(arrived[i], meter)); err != nil {
			return err
		}
	}
	for i, d := range wanted {
		if _, err := arrived[i].Seek(0, io.SeekStart); err != nil {
			return err
		}
		if err := copyTo(d.path, arrived[i]); err != nil {
			return err
		}
	}
	return nil
}

// copyTo replaces the file at path with what r holds, or leaves it as it was.
func copyTo(path string, r io.Reader) error {
	return atomicfile.Write(path, func(w io.Writer) error {
		_, err := io.Copy(w, r)
		return err
	})
}

// CheckRunID returns an error unless id could be the name of a run.
func CheckRunID(id string) error {
	if !runIDPattern.MatchString(id) {
		return fmt.Errorf("%q is not the name of a run, which looks like 20270131-093000-k3xq; leave it out to fetch the latest", id)
	}
	return nil
}

// findInterval is how often Fetch asks whether a run has ended.
const findInterval = 250 * time.Millisecond

// Fetch copies the bundles that the host has kept of a run into dir, and returns their paths. It
// waits if the run has yet to end. An empty id stands for the latest run.
func (h *Host) Fetch(ctx context.Context, id, dir string) (paths []string, err error) {
	run, err := h.awaitRun(ctx, id)
	if err != nil {
		return nil, h.giveUp(err)
	}
	var wanted []download
	for _, name := range run.Bundles {
		if !isBundleName(name) {
			return nil, h.giveUp(fmt.Errorf("it offered %.100q, which is not the name of a bundle", name))
		}
		path := filepath.Join(dir, name)
		if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() { // A link could lead out of dir.
			return nil, fmt.Errorf("%s: cannot write: it is not a plain file", path)
		}
		wanted, paths = append(wanted, download{name, path}), append(paths, path)
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, fmt.Errorf("%s: cannot make the folder: %w", dir, plain.Cause(err))
	}
	if err := h.downloadAll(ctx, run.ID, wanted); err != nil {
		return nil, h.giveUp(err)
	}
	return paths, nil
}

func (h *Host) awaitRun(ctx context.Context, id string) (keptRun, error) {
	if err := h.connect(ctx); err != nil {
		return keptRun{}, err
	}
	for waited := false; ; waited = true {
		var run keptRun
		switch err := h.conn.ask(ctx, kindFind, id, &run); {
		case err != nil || len(run.Bundles) > 0:
			return run, err
		case !run.Running && id == "":
			return run, errors.New("it has no run to fetch")
		case !run.Running:
			return run, fmt.Errorf("it has nothing of run %s; either no round had finished, or the bundles have already come home", id)
		case !waited:
			h.say("Waiting for run %s to stop.", run.ID)
		}
		id = run.ID
		time.Sleep(findInterval)
	}
}

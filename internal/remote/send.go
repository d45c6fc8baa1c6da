package remote

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/tracegap/tracegap/internal/plain"
)

// This file sends the user's files to the host.

// Send copies a file or a folder to the host, as far as the host lacks it, and returns its path there.
func (h *Host) Send(ctx context.Context, local string) (string, error) {
	err := h.sendAll(ctx, []localFile{{local, whole}})
	return h.copies[local], err
}

// sendAll adds files to h.copies. It reads them all first, so that a mistake is reported before ssh asks for a password.
func (h *Host) sendAll(ctx context.Context, files []localFile) error {
	var parcels []*parcel
	for _, f := range files {
		if onHost, isThere := strings.CutPrefix(f.typed, hostPrefix); isThere {
			h.copies[f.typed] = strings.TrimPrefix(onHost, "~/") // Relative paths count from the home folder.
		}
		if _, known := h.copies[f.typed]; known || slices.ContainsFunc(parcels, func(p *parcel) bool { return p.typed == f.typed }) {
			continue
		}
		p, err := f.inAllItsRoles(files).pack()
		if err != nil {
			return err
		}
		for i := range p.Files {
			if p.Files[i].SHA256, err = hashFile(ctx, p.localPath(p.Files[i].Path)); err != nil {
				return err
			}
		}
		parcels = append(parcels, p)
	}
	for _, p := range parcels {
		if err := h.sendParcel(ctx, p); err != nil {
			return h.giveUp(err)
		}
	}
	return nil
}

func hashFile(ctx context.Context, file string) (string, error) {
	sum := sha256.New()
	f, err := os.Open(file)
	if err == nil {
		defer f.Close()
		defer context.AfterFunc(ctx, func() { f.Close() })()
		_, err = io.Copy(sum, f)
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", file, plain.Cause(err))
	}
	return fmt.Sprintf("%x", sum.Sum(nil)), nil
}

func (h *Host) sendParcel(ctx context.Context, p *parcel) error {
	if err := h.connect(ctx); err != nil {
		return err
	}
	var state treeState
	if err := h.conn.ask(ctx, kindOffer, p.tree, &state); err != nil {
		return err
	}
	var size int64
	for _, i := range state.Missing {
		if i < 0 || i >= len(p.Files) {
			return fmt.Errorf("it asked for a file that is no part of %s", p.typed)
		}
		size += p.Files[i].Size
	}
	if len(state.Missing) > 0 {
		meter := h.startMeter(fmt.Sprintf("Sending %s to %s", p.typed, h.name), size)
		defer meter.stop()
		if err := h.put(ctx, p, state.Missing, meter); err != nil {
			return fmt.Errorf("sending %s: %w", p.typed, err)
		}
	}
	h.copies[p.typed] = path.Join(state.Dir, p.target)
	return nil
}

// put sends some files of a parcel. It does not wait for each to be stored before it sends the next,
// since a folder of small inputs would then take a round trip for each.
func (h *Host) put(ctx context.Context, p *parcel, indexes []int, meter meter) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		for _, i := range indexes {
			if err := h.putFile(ctx, p, i, meter); err != nil {
				cancel(err)
				return
			}
		}
	}()
	for range indexes {
		if _, err := h.conn.receive(ctx, kindReply); err != nil {
			cancel(err)
			return context.Cause(ctx)
		}
	}
	return nil
}

func (h *Host) putFile(ctx context.Context, p *parcel, index int, meter meter) error {
	f, err := os.Open(p.localPath(p.Files[index].Path))
	if err != nil {
		return err
	}
	defer f.Close()
	if err := h.conn.send(ctx, kindPut, treeFile{index}); err != nil {
		return err
	}
	return h.conn.sendFile(ctx, io.TeeReader(f, meter))
}

package remote

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/tracegap/tracegap/internal/plain"
	"github.com/tracegap/tracegap/internal/units"
)

// redrawInterval is the least time between redraws of a bar.
const redrawInterval = 100 * time.Millisecond

// A sharedWriter lets ssh's messages and tracegap's go to one writer.
type sharedWriter struct {
	mutex sync.Mutex
	w     io.Writer
}

func (s *sharedWriter) Write(p []byte) (int, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.w.Write(p)
}

// say prints a line of progress.
func (h *Host) say(format string, args ...any) {
	fmt.Fprintln(h.stderr, plain.Lines(fmt.Sprintf(format, args...)))
}

// A meter counts the bytes of a transfer that are written to it. On a terminal it shows a bar.
type meter struct{ bar *progressbar.ProgressBar }

// startMeter announces a transfer of the given size.
func (h *Host) startMeter(title string, size int64) meter {
	h.say("%s (%s)", title, units.Bytes(size))
	return h.startBar(size)
}

// startBar starts a meter without a word. The size is -1 if it is not known.
func (h *Host) startBar(size int64) meter {
	if f, ok := h.stderr.w.(*os.File); !ok || !term.IsTerminal(int(f.Fd())) || os.Getenv("TERM") == "dumb" || size == 0 {
		return meter{}
	}
	return meter{progressbar.NewOptions64(size, progressbar.OptionSetWriter(h.stderr), progressbar.OptionSetWidth(20), progressbar.OptionShowBytes(true),
		progressbar.OptionThrottle(redrawInterval), progressbar.OptionClearOnFinish(), progressbar.OptionSetSpinnerChangeInterval(0))}
}

// Write never fails, since progress is not worth failing for.
func (m meter) Write(p []byte) (int, error) {
	if m.bar != nil {
		_ = m.bar.Add(len(p))
	}
	return len(p), nil
}

func (m meter) stop() {
	if m.bar != nil {
		_ = m.bar.Finish()
	}
}

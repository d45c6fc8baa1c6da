package main

import (
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/tracegap/tracegap/internal/units"
)

const (
	// barDelay keeps the bar from flashing up for a short read.
	barDelay    = 500 * time.Millisecond
	barInterval = 100 * time.Millisecond
	barSteps    = 1000
)

// A readBar shows on a terminal how far the inputs are read.
type readBar struct {
	parts   []barPart
	quit    chan struct{}
	drawing sync.WaitGroup
}

// A barPart is the progress of one input.
type barPart struct {
	read, size atomic.Int64
	whole      atomic.Bool
}

func (p *barPart) set(read, size int64) {
	p.read.Store(read)
	p.size.Store(size)
}

func startBar(w io.Writer, inputs int) *readBar {
	b := &readBar{parts: make([]barPart, inputs), quit: make(chan struct{})}
	if isTerminal(w) && os.Getenv("TERM") != "dumb" {
		b.drawing.Go(func() { b.draw(w) })
	}
	return b
}

// stop returns once the bar is off the screen.
func (b *readBar) stop() {
	close(b.quit)
	b.drawing.Wait()
}

// state returns what to say, and how many of barSteps are done, or -1 if that is unknown.
func (b *readBar) state() (text string, done int64) {
	var read, size int64
	whole, sized := true, true
	for i := range b.parts {
		p := &b.parts[i]
		if n := p.read.Load(); p.whole.Load() {
			n = max(n, p.size.Load())
			read, size = read+n, size+n
		} else {
			read, size = read+n, size+p.size.Load()
			whole, sized = false, sized && p.size.Load() > 0
		}
	}
	switch {
	case whole:
		return "Analysing " + units.Bytes(size), barSteps - 1
	case !sized && read == 0:
		return "", -1
	case !sized:
		return "Reading, " + units.Bytes(read) + " so far", -1
	}
	return "Reading " + units.Bytes(size), min(barSteps-1, read*barSteps/size)
}

func (b *readBar) draw(w io.Writer) {
	var bar *progressbar.ProgressBar
	// Progress is not worth failing for, so the bar's errors are passed over.
	for wait, spinning := barDelay, false; ; wait = barInterval {
		select {
		case <-b.quit:
			if bar != nil {
				_ = bar.Clear()
			}
			return
		case <-time.After(wait):
		}
		text, done := b.state()
		if text == "" {
			continue // what feeds the pipe may be using the terminal
		}
		if bar == nil || spinning != (done < 0) {
			if bar != nil {
				_ = bar.Clear()
			}
			steps := barSteps
			if spinning = done < 0; spinning {
				steps = -1
			}
			bar = progressbar.NewOptions(steps, progressbar.OptionSetWriter(w), progressbar.OptionSetWidth(20),
				progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(false), progressbar.OptionSetSpinnerChangeInterval(0))
		}
		if bar.Describe(text); !spinning {
			_ = bar.Set64(done)
		}
	}
}

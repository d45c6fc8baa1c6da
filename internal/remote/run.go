package remote

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/tracegap/tracegap/internal/wording"
)

// This file follows one run from the user's machine.

// newRunID returns a name for a run. Later runs sort after earlier ones.
func newRunID() string {
	return time.Now().UTC().Format("20060102-150405-") + strings.ToLower(rand.Text()[:4])
}

// run has the agent carry out a request, and returns once nothing of that is running.
// If there are signals to pass on, they control the run once it has started, and ctx does not.
func (h *Host) run(ctx context.Context, request runRequest, stdin io.Reader, signals chan os.Signal) (result runResult, err error) {
	if err = h.connect(ctx); err == nil {
		err = h.conn.send(ctx, kindRun, request)
	}
	if err != nil {
		return result, h.giveUp(err)
	}
	result, err = h.follow(ctx, stdin, signals)
	mayHaveBundles := request.Capture != nil || request.Record != nil
	switch {
	case errors.Is(err, errLost) && mayHaveBundles:
		return result, h.offerFetch(ctx, request.ID, err, "The host stops the run, and keeps the rounds or calls that had finished.")
	case err != nil:
		return result, h.giveUp(err)
	case ctx.Err() != nil && signals == nil && len(result.Bundles) > 0:
		return result, h.offerFetch(ctx, request.ID, ctx.Err(), "The host keeps the rounds that had finished.")
	case ctx.Err() != nil && signals == nil:
		return result, ctx.Err()
	case result.Exit.Signal != 0:
		return result, h.giveUp(fmt.Errorf("tracegap was ended there by signal %d", result.Exit.Signal))
	case request.Args == nil && !result.Outcome.Written:
		return result, h.giveUp(fmt.Errorf("tracegap failed there, with the exit code %d", result.Exit.Code))
	case result.Outcome.Stopped && len(result.Bundles) > 0:
		return result, h.offerFetch(ctx, request.ID, errors.New(result.Outcome.Err.Text), "The host keeps the rounds that had finished.")
	}
	return result, nil
}

// offerFetch gives up with an error that ends in the command for fetching a run's bundles.
// After Ctrl-C it prints that command instead, since the error is then not shown.
func (h *Host) offerFetch(ctx context.Context, id string, err error, state string) error {
	offer := state + " To fetch the bundles, run:\n  " + wording.ShellCommand([]string{"tracegap", "fetch", "--host", h.name, id, "-o", id})
	if ctx.Err() != nil {
		h.say("%s", offer)
		return h.giveUp(err)
	}
	return h.giveUp(fmt.Errorf("%w. %s", err, offer))
}

// echoTime is how long after a signal another counts as its copy. timeout(1) signals its child, and
// then the whole process group.
const echoTime = 100 * time.Millisecond

// follow passes a run's input, output and signals on until it has ended.
func (h *Host) follow(ctx context.Context, stdin io.Reader, signals chan os.Signal) (result runResult, err error) {
	running, finish := context.WithCancel(context.WithoutCancel(ctx))
	defer finish()
	taken := make(chan struct{}, 1)
	go h.feed(running, stdin, taken)
	// If a message cannot be sent, the link is lost, which the loop notices.
	tell := func(kind messageKind, body ...byte) { _ = h.conn.sendBytes(running, kind, body) }

	cancelled, signalled := ctx.Done(), time.Time{}
	if signals != nil {
		cancelled = nil
	}
	for stdout := h.stdout; ; {
		select {
		case <-h.conn.lost:
			return result, errLost
		case <-cancelled:
			cancelled = nil
			h.say("Stopping the run on %s.", h.name)
			tell(kindStop)
		case s := <-signals:
			if signalled.IsZero() {
				tell(kindSignal, byte(s.(syscall.Signal)))
				signalled = time.Now()
			} else if time.Since(signalled) > echoTime {
				signal.Stop(signals) // A third ends this process.
				tell(kindStop)
			}
		case m := <-h.conn.received:
			switch m.kind {
			case kindStdout:
				if _, err := stdout.Write(m.body); err != nil { // Whoever read the output has closed the pipe, as head does.
					stdout = io.Discard
					tell(kindStop)
				}
			case kindStderr:
				_, _ = h.stderr.Write(m.body)
			case kindStdinTaken:
				select {
				case taken <- struct{}{}:
				default:
				}
			case kindReply:
				err = m.decode(&result)
				return result, err
			default:
				return result, m.asError()
			}
		}
	}
}

// feed sends a run its input. It waits until each chunk has been taken, so that a program
// which reads nothing cannot hold up the messages behind that.
func (h *Host) feed(ctx context.Context, stdin io.Reader, taken <-chan struct{}) {
	if stdin == nil {
		return
	}
	chunk := make([]byte, chunkSize)
	for {
		n, _ := io.ReadAtLeast(stdin, chunk, 1) // An error ends the input.
		if h.conn.sendBytes(ctx, kindStdin, chunk[:n]) != nil || n == 0 {
			return
		}
		select {
		case <-taken:
		case <-ctx.Done():
			return
		}
	}
}

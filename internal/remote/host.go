package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"
	"unicode"

	"github.com/tracegap/tracegap/capture"
	"github.com/tracegap/tracegap/internal/atomicfile"
	"github.com/tracegap/tracegap/internal/hosted"
	"github.com/tracegap/tracegap/internal/wording"
)

// A Host is a machine that ssh can reach. It connects at its first use, and keeps that
// connection until Close. It is not safe for concurrent use.
type Host struct {
	name, version string
	stdout        io.Writer
	stderr        *sharedWriter
	silence       time.Duration

	conn   *connection
	copies hosted.Copies // of all the files that have been sent
	err    error
}

// CheckName returns an error unless name is of the form [USER@]HOST, and ssh could not take it for an option.
func CheckName(name string) error {
	at := strings.LastIndexByte(name, '@')
	switch host := name[at+1:]; {
	case strings.HasPrefix(name, "-") || strings.HasPrefix(host, "-"):
		return errors.New("a host's name cannot begin with a dash; put ssh's options in its configuration file")
	case host == "" || at == 0 || strings.ContainsFunc(name, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }):
		return errors.New("give [USER@]HOST, as you would to ssh")
	}
	return nil
}

// NewHost returns the host of a name that has passed CheckName. Version is that of the running
// tracegap. Progress and ssh's own messages go to stderr.
func NewHost(name, version string, stdout, stderr io.Writer) *Host {
	return &Host{name: name, version: version, stdout: stdout, stderr: &sharedWriter{w: stderr}, silence: defaultSilence, copies: hosted.Copies{}}
}

// Close ends the connection.
func (h *Host) Close() {
	if h.conn != nil {
		h.conn.close()
		h.conn.hangUp()
	}
}

// Err returns the error that has made the host unusable, such as a lost connection, or else nil.
// A capture that fails on the host is no such error.
func (h *Host) Err() error { return h.err }

// giveUp makes the host unusable, and returns err with the host's name.
func (h *Host) giveUp(err error) error {
	if h.err == nil {
		h.err = fmt.Errorf("%s: %w", h.name, err)
	}
	return h.err
}

// errorOf rebuilds an error that a worker reported, with the user's paths in place of their copies'.
func (h *Host) errorOf(f failure) error {
	if f.Shapes != nil {
		return f.Shapes
	} else if f.Text == "" {
		return nil
	}
	for typed, copied := range h.copies {
		if !strings.HasPrefix(typed, hostPrefix) {
			f.Text = strings.ReplaceAll(f.Text, copied, typed)
		}
	}
	// Pasted as it is, that command would install on the wrong machine.
	f.Text = strings.ReplaceAll(f.Text, "run 'tracegap setup", "run '"+wording.ShellCommand([]string{"tracegap", "setup", "--host", h.name}))
	return fmt.Errorf("%s: %s", h.name, f.Text)
}

// DefaultRunners is capture.DefaultRunners on the host.
func (h *Host) DefaultRunners(ctx context.Context, rt capture.Runtimes) ([]capture.Runner, error) {
	rt.Progress = nil
	result, err := h.run(ctx, runRequest{ID: newRunID(), Runtimes: &rt}, nil, nil)
	if err = cmp.Or(err, h.errorOf(result.Outcome.Err)); err != nil {
		return nil, err
	}
	runners := make([]capture.Runner, len(result.Outcome.Runners))
	for i, spec := range result.Outcome.Runners {
		if runners[i], err = capture.ParseRunner(spec); err != nil {
			return nil, h.giveUp(err)
		}
	}
	return runners, nil
}

// Capture is capture.Run on the host. The models, the inputs and the bundles are files of this
// machine. The runtimes and the commands are the host's.
func (h *Host) Capture(ctx context.Context, cfg capture.Config, jobs ...capture.Job) (failures []error, err error) {
	cfg.Progress = nil
	request := &captureRequest{Config: cfg, HasWarmup: cfg.Warmup != nil, Copies: h.copies}
	for i, job := range jobs {
		s, err := sideOf(job.Runner)
		if err = cmp.Or(err, atomicfile.Check(job.Bundle)); err != nil {
			return nil, err
		}
		request.Sides, request.Bundles = append(request.Sides, s), append(request.Bundles, nameOnHost(job.Bundle, i))
	}
	if err := h.sendAll(ctx, filesOf(cfg, request.Sides)); err != nil {
		return nil, err
	}
	id := newRunID()
	result, err := h.run(ctx, runRequest{ID: id, Capture: request}, nil, nil)
	if err = cmp.Or(err, h.errorOf(result.Outcome.Err)); err != nil {
		return nil, err
	}
	if len(result.Outcome.Failures) != len(jobs) {
		return nil, h.giveUp(errors.New("its answer is for another number of sides"))
	}
	var wanted []download
	for i, f := range result.Outcome.Failures {
		if failures = append(failures, h.errorOf(f)); failures[i] == nil {
			wanted = append(wanted, download{request.Bundles[i], jobs[i].Bundle})
		}
	}
	if err := h.bringHome(ctx, id, wanted); err != nil {
		return nil, err
	}
	return failures, nil
}

// nameOnHost returns the name under which the host keeps the bundle of the side with the given index.
func nameOnHost(bundle string, index int) string {
	name, number := filepath.Base(bundle), fmt.Sprint(index+1)
	switch {
	case !isBundleName(name):
		return number + "-side.tgap"
	case index > 0 && !strings.HasPrefix(name, number+"-"): // The sides' folders may differ, and their names not.
		return nameOnHost(number+"-"+name, index)
	}
	return name
}

// A Recording says what Record is to do. Its paths are the host's.
type Recording struct {
	Sampling capture.Sampling
	Args     []string // the program and its arguments
	From     string   // the folder of an unfinished recording, in place of Args
	Install  bool     // whether a C compiler may be downloaded
}

// Record records a program on the host, and writes the bundle on this machine. The program's
// input and output pass through. So does the first signal that would end this process; a second
// ends the program by force. The Exit is nil if no program is known to have ended.
func (h *Host) Record(ctx context.Context, recording Recording, bundle string, stdin io.Reader) (*Exit, error) {
	if err := atomicfile.Check(bundle); err != nil {
		return nil, err
	}
	signals := make(chan os.Signal, 2)
	for _, s := range []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	id, request := newRunID(), &recordRequest{recording, nameOnHost(bundle, 0)}
	result, err := h.run(ctx, runRequest{ID: id, Record: request}, stdin, signals)
	if signal.Stop(signals); err != nil {
		return nil, err
	}
	if len(result.Bundles) > 0 { // Ctrl-C is the usual way to end the recording of a server.
		err = h.bringHome(context.WithoutCancel(ctx), id, []download{{request.Bundle, bundle}})
	}
	if err == nil && result.Outcome.Notes != "" {
		h.say("%s", strings.ReplaceAll(strings.TrimSpace(result.Outcome.Notes), bundlePlaceholder, bundle))
	}
	return result.Outcome.Program, cmp.Or(err, h.errorOf(result.Outcome.Err))
}

// Command runs tracegap on the host with the given arguments, and returns its exit code.
func (h *Host) Command(ctx context.Context, args []string) (code int, err error) {
	result, err := h.run(ctx, runRequest{ID: newRunID(), Args: args}, nil, nil)
	return result.Exit.Code, err
}

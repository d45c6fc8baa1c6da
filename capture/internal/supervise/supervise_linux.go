// Package supervise runs a user's program as if tracegap did not stand between
// it and whoever started tracegap.
//
// The program shares tracegap's process group, and so its terminal. That takes
// two helpers, each this executable started again:
//
//   - The witness sits in the group too. A signal that it also gets was sent to
//     the whole group, as Ctrl-C is, and the program has it already.
//   - The keeper sits outside the group, and acts only if tracegap is killed.
package supervise

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/tracegap/tracegap/internal/plain"
)

const (
	roleVariable = "TRACEGAP_HELPER"
	witnessRole  = "signal-witness"

	// hearing is how long the witness, once asked, waits for signals on their way to it.
	hearing = 50 * time.Millisecond
	// silence is how long tracegap waits for a witness that is stopped or dead.
	silence = 2 * time.Second

	// done says that a helper is ready, and ends the signal numbers that the witness answers with.
	done = 0
)

// relayed are the signals that people send to a program.
var relayed = []os.Signal{
	syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGABRT, syscall.SIGUSR1, syscall.SIGUSR2,
	syscall.SIGALRM, syscall.SIGTERM, syscall.SIGWINCH,
}

// Serve returns at once unless this process is a helper. It returns in a
// keeper, with the arguments that Start was given, only if tracegap was killed.
func Serve(keeperRole string) (args []string, orphaned bool) {
	role := os.Getenv(roleVariable)
	if role != witnessRole && role != keeperRole {
		return nil, false
	}
	signals := make(chan os.Signal, 64)
	signal.Notify(signals, relayed...)
	say := func(b byte) { _, _ = os.Stdout.Write([]byte{b}) }
	say(done)
	// Close kills a helper, so its input ends only with tracegap.
	if role == keeperRole {
		_, _ = io.Copy(io.Discard, os.Stdin)
		return os.Args[1:], true
	}
	for range bytesOf(os.Stdin) {
		time.Sleep(hearing)
		for len(signals) > 0 {
			say(byte((<-signals).(syscall.Signal)))
		}
		say(done)
	}
	os.Exit(0)
	return nil, false
}

// bytesOf passes on what r gives, until it ends.
func bytesOf(r io.Reader) <-chan byte {
	c := make(chan byte, 256)
	go func() {
		defer close(c)
		for b := []byte{0}; ; c <- b[0] {
			if _, err := io.ReadFull(r, b); err != nil {
				return
			}
		}
	}()
	return c
}

// A helper is a running witness or keeper.
type helper struct {
	*exec.Cmd
	in  io.Writer
	out <-chan byte
}

// A Supervisor runs one program.
type Supervisor struct {
	keeper, witness *helper
	signals         chan os.Signal
}

// Start starts the helpers. From then until Close, signals do not end this process.
func Start(ctx context.Context, keeperRole string, keeperArgs ...string) (s *Supervisor, err error) {
	s = &Supervisor{signals: make(chan os.Signal, 64)}
	if s.keeper, err = startHelper(&syscall.SysProcAttr{Setsid: true}, keeperRole, keeperArgs...); err == nil {
		s.witness, err = startHelper(nil, witnessRole)
	}
	// An ignored signal stays so until the program has inherited that.
	signal.Notify(s.signals, slices.DeleteFunc(slices.Clone(relayed), signal.Ignored)...)
	if err = errors.Join(err, ctx.Err()); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// startHelper waits until it is ready. It goes by another name than tracegap's,
// so that a signal sent by name is not taken for the group's.
func startHelper(attr *syscall.SysProcAttr, role string, args ...string) (*helper, error) {
	cmd := &exec.Cmd{Path: "/proc/self/exe", Args: append([]string{role}, args...), SysProcAttr: attr}
	cmd.Env = append(os.Environ(), roleVariable+"="+role)
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("the %s needs /proc, and did not start: %w", role, plain.Cause(err))
	}
	h := &helper{cmd, in, bytesOf(out)}
	if _, ready := <-h.out; !ready {
		return nil, fmt.Errorf("the %s ended at once: %w", role, cmd.Wait())
	}
	return h, nil
}

// Run runs cmd to its end. How it ended is no error.
func (s *Supervisor) Run(cmd *exec.Cmd) error {
	// The kernel sends Pdeathsig when the thread that forked ends, not the process.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
	if err := cmd.Start(); err != nil {
		return err
	}
	signal.Notify(s.signals, relayed...)
	ended := make(chan struct{})
	defer close(ended)
	go s.relay(cmd.Process, ended)
	err := cmd.Wait()
	if _, ran := errors.AsType[*exec.ExitError](err); ran {
		return nil
	}
	return err
}

// relay passes on each signal that the program did not get by itself.
func (s *Supervisor) relay(program *os.Process, ended <-chan struct{}) {
	witnessed := map[os.Signal]int{} // and not yet matched with one of our own
	for {
		var got []os.Signal
		select {
		case <-ended:
			return
		case first := <-s.signals:
			got = append(got, first)
		}
		s.hear(witnessed)
		for len(s.signals) > 0 {
			got = append(got, <-s.signals)
		}
		if len(got) > 1 {
			s.hear(witnessed)
		}
		// timeout(1) signals its child and then the group, which is one signal too.
		group, err := syscall.Getpgid(program.Pid)
		for _, sig := range got {
			if witnessed[sig] == 0 || err == nil && group != syscall.Getpgrp() {
				_ = program.Signal(sig) // it may have just ended
			}
		}
		for _, sig := range got {
			witnessed[sig] = max(0, witnessed[sig]-1)
		}
	}
}

// hear adds the signals that the witness has got since it was last asked.
func (s *Supervisor) hear(witnessed map[os.Signal]int) {
	_, _ = s.witness.in.Write([]byte{0}) // if it is dead, its output has ended
	for timeout := time.After(silence); ; {
		select {
		case number := <-s.witness.out:
			if number == done {
				return
			}
			witnessed[syscall.Signal(number)]++
		case <-timeout:
			return
		}
	}
}

// Close ends the helpers.
func (s *Supervisor) Close() {
	for _, h := range []*helper{s.keeper, s.witness} {
		if h != nil {
			_ = h.Process.Kill()
			_ = h.Wait()
		}
	}
	signal.Stop(s.signals)
}

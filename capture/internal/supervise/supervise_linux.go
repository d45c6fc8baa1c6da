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
)

const (
	roleVariable = "TRACEGAP_HELPER"
	witnessRole  = "signal-witness"

	// hearing is how long the witness has to report a signal that tracegap got.
	hearing = 100 * time.Millisecond
)

// relayed returns the signals that people send to a program, less any that
// this process ignores, as the program then does too.
func relayed() []os.Signal {
	return slices.DeleteFunc([]os.Signal{
		syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGABRT, syscall.SIGUSR1, syscall.SIGUSR2,
		syscall.SIGALRM, syscall.SIGTERM, syscall.SIGWINCH,
	}, signal.Ignored)
}

// Serve returns at once unless this process is a helper. It returns in a
// keeper, with the arguments that Start was given, only if tracegap was killed.
func Serve(keeperRole string) (args []string, orphaned bool) {
	role := os.Getenv(roleVariable)
	if role != witnessRole && role != keeperRole {
		return nil, false
	}
	signals := make(chan os.Signal, 64)
	signal.Notify(signals, relayed()...)
	_, _ = os.Stdout.Write([]byte{0}) // ready
	if role == witnessRole {
		go func() {
			for s := range signals {
				_, _ = os.Stdout.Write([]byte{byte(s.(syscall.Signal))})
			}
		}()
	}
	// Close kills a helper, so its input ends only with tracegap.
	_, _ = io.Copy(io.Discard, os.Stdin)
	if role == witnessRole {
		os.Exit(0)
	}
	return os.Args[1:], true
}

// A Supervisor runs one program.
type Supervisor struct {
	helpers        []*exec.Cmd
	own, witnessed chan os.Signal
}

// Start starts the helpers. From then until Close, signals do not end this process.
func Start(ctx context.Context, keeperRole string, keeperArgs ...string) (*Supervisor, error) {
	s := &Supervisor{own: make(chan os.Signal, 64), witnessed: make(chan os.Signal, 64)}
	_, err := s.startHelper(&syscall.SysProcAttr{Setsid: true}, keeperRole, keeperArgs...)
	var reports io.Reader
	if err == nil {
		reports, err = s.startHelper(nil, witnessRole)
	}
	signal.Notify(s.own, relayed()...)
	if err = errors.Join(err, ctx.Err()); err != nil {
		s.Close()
		return nil, err
	}
	go func() {
		for number := []byte{0}; ; {
			if _, err := reports.Read(number); err != nil {
				return
			}
			select {
			case s.witnessed <- syscall.Signal(number[0]):
			default: // the program has ended
			}
		}
	}()
	return s, nil
}

// startHelper returns its output, once it is ready. It goes by another name than
// tracegap's, so that a signal sent by name is not taken for the group's.
func (s *Supervisor) startHelper(attr *syscall.SysProcAttr, role string, args ...string) (io.Reader, error) {
	cmd := &exec.Cmd{Path: "/proc/self/exe", Args: append([]string{role}, args...), SysProcAttr: attr}
	cmd.Env = append(os.Environ(), roleVariable+"="+role)
	_, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	err := errors.Join(inErr, outErr)
	if err == nil {
		err = cmd.Start()
	}
	if err == nil {
		s.helpers = append(s.helpers, cmd)
		_, err = out.Read([]byte{0})
	}
	if err != nil {
		return nil, fmt.Errorf("the %s did not start: %v", role, err) //nolint:errorlint // the path in it is not the program's
	}
	return out, nil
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
	done := make(chan struct{})
	defer close(done)
	go s.relay(cmd.Process, done)
	err := cmd.Wait()
	if _, ended := errors.AsType[*exec.ExitError](err); ended {
		return nil
	}
	return err
}

// relay passes on each signal that the program did not get by itself.
func (s *Supervisor) relay(program *os.Process, done <-chan struct{}) {
	type arrival struct {
		signal os.Signal
		at     time.Time
	}
	var waiting []arrival
	lastWitnessed := map[os.Signal]time.Time{}
	for {
		var due <-chan time.Time
		if len(waiting) > 0 {
			due = time.After(time.Until(waiting[0].at.Add(hearing)))
		}
		select {
		case <-done:
			return
		case sig := <-s.own:
			waiting = append(waiting, arrival{sig, time.Now()})
		case sig := <-s.witnessed:
			lastWitnessed[sig] = time.Now()
		case <-due:
			first := waiting[0]
			waiting = waiting[1:]
			group, err := syscall.Getpgid(program.Pid)
			if lastWitnessed[first.signal].Before(first.at.Add(-hearing)) || err == nil && group != syscall.Getpgrp() {
				_ = program.Signal(first.signal) // it may have just ended
			}
		}
	}
}

// Close ends the helpers.
func (s *Supervisor) Close() {
	for _, helper := range s.helpers {
		_ = helper.Process.Kill()
		_ = helper.Wait()
	}
	signal.Stop(s.own)
}

package remote

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// This file runs a worker in such a way that no process of its run outlives it.

const (
	// programGrace is how long a run's processes get to end after SIGTERM.
	programGrace = 5 * time.Second
	// workerGrace is how much longer the worker itself gets, to write the bundles.
	workerGrace = 2 * time.Minute
	// killTime is how long leftover processes are killed again and again, in case they start others.
	killTime = 10 * time.Second
	// drainTime is how long the output of a run that has ended may stay open and silent.
	drainTime = time.Second
)

// A worker is a running worker process. It leads a process group.
type worker struct {
	pid            int
	stdin          *os.File
	stdout, stderr *os.File
	exited         chan Exit
	allGone        chan struct{} // closed once the agent has no descendant
	ended          atomic.Bool
}

// supervise runs this program with the given arguments, and passes its input, output and signals on.
// It stops the program if it is told to, if the link is lost or if ctx is done.
func (a *agent) supervise(ctx context.Context, args []string, hasInput bool) (Exit, error) {
	runtime.LockOSThread() // Pdeathsig is sent when the thread that started the worker ends.
	defer runtime.UnlockOSThread()
	w, err := startWorker(a.self, args)
	if err != nil {
		return Exit{}, err
	}
	always := context.WithoutCancel(ctx)
	var output sync.WaitGroup
	output.Go(func() { a.forward(always, w, w.stdout, kindStdout) })
	output.Go(func() { a.forward(always, w, w.stderr, kindStderr) })
	defer w.stdin.Close()
	if !hasInput {
		w.stdin.Close()
	}

	exit := a.await(ctx, w)
	if !w.killLeftovers() {
		_ = a.sendBytes(always, kindStderr, fmt.Appendf(nil, "Warning: these processes on the host could not be killed: %v\n", descendants()))
	}
	w.ended.Store(true)
	for _, pipe := range []*os.File{w.stdout, w.stderr} {
		_ = pipe.SetReadDeadline(time.Now().Add(drainTime)) // It may be closed already.
	}
	output.Wait()
	return exit, nil
}

func startWorker(program string, args []string) (*worker, error) {
	// As a subreaper, the agent inherits every orphan of the run, even a daemon in a session of its own.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return nil, fmt.Errorf("cannot keep track of the run's processes: %w", err)
	}
	inReader, inWriter, inErr := os.Pipe()
	outReader, outWriter, outErr := os.Pipe()
	errReader, errWriter, errErr := os.Pipe()
	if err := errors.Join(inErr, outErr, errErr); err != nil {
		return nil, err
	}
	files := []*os.File{inReader, outWriter, errWriter}
	process, err := os.StartProcess(program, append([]string{program}, args...),
		&os.ProcAttr{Files: files, Sys: &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}})
	for _, f := range files {
		f.Close()
	}
	if err != nil {
		return nil, err
	}
	w := &worker{pid: process.Pid, stdin: inWriter, stdout: outReader, stderr: errReader, exited: make(chan Exit, 1), allGone: make(chan struct{})}
	_ = process.Release() // reap waits for it.
	go w.reap()
	return w, nil
}

// reap waits for the worker, and for each orphan, until there is none.
func (w *worker) reap() {
	defer close(w.allGone)
	for worker := w.pid; ; {
		var status syscall.WaitStatus
		switch pid, err := syscall.Wait4(-1, &status, 0, nil); {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return
		case pid == worker:
			worker = 0 // An orphan may get the same number.
			w.exited <- exitOf(status)
		}
	}
}

func exitOf(status syscall.WaitStatus) Exit {
	if status.Signaled() {
		return Exit{Signal: int(status.Signal())}
	}
	return Exit{Code: status.ExitStatus()}
}

// await acts on the messages about a run until its worker has exited.
func (a *agent) await(ctx context.Context, w *worker) Exit {
	var killPrograms, killWorker <-chan time.Time
	stop := sync.OnceFunc(func() {
		w.signalGroup(syscall.SIGTERM)
		killPrograms, killWorker = time.After(programGrace), time.After(programGrace+workerGrace)
	})
	for lost, done := a.lost, ctx.Done(); ; {
		select {
		case exit := <-w.exited:
			return exit
		case <-lost:
			lost = nil
			stop()
		case <-done:
			done = nil
			stop()
		case <-killPrograms:
			killDescendants(w.pid)
		case <-killWorker:
			killDescendants(0)
		case m := <-a.received:
			switch {
			case m.kind == kindStop:
				stop()
			case m.kind == kindSignal && len(m.body) == 1:
				w.signalGroup(syscall.Signal(m.body[0]))
			case m.kind == kindStdin && len(m.body) == 0:
				w.stdin.Close()
			case m.kind == kindStdin:
				go func() { // No more is sent until this has been taken.
					if _, err := w.stdin.Write(m.body); err == nil {
						_ = a.sendBytes(ctx, kindStdinTaken, nil)
					}
				}()
			}
		}
	}
}

// forward sends one stream of a worker's output. Once the link is lost it discards that, so that the worker is not held up.
func (a *agent) forward(ctx context.Context, w *worker, pipe *os.File, kind messageKind) {
	defer pipe.Close()
	for chunk := make([]byte, chunkSize); ; {
		if w.ended.Load() {
			_ = pipe.SetReadDeadline(time.Now().Add(drainTime))
		}
		n, err := pipe.Read(chunk)
		if err != nil {
			return
		}
		_ = a.sendBytes(ctx, kind, chunk[:n])
	}
}

// signalGroup signals the worker and a recorded program together, as a terminal would.
func (w *worker) signalGroup(s syscall.Signal) { _ = syscall.Kill(-w.pid, s) }

// killLeftovers kills all that the run has left, and reports whether that worked. It does not for
// a process of another user, or one that is stuck in a driver.
func (w *worker) killLeftovers() bool {
	again, giveUp := time.Tick(20*time.Millisecond), time.After(killTime)
	for {
		select {
		case <-w.allGone:
			return true
		case <-giveUp:
			return false
		case <-again:
			killDescendants(0)
		}
	}
}

func killDescendants(spared int) {
	for _, pid := range descendants() {
		if pid != spared {
			_ = syscall.Kill(pid, syscall.SIGKILL) // It may have just ended.
		}
	}
}

// descendants lists this process's children, their children, and so on.
func descendants() []int {
	children := map[int][]int{}
	all, _ := procfs.AllProcs() // Without /proc, killLeftovers reports its failure.
	for _, p := range all {
		if stat, err := p.Stat(); err == nil {
			children[stat.PPID] = append(children[stat.PPID], p.PID)
		}
	}
	found := []int{os.Getpid()}
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i]]...)
	}
	return found[1:]
}

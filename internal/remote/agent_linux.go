package remote

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"
)

// Serve does the work of the agent or of a worker, if the program's arguments ask for one, and
// returns the exit code. Version is that of the running tracegap.
func Serve(args []string, version string) (code int, served bool) {
	isAgent, isWorker := len(args) == 4 && args[0] == agentRole, len(args) == 2 && args[0] == workerRole
	if !isAgent && !isWorker {
		return 0, false
	}
	// Neither may die before it has cleaned up, whether of a closed pipe or of a second signal.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	var err error
	if isAgent {
		err = serveAgent(ctx, args[1], args[2], args[3], version)
	} else {
		err = serveWorker(ctx, runFolder(args[1]))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "tracegap:", err)
		return 1, true
	}
	return 0, true
}

// An agent answers the requests of one connection, one after another.
type agent struct {
	*link
	store   store
	self    string // the path of this program
	offered tree   // the last that was
	treeDir string // its folder
}

func serveAgent(ctx context.Context, root, mark, longestSilence, version string) error {
	silence, silenceErr := time.ParseDuration(longestSilence)
	self, selfErr := os.Executable()
	root, rootErr := filepath.Abs(root)
	if err := errors.Join(silenceErr, selfErr, rootErr); err != nil {
		return err
	}
	fmt.Printf("\n%s ready %s %s\n", mark, protocol, version)
	a := &agent{link: newLink(bufio.NewReader(os.Stdin), os.Stdout, mark, silence), store: store{root}, self: self}
	markUsed(filepath.Dir(self))
	a.store.prune()
	for {
		select {
		case m := <-a.received:
			if err := a.answer(ctx, m); err != nil {
				_ = a.sendBytes(ctx, kindError, []byte(err.Error())) // If that fails too, the loop ends.
			}
		case <-a.lost:
			return nil
		case <-ctx.Done():
			return nil
		}
	}
}

// answer ignores a message that is no request, such as input for a run that has just ended.
func (a *agent) answer(ctx context.Context, m message) error {
	switch m.kind {
	case kindOffer:
		return handle(ctx, m, a.offer)
	case kindPut:
		return handle(ctx, m, a.put)
	case kindRun:
		return handle(ctx, m, a.run)
	case kindFind:
		return handle(ctx, m, a.find)
	case kindGet:
		return handle(ctx, m, a.get)
	case kindRemove:
		return handle(ctx, m, a.remove)
	}
	return nil
}

func handle[Request any](ctx context.Context, m message, handler func(context.Context, Request) error) error {
	var request Request
	if err := m.decode(&request); err != nil {
		return err
	}
	return handler(ctx, request)
}

func (a *agent) offer(ctx context.Context, t tree) error {
	state, err := a.store.plant(t)
	if err != nil {
		return err
	}
	a.offered, a.treeDir = t, state.Dir
	return a.send(ctx, kindReply, state)
}

func (a *agent) put(ctx context.Context, f treeFile) error {
	if err := a.store.write(a.treeDir, a.offered.Files[f.Index], func(w io.Writer) error { return a.receiveFile(ctx, w) }); err != nil {
		return err
	}
	return a.sendBytes(ctx, kindReply, nil)
}

func (a *agent) find(ctx context.Context, id string) error {
	return a.send(ctx, kindReply, a.store.find(id))
}

func (a *agent) get(ctx context.Context, b bundleName) error {
	folder, err := a.store.run(b.Run)
	if err != nil {
		return err
	}
	f, err := os.Open(folder.bundle(b.Name))
	if err != nil {
		return err
	}
	defer f.Close()
	return a.sendFile(ctx, f)
}

func (a *agent) remove(ctx context.Context, id string) error {
	folder, err := a.store.run(id)
	if err == nil {
		err = os.RemoveAll(string(folder))
	}
	if err != nil {
		return err
	}
	return a.sendBytes(ctx, kindReply, nil)
}

func (a *agent) run(ctx context.Context, request runRequest) error {
	result, err := a.runInFolder(ctx, request)
	if err != nil {
		return err
	}
	return a.send(ctx, kindReply, result)
}

// runInFolder leaves the run's folder behind only if it holds something to fetch.
func (a *agent) runInFolder(ctx context.Context, request runRequest) (result runResult, err error) {
	folder, err := a.store.run(request.ID)
	if err == nil {
		err = os.MkdirAll(folder.bundle(""), 0o777)
	}
	if err != nil {
		return result, err
	}
	lock := folder.lock()
	_ = lock.Lock() // On a file system without locks, a fetch only does not wait.
	defer func() {
		if lock.Close(); os.Remove(folder.bundle("")) == nil {
			os.RemoveAll(string(folder))
		}
	}()

	args := request.Args
	if args == nil {
		args = []string{workerRole, string(folder)}
		if err := writeValue(folder.path(requestFile), request); err != nil {
			return result, err
		}
	}
	if result.Exit, err = a.supervise(ctx, args, request.Record != nil); err != nil {
		return result, err
	}
	_ = readValue(folder.path(outcomeFile), &result.Outcome) // Written stays false if there is none.
	result.Bundles = folder.bundles()
	return result, nil
}

package remote

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/tracegap/tracegap/internal/plain"
)

// bootstrap is the script that starts the agent.
//
//go:embed bootstrap.sh
var bootstrap string

const (
	// sshFailed is the exit code by which ssh reports a failure of its own.
	sshFailed = 255
	// closeTime is how long ssh gets to end by itself, and then again after it has been asked to.
	closeTime = 2 * time.Second
)

// A connection is one ssh process, with a shell or the agent at its other end.
type connection struct {
	*link // nil until the agent is ready

	ssh    *exec.Cmd
	stdin  io.WriteCloser
	stdout *os.File
	ended  chan struct{} // closed once ssh has ended
	hangUp func()
}

// startSSH starts sh on the host. That one word is all that the user's login shell has to understand.
func startSSH(name string, stderr io.Writer) (*connection, error) {
	path, err := exec.LookPath("ssh")
	if err != nil {
		return nil, errors.New("there is no ssh on the PATH to reach it with; install OpenSSH's client")
	}
	// A terminal would alter the bytes, and a configured command would take the place of sh.
	c := &connection{ssh: exec.Command(path, "-T", "-o", "RemoteCommand=none", "--", name, "sh"), ended: make(chan struct{})}
	if c.stdin, err = c.ssh.StdinPipe(); err != nil {
		return nil, err
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer w.Close()
	c.stdout, c.ssh.Stdout, c.ssh.Stderr, c.ssh.WaitDelay = r, w, stderr, closeTime/2
	if err := startShielded(c.ssh); err != nil {
		r.Close()
		return nil, fmt.Errorf("cannot run ssh: %w", plain.Cause(err))
	}
	go func() {
		_ = c.ssh.Wait() // ProcessState says how it ended.
		close(c.ended)
	}()
	c.hangUp = sync.OnceFunc(c.end)
	return c, nil
}

// end closes the agent's input, at which it stops any run and exits, and waits for ssh.
func (c *connection) end() {
	defer c.stdout.Close()
	c.stdin.Close()
	// ssh is shielded from SIGTERM. SIGALRM too makes it restore the terminal from a password prompt, and then ends it.
	for _, signal := range []os.Signal{syscall.SIGALRM, os.Kill} {
		select {
		case <-c.ended:
			return
		case <-time.After(closeTime):
			_ = c.ssh.Process.Signal(signal) // It may have just ended.
		}
	}
	<-c.ended
}

// connect starts the agent, unless it is running.
func (h *Host) connect(ctx context.Context) error {
	if h.err != nil || h.conn != nil {
		return h.err
	}
	c, err := startSSH(h.name, h.stderr)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, c.hangUp)()
	if err := h.startAgent(c); err != nil {
		c.hangUp()
		return err
	}
	h.conn = c
	return nil
}

// startAgent holds the conversation that bootstrap.sh describes.
func (h *Host) startAgent(c *connection) error {
	d := dialogue{connection: c, lines: bufio.NewReader(c.stdout), mark: rand.Text()[:12]}
	script := strings.NewReplacer("@MARK@", d.mark, "@AGENT@", agentRole, "@SILENCE@", h.silence.String(), "\r", "").Replace(bootstrap)
	_, _ = io.WriteString(c.stdin, script) // If a write fails, so does the next read.
	word, system := d.next()
	if word != "system" {
		return d.explain("no shell started there; it needs a POSIX sh")
	}
	program, err := h.programFor(system)
	if err != nil {
		return err
	}
	sum := sha256.Sum256(program.data)
	fmt.Fprintf(c.stdin, "%.12x %d\n", sum[:], len(program.data))
	word, rest := d.next()
	if word == "send" {
		meter := h.startMeter("Sending tracegap to "+h.name, int64(len(program.data)))
		_, _ = io.Copy(c.stdin, io.TeeReader(bytes.NewReader(program.data), meter))
		meter.stop()
		word, rest = d.next()
	}
	if word != "stored" {
		return d.explain("cannot store tracegap in " + rest + "; set TRACEGAP_CACHE there to another folder")
	}
	word, rest = d.next()
	itsProtocol, itsVersion, _ := strings.Cut(rest, " ")
	switch {
	case word != "ready":
		return d.explain(fmt.Sprintf("%s did not start there. It may be too old, or need a newer C library, or the cache may be "+
			"mounted noexec. Set %s to a release archive of this version, whose program is static", program.source, programVariable))
	case itsProtocol != protocol:
		return fmt.Errorf("%s is of version %s, which cannot work with this one; set %s to one of version %s", program.source, itsVersion, programVariable, h.version)
	case itsVersion != h.version:
		h.say("Warning: %s is of version %s, and this tracegap is %s.", program.source, itsVersion, h.version)
	}
	c.link = newLink(d.lines, c.stdin, d.mark, h.silence)
	return nil
}

// A dialogue reads the lines that the script and the starting agent print, among any others.
type dialogue struct {
	*connection
	lines   *bufio.Reader
	mark    string
	heard   bool   // whether any line had the mark
	chatter string // the last line without it
}

// next returns the first word of the next marked line, and the rest of it. They are empty if ssh has ended.
func (d *dialogue) next() (word, rest string) {
	for {
		line, err := d.lines.ReadSlice('\n')
		if _, said, marked := strings.Cut(string(line), d.mark+" "); marked && err == nil {
			d.heard, d.chatter = true, ""
			word, rest, _ = strings.Cut(strings.TrimSpace(said), " ")
			return word, rest
		}
		if text := strings.TrimSpace(string(line)); text != "" {
			d.chatter = text
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return "", ""
		}
	}
}

// explain returns the error for a conversation that broke off: the given one, unless ssh itself failed.
func (d *dialogue) explain(otherwise string) error {
	d.hangUp()
	switch code := d.ssh.ProcessState.ExitCode(); {
	case code == sshFailed && !d.heard:
		return errors.New("ssh could not log in")
	case code == sshFailed || code < 0:
		return errLost
	case d.chatter != "":
		return fmt.Errorf("%s. It said: %.200s", otherwise, d.chatter)
	}
	return errors.New(otherwise)
}

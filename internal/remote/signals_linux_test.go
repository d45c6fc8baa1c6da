package remote

import (
	"bufio"
	"io"
	"os"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

func TestSSHOutlivesTheSignalsOfItsGroup(t *testing.T) {
	useMockSSH(t, "echo started; exec cat")
	c, err := startSSH("mock", io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	defer c.hangUp()
	lines := bufio.NewScanner(c.stdout)
	lines.Scan()
	for _, s := range []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP} {
		_ = c.ssh.Process.Signal(s) // If either fails, so does the read.
		_, _ = io.WriteString(c.stdin, "alive\n")
		if !lines.Scan() {
			t.Fatalf("ssh was ended by the signal %q", s)
		}
	}
}

func TestASignalThatArrivesTwiceIsPassedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, agent := linkPair(t, unchanged)
		h := NewHost("mock", "test", io.Discard, io.Discard)
		h.conn = &connection{link: near}
		signals := make(chan os.Signal, 2)
		signals <- syscall.SIGTERM
		signals <- syscall.SIGTERM
		go func() { _, _ = h.follow(t.Context(), nil, signals) }()

		if _, err := agent.receive(t.Context(), kindSignal); err != nil {
			t.Fatal(err)
		}
		select {
		case m := <-agent.received:
			t.Fatalf("the signal's copy became a message of kind %d", m.kind)
		case <-time.After(time.Second):
		}
		signals <- syscall.SIGTERM
		if _, err := agent.receive(t.Context(), kindStop); err != nil {
			t.Fatal(err)
		}
	})
}

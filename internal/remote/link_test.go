package remote

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"
)

// linkPair returns the two ends of a connection. What the second writes goes through wrap.
func linkPair(t *testing.T, wrap func(io.Writer) io.Writer) (near, far *link) {
	a, b := net.Pipe()
	near, far = newLink(bufio.NewReader(a), a, "MARK", defaultSilence), newLink(bufio.NewReader(b), wrap(b), "MARK", defaultSilence)
	t.Cleanup(func() {
		near.close()
		far.close()
		a.Close()
		b.Close()
	})
	return near, far
}

func unchanged(w io.Writer) io.Writer { return w }

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestChatterBetweenFragmentsIsSkipped(t *testing.T) {
	near, far := linkPair(t, func(w io.Writer) io.Writer {
		return writerFunc(func(p []byte) (int, error) {
			if len(p) > 4096 {
				t.Errorf("a pipe could split a write of %d bytes", len(p))
			}
			_, _ = io.WriteString(w, "You have mail.\n\x00MAR\x00")
			return w.Write(p)
		})
	})
	want := bytes.Repeat([]byte("\x00MARK\x01 is only data here"), 10_000)
	go func() { _ = far.sendFile(t.Context(), bytes.NewReader(want)) }()
	var got bytes.Buffer
	if err := near.receiveFile(t.Context(), &got); err != nil || !bytes.Equal(got.Bytes(), want) {
		t.Errorf("got %d bytes and the error %v, want the %d that were sent", got.Len(), err, len(want))
	}
}

func TestIdleLinkStaysUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, _ := linkPair(t, unchanged)
		select {
		case <-near.lost:
			t.Error("the link was lost")
		case <-time.After(10 * defaultSilence):
		}
	})
}

func TestSilentLinkIsLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, _ := linkPair(t, func(io.Writer) io.Writer { return io.Discard })
		began := time.Now()
		if _, err := near.receive(t.Context(), kindReply); !errors.Is(err, errLost) || time.Since(began) != defaultSilence {
			t.Errorf("got %v after %v, want a lost connection after %v", err, time.Since(began), defaultSilence)
		}
	})
}

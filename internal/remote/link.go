package remote

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"
)

const (
	// defaultSilence is how long either end waits to hear from the other before it takes the
	// connection for lost. TCP alone can take hours to notice a laptop that has gone to sleep.
	defaultSilence = time.Minute
	// beatsInSilence is how many heartbeats are sent in that time.
	beatsInSilence = 12

	// maxFragment keeps each write under 4,096 bytes, which a pipe never interleaves with another's.
	maxFragment = 4000
	// maxMessage is the longest message that is accepted. The longest real ones list a folder's files.
	maxMessage = 64 << 20
	// chunkSize is how much of a file or a stream one message holds.
	chunkSize = 16 * maxFragment
)

var errLost = errors.New("the connection was lost")

// A message is the unit that a link carries.
type message struct {
	kind messageKind
	body []byte
}

// A link carries messages both ways between the user's machine and the agent.
//
// A message travels as fragments: a zero byte, the mark, the kind, whether more fragments follow, a
// length of two bytes, and the data. The mark is random, and whatever lies between fragments is
// skipped. So a job that the host's start-up files left printing in the background does no harm.
type link struct {
	mark     string
	received chan message // It has no buffer, so all that arrived is taken before lost is closed.
	outgoing chan message
	lost     chan struct{} // closed once the connection has ended or fallen silent
	close    func()
}

func newLink(r *bufio.Reader, w io.Writer, mark string, silence time.Duration) *link {
	l := &link{mark: mark, received: make(chan message), outgoing: make(chan message), lost: make(chan struct{})}
	l.close = sync.OnceFunc(func() { close(l.lost) })
	go l.readAll(r, silence)
	go l.writeAll(w, silence/beatsInSilence)
	return l
}

func (l *link) readAll(r *bufio.Reader, silence time.Duration) {
	defer l.close()
	for {
		watchdog := time.AfterFunc(silence, l.close)
		m, err := l.read(r)
		if watchdog.Stop(); err != nil {
			return
		}
		if m.kind == kindHeartbeat {
			continue
		}
		select {
		case l.received <- m:
		case <-l.lost:
			return
		}
	}
}

func (l *link) read(r *bufio.Reader) (m message, err error) {
	for more := true; more; {
		var header [4]byte
		if err := l.skipToMark(r); err != nil {
			return m, err
		}
		if _, err := io.ReadFull(r, header[:]); err != nil {
			return m, err
		}
		m.kind, more = messageKind(header[0]), header[1] != 0
		fragment := make([]byte, binary.BigEndian.Uint16(header[2:]))
		if _, err := io.ReadFull(r, fragment); err != nil {
			return m, err
		}
		if m.body = append(m.body, fragment...); len(m.body) > maxMessage {
			return m, errors.New("a message is too long")
		}
	}
	return m, nil
}

func (l *link) skipToMark(r *bufio.Reader) error {
	for {
		if b, err := r.ReadByte(); err != nil {
			return err
		} else if b != 0 {
			continue
		}
		if next, _ := r.Peek(len(l.mark)); string(next) == l.mark {
			_, err := r.Discard(len(l.mark))
			return err
		}
	}
}

func (l *link) writeAll(w io.Writer, heartbeat time.Duration) {
	defer l.close()
	beats := time.Tick(heartbeat)
	for {
		m := message{kind: kindHeartbeat}
		select {
		case m = <-l.outgoing:
		case <-beats:
		case <-l.lost:
			return
		}
		if l.write(w, m) != nil {
			return
		}
	}
}

func (l *link) write(w io.Writer, m message) error {
	for rest := m.body; ; {
		size, more := min(len(rest), maxFragment), byte(0)
		if size < len(rest) {
			more = 1
		}
		fragment := append([]byte("\x00"+l.mark), byte(m.kind), more)
		fragment = append(binary.BigEndian.AppendUint16(fragment, uint16(size)), rest[:size]...)
		if _, err := w.Write(fragment); err != nil || more == 0 {
			return err
		}
		rest = rest[size:]
	}
}

// sendBytes sends a message whose body is a copy of data.
func (l *link) sendBytes(ctx context.Context, kind messageKind, data []byte) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case l.outgoing <- message{kind, bytes.Clone(data)}:
		return nil
	case <-l.lost:
		return errLost
	case <-ctx.Done():
		return ctx.Err()
	}
}

// send sends a value. It is encoded by gob, since JSON would alter an argument that is not UTF-8.
func (l *link) send(ctx context.Context, kind messageKind, value any) error {
	var body bytes.Buffer
	if err := gob.NewEncoder(&body).Encode(value); err != nil {
		return err
	}
	return l.sendBytes(ctx, kind, body.Bytes())
}

func (m message) decode(value any) error {
	if err := gob.NewDecoder(bytes.NewReader(m.body)).Decode(value); err != nil {
		return fmt.Errorf("a message is damaged: %w", err)
	}
	return nil
}

// asError returns the error that the other end reported in m, or else says that m was not expected.
func (m message) asError() error {
	if m.kind == kindError {
		return errors.New(string(m.body))
	}
	return fmt.Errorf("a message of kind %d came out of turn", m.kind)
}

// receive returns the next message, which must be of the given kind.
func (l *link) receive(ctx context.Context, kind messageKind) (message, error) {
	for {
		select {
		case m := <-l.received:
			switch m.kind {
			case kind:
				return m, nil
			case kindStdinTaken: // It was overtaken by the end of its run.
			default:
				return m, m.asError()
			}
		case <-l.lost:
			return message{}, errLost
		case <-ctx.Done():
			return message{}, ctx.Err()
		}
	}
}

// ask sends a request, and decodes the reply.
func (l *link) ask(ctx context.Context, kind messageKind, request, reply any) error {
	if err := l.send(ctx, kind, request); err != nil {
		return err
	}
	m, err := l.receive(ctx, kindReply)
	if err != nil || reply == nil {
		return err
	}
	return m.decode(reply)
}

// sendFile sends all of r, and then an empty chunk.
func (l *link) sendFile(ctx context.Context, r io.Reader) error {
	chunk := make([]byte, chunkSize)
	for {
		n, err := io.ReadFull(r, chunk)
		if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			return err
		}
		if err := l.sendBytes(ctx, kindChunk, chunk[:n]); err != nil || n == 0 {
			return err
		}
	}
}

// receiveFile copies to w what sendFile sent.
func (l *link) receiveFile(ctx context.Context, w io.Writer) error {
	for {
		m, err := l.receive(ctx, kindChunk)
		if err != nil || len(m.body) == 0 {
			return err
		}
		if _, err := w.Write(m.body); err != nil {
			return err
		}
	}
}

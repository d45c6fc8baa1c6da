package chrome

import (
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/tidwall/gjson"

	"github.com/tracegap/tracegap/internal/limit"
)

// deepest bounds nesting whatever the limit, since it is followed by recursion.
const deepest = 100_000

// A scanner walks the JSON around the events, and takes those from the blocks
// that were parsed ahead. The rest it cuts out of the stream, one at a time.
type scanner struct {
	blocks blockReader
	budget *limit.Budget

	block    *block
	base     int64     // the offset of block
	at       int       // in block
	elements []element // of block, less those passed

	value  []byte
	parser parser // of what was cut out

	visit                 func(*Event) error
	event                 Event
	threads               threads
	file                  File
	kept                  int64 // the bytes in file.Members
	inValue, eventsClosed bool
}

func newScanner(r io.Reader, budget *limit.Budget, blockSize int) *scanner {
	depth := int(min(budget.Max(limit.Depth), deepest))
	return &scanner{
		blocks: blockReader{r: r, size: blockSize, maxDepth: depth}, budget: budget, block: &block{}, parser: parser{maxDepth: depth},
		threads: threads{all: map[[2]string]*thread{}}, file: File{Members: map[string]gjson.Result{}},
	}
}

// scan visits each element of the event array, which is the whole input or its
// traceEvents member. Input that stops early is no error: the File says so.
func (s *scanner) scan(visit func(*Event) error) (*File, error) {
	s.visit = visit
	first, err := s.peek()
	if err != nil {
		return nil, err
	}
	if first == '[' {
		err = s.events()
	} else {
		err = s.members()
	}
	f := &s.file
	if err == nil {
		var c byte
		if c, err = s.peek(); err == nil {
			return nil, s.unexpected(c, "the end of the file")
		} else if errors.Is(err, io.EOF) {
			return f, nil
		}
	}
	f.size = s.offset()
	switch {
	case first == '[' && errors.Is(err, io.EOF) && !s.inValue:
		f.Unclosed = true
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		f.short, f.Cut = true, !s.eventsClosed
	default:
		return nil, err
	}
	return f, nil
}

func (s *scanner) members() error {
	return s.sequence('{', '}', func() error {
		name, err := s.cut()
		if err != nil {
			return err
		}
		key := unquote(name.whole.of(s.parser.text))
		if err := s.expect(':'); err != nil {
			return err
		}
		if key == "traceEvents" {
			return s.events()
		}
		if _, err := s.cut(); err != nil {
			return err
		}
		s.file.Members[key] = gjson.Parse(s.parser.text)
		const memberSize = 100 // in a map
		s.kept += int64(memberSize + len(key) + len(s.parser.text))
		return s.checkLength(s.kept)
	})
}

func (s *scanner) events() error {
	s.file.hasEvents = true
	err := s.sequence('[', ']', func() error {
		for len(s.elements) > 0 && int(s.elements[0].whole.from) < s.at {
			s.elements = s.elements[1:]
		}
		if len(s.elements) > 0 && int(s.elements[0].whole.from) == s.at {
			s.event.set(&s.block.parser, &s.elements[0], &s.threads)
			s.at = int(s.elements[0].whole.to)
			if err := s.checkLength(int64(len(s.event.Raw))); err != nil {
				return err
			}
			return s.visit(&s.event)
		}
		el, err := s.cut()
		if err != nil {
			return err
		}
		s.event.set(&s.parser, &el, &s.threads)
		return s.visit(&s.event)
	})
	s.eventsClosed = err == nil
	return err
}

// sequence reads items between brackets. A comma may follow the last.
func (s *scanner) sequence(opener, closer byte, item func() error) error {
	if err := s.expect(opener); err != nil {
		return err
	}
	for {
		if c, err := s.peek(); err != nil {
			return err
		} else if c == closer {
			return s.expect(closer)
		}
		if err := item(); err != nil {
			return err
		}
		if c, err := s.peek(); err != nil {
			return err
		} else if c != ',' {
			return s.expect(closer)
		}
		s.at++
	}
}

// cut parses the next value, whose text it leaves in s.parser.
func (s *scanner) cut() (el element, err error) {
	if _, err := s.peek(); err != nil {
		return el, err
	}
	start := s.offset()
	s.value, s.inValue = s.value[:0], true
	end := valueEnd{maxDepth: s.parser.maxDepth}
	for done := false; !done; {
		if err := s.fill(); err != nil {
			return el, err
		}
		var n int
		n, done = end.find(s.block.text[s.at:])
		if err := s.checkLength(int64(len(s.value) + n)); err != nil {
			return el, err
		}
		s.value = append(s.value, s.block.text[s.at:s.at+n]...)
		s.at += n
	}
	s.inValue = false
	if end.depth > end.maxDepth {
		return el, fmt.Errorf("at byte %d: %w", start, &limit.Error{Kind: limit.Depth, Max: int64(end.maxDepth)})
	}
	parses := func(text string) bool {
		s.parser.text, s.parser.members = text, s.parser.members[:0]
		end := s.parser.element(0, &el)
		return end >= 0 && skipSpace(text, end) == len(text)
	}
	text := string(s.value)
	if parses(text) {
		return el, nil
	}
	if !parses(repair(text)) {
		return el, fmt.Errorf("invalid JSON in the value at byte %d", start)
	}
	s.file.repaired++
	return el, nil
}

// checkLength holds a value to its limit, and to what an extent can span once it is repaired.
func (s *scanner) checkLength(n int64) error {
	if most := min(s.budget.Max(limit.Event), math.MaxInt32/2); n > most {
		return fmt.Errorf("at byte %d: %w", s.offset(), &limit.Error{Kind: limit.Event, Max: most})
	}
	return nil
}

// valueEnd finds where a JSON value ends, across several buffers.
type valueEnd struct {
	depth, maxDepth   int
	inString, escaped bool
}

// find returns how much of buf is part of the value, and whether to stop there.
func (v *valueEnd) find(buf string) (n int, done bool) {
	for i := range len(buf) {
		switch c := buf[i]; {
		case v.escaped:
			v.escaped = false
		case v.inString:
			v.escaped, v.inString = c == '\\', c != '"'
			if !v.inString && v.depth == 0 {
				return i + 1, true
			}
		case c == '"':
			v.inString = true
		case c == '{' || c == '[':
			if v.depth++; v.depth > v.maxDepth {
				return i, true
			}
		case v.depth == 0 && (c == ',' || c == '}' || c == ']'):
			return i, true
		case c == '}' || c == ']':
			if v.depth--; v.depth == 0 {
				return i + 1, true
			}
		}
	}
	return len(buf), false
}

// fill moves on to the next block if this one is used up.
func (s *scanner) fill() error {
	if s.at < len(s.block.text) {
		return nil
	}
	s.base, s.at, s.block, s.elements = s.offset(), 0, &block{}, nil
	b, err := s.blocks.next()
	if err == nil {
		s.block, s.elements = b, b.elements
	}
	return err
}

func (s *scanner) offset() int64 { return s.base + int64(s.at) }

// peek returns the next byte that is not white space, and leaves it unread.
func (s *scanner) peek() (byte, error) {
	for from := s.offset(); ; {
		if s.at = skipSpace(s.block.text, s.at); s.at < len(s.block.text) {
			return s.block.text[s.at], nil
		}
		if err := s.checkLength(s.offset() - from); err != nil {
			return 0, err
		}
		if err := s.fill(); err != nil {
			return 0, err
		}
	}
}

func (s *scanner) expect(want byte) error {
	c, err := s.peek()
	if err != nil {
		return err
	}
	if c != want {
		return s.unexpected(c, fmt.Sprintf("%q", want))
	}
	s.at++
	return nil
}

func (s *scanner) unexpected(c byte, want string) error {
	return fmt.Errorf("invalid JSON at byte %d: found %q, expected %s", s.offset(), c, want)
}

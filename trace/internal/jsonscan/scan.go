package jsonscan

import (
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/tidwall/gjson"

	"github.com/tracegap/tracegap/internal/limit"
)

// maxRecursion bounds nesting however far the user raises the limit on depth, because
// the parser recurses for each level.
const maxRecursion = 100_000

// A Document describes what Scan found apart from the records.
type Document struct {
	// Members holds the members of the top-level object, other than the array of records.
	Members map[string]gjson.Result
	// HasArray is set if the array of records was found.
	HasArray bool
	// Repaired counts the records and other values that were valid only after a repair.
	Repaired int

	// Unclosed is set for a top-level array that ends between two records, without its
	// closing bracket. Programs that append records to a file often leave it so.
	Unclosed bool
	// EndsEarly is set for a document that is incomplete in any other way.
	EndsEarly bool
	// Truncated is set along with EndsEarly unless the array of records is complete.
	Truncated bool
	// EndOffset is the number of bytes in a document that is Unclosed or EndsEarly.
	EndOffset int64
}

// Scan reads a JSON array or object from r, and calls visit for each record in order.
// It stops at the first error from visit or r, at invalid JSON, and at a value that is
// longer or deeper than budget allows. A nil budget has the standard limits.
//
// Input that ends early, with io.EOF or io.ErrUnexpectedEOF, is not an error once it has
// begun: Scan visits the complete records, and the Document says what is missing.
func Scan(r io.Reader, schema *Schema, budget *limit.Budget, visit func(*Record) error) (*Document, error) {
	return newScanner(r, schema, budget, blockSize).scan(visit)
}

// A scanner walks the top level of a document. It takes a record from the current block
// if that has parsed it already. Any other value, such as a record that crosses into the
// next block, it copies out of the blocks and parses itself.
type scanner struct {
	blocks blockReader
	budget *limit.Budget

	block    *block
	base     int64     // the offset of block in the input
	at       int       // the index of the next byte in block
	elements []element // the elements of block that the scanner has not yet passed

	value   []byte  // the bytes that copyValue has gathered
	parser  parser  // holds the text of the last value that was copied
	element element // the parsed form of that value
	mender  mender

	visit       func(*Record) error
	record      Record
	doc         Document
	memberBytes int64 // the approximate memory that doc.Members takes
	inValue     bool  // whether copyValue is partway through a value
	arrayClosed bool  // whether the array of records was read to its end
}

// noBlock is a scanner's block while it has none. Nothing changes it.
var noBlock block

func newScanner(r io.Reader, schema *Schema, budget *limit.Budget, blockSize int) *scanner {
	depth := int(min(budget.Max(limit.Depth), maxRecursion))
	return &scanner{
		blocks: blockReader{r: r, size: blockSize, schema: schema, maxDepth: depth},
		budget: budget,
		block:  &noBlock,
		parser: parser{schema: schema, maxDepth: depth},
		doc:    Document{Members: map[string]gjson.Result{}},
	}
}

func (s *scanner) scan(visit func(*Record) error) (*Document, error) {
	defer s.blocks.stop()
	s.visit = visit
	first, err := s.peek()
	if err != nil {
		return nil, err
	}
	if first == '[' {
		err = s.records()
	} else {
		err = s.members()
	}
	doc := &s.doc
	if err == nil {
		var c byte
		if c, err = s.peek(); err == nil && c == first {
			return nil, fmt.Errorf("%w, and the second begins at byte %d", ErrSeveral, s.offset())
		} else if err == nil {
			return nil, s.unexpected(c, "the end of the file")
		} else if errors.Is(err, io.EOF) {
			return doc, nil
		}
	}
	doc.EndOffset = s.offset()
	switch {
	case first == '[' && errors.Is(err, io.EOF) && !s.inValue:
		doc.Unclosed = true
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		doc.EndsEarly, doc.Truncated = true, !s.arrayClosed
	default:
		return nil, err
	}
	return doc, nil
}

// members reads the top-level object. All of its members but the array of records stay
// in memory, so together they count as one value against the limit.
func (s *scanner) members() error {
	return s.sequence('{', '}', func() error {
		if err := s.copyValue(); err != nil {
			return err
		}
		key := unquote(s.element.whole.of(s.parser.text))
		if err := s.expect(':'); err != nil {
			return err
		}
		if key == s.parser.schema.Array {
			return s.records()
		}
		if err := s.copyValue(); err != nil {
			return err
		}
		s.doc.Members[key] = gjson.Parse(s.parser.text)
		const mapEntryBytes = 100
		s.memberBytes += int64(mapEntryBytes + len(key) + len(s.parser.text))
		return s.checkLength(s.memberBytes)
	})
}

// records reads the array of records, and visits each.
func (s *scanner) records() error {
	s.doc.HasArray = true
	err := s.sequence('[', ']', func() error {
		for len(s.elements) > 0 && int(s.elements[0].whole.from) < s.at {
			s.elements = s.elements[1:]
		}
		if len(s.elements) > 0 && int(s.elements[0].whole.from) == s.at {
			return s.visitParsed()
		}
		if err := s.copyValue(); err != nil {
			return err
		}
		s.record.set(&s.parser, &s.element)
		return s.visit(&s.record)
	})
	s.arrayClosed = err == nil
	return err
}

// visitParsed visits the block's next element, which begins at s.at, and all that follow it
// without anything but a comma in between.
func (s *scanner) visitParsed() error {
	mayBeTooLong := s.checkLength(int64(len(s.block.text))) != nil
	for i := range s.elements {
		el := &s.elements[i]
		if s.at = int(el.whole.to); mayBeTooLong {
			if err := s.checkLength(int64(el.whole.to - el.whole.from)); err != nil {
				return err
			}
		}
		s.record.set(&s.block.parser, el)
		if err := s.visit(&s.record); err != nil {
			return err
		}
		if mayBeTooLong || i+1 == len(s.elements) || s.elements[i+1].whole.from != el.next {
			s.elements = s.elements[i+1:]
			break
		}
	}
	return nil
}

// sequence reads a pair of brackets, and calls item for each of the items between them.
// It allows a comma after the last item.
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

// copyValue copies the next value out of the blocks, and parses it into s.parser and
// s.element. It tries to repair a value that is invalid.
func (s *scanner) copyValue() error {
	if _, err := s.peek(); err != nil {
		return err
	}
	start := s.offset()
	s.value, s.inValue = s.value[:0], true
	end := valueEnd{maxDepth: s.parser.maxDepth}
	for done := false; !done; {
		if err := s.fill(); end.bareQuote && errors.Is(err, io.EOF) {
			// A mistake has hidden the value's end, so this may not be a cut.
			return fmt.Errorf("invalid JSON in the value at byte %d", start)
		} else if err != nil {
			return err
		}
		var n int
		n, done = end.find(s.block.text[s.at:])
		if err := s.checkLength(int64(len(s.value) + n)); err != nil {
			return err
		}
		s.value = append(s.value, s.block.text[s.at:s.at+n]...)
		s.at += n
	}
	s.inValue = false
	if end.depth > end.maxDepth {
		return fmt.Errorf("at byte %d: %w", start, &limit.Error{Kind: limit.Depth, Max: int64(end.maxDepth)})
	}
	parses := func(text string) bool {
		s.parser.text, s.parser.members = text, s.parser.members[:0]
		end := s.parser.element(0, &s.element)
		return end >= 0 && skipSpace(text, end) == len(text)
	}
	text := string(s.value)
	if parses(text) {
		return nil
	}
	mended, err := s.mender.repair(text)
	if err != nil {
		return fmt.Errorf("invalid JSON in the value at byte %d: %w", start, err)
	}
	if !parses(mended) {
		return fmt.Errorf("invalid JSON in the value at byte %d", start)
	}
	s.doc.Repaired++
	return nil
}

// checkLength returns an error if n bytes are too many for one value. However far the
// limit is raised, a value must fit in an extent even if a repair doubles its length.
func (s *scanner) checkLength(n int64) error {
	if most := min(s.budget.Max(limit.Event), math.MaxInt32/2); n > most {
		return fmt.Errorf("at byte %d: %w", s.offset(), &limit.Error{Kind: limit.Event, Max: most})
	}
	return nil
}

// fill moves on to the next block if this one is used up.
func (s *scanner) fill() error {
	if s.at < len(s.block.text) {
		return nil
	}
	s.base, s.at, s.block, s.elements = s.offset(), 0, &noBlock, nil
	b, err := s.blocks.next()
	if err == nil {
		s.block, s.elements = b, b.elements
	}
	return err
}

// offset returns the position of the next byte in the whole input.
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

// expect skips white space, and then consumes the byte want or returns an error.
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

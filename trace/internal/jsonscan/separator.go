package jsonscan

import (
	"encoding/binary"
	"slices"
	"strings"
	"unsafe"
)

// A separator is all the text in an object between one value and the next, such as `,
// "price": `. An object's first separator begins with its opening brace, and its last
// ends with the closing one.
//
// A program writes the same few separators in the same order in every record. So the
// parser caches them, and each lists the ones that have followed it. Comparing the input
// with those predictions is much faster than parsing it.
type separator struct {
	text       string
	head, mask window     // the first bytes of text, and a mask of those that exist
	isShort    bool       // whether head is all of text, and the key has no escape
	key        extent     // the position of the key in text
	slot       slot       // where the key's value is to be stored
	closes     bool       // whether it ends the object, and so has no key
	escaped    bool       // whether the key has an escape
	successors candidates // the separators that followed it
}

// A window is a few bytes of text, as words in the machine's own order.
type window [4]uint64

const windowSize = int(unsafe.Sizeof(window{}))

// windowAt returns the window at i, which must lie wholly inside text.
func windowAt(text string, i int) *window {
	return (*window)(unsafe.Add(unsafe.Pointer(unsafe.StringData(text)), i))
}

// begins reports whether w could be the beginning of sep.
func (sep *separator) begins(w *window) bool {
	return (w[0]^sep.head[0])&sep.mask[0]|(w[1]^sep.head[1])&sep.mask[1]|
		(w[2]^sep.head[2])&sep.mask[2]|(w[3]^sep.head[3])&sep.mask[3] == 0
}

// candidates are separators that may come next, newest first.
type candidates [4]*separator

func (c *candidates) add(sep *separator) {
	copy(c[1:], c[:])
	c[0] = sep
}

// headBits is the number of bits in the hash of a separator's first eight bytes.
const headBits = 7

func headHash(first uint64) uint64 { return first * 0x9e3779b97f4a7c15 >> (64 - headBits) }

// These bound the cache, so that input with ever new keys cannot fill the memory.
const (
	maxSeparators    = 512
	maxSeparatorSize = 128
)

// separator parses the separator at i, given the one that came before it. It returns the
// index of the next value or, if the separator closes the object, the index after the
// brace.
func (p *parser) separator(i int, after *separator) (*separator, int) {
	text := p.text
	if i+maxSeparatorSize < len(text) {
		w := windowAt(text, i)
		for list := &after.successors; ; {
			for _, sep := range list {
				if sep == nil {
					break
				}
				if end := i + len(sep.text); sep.begins(w) && (sep.isShort || text[i:end] == sep.text) && (sep.closes || text[end] > ' ') {
					p.escaped = p.escaped || sep.escaped
					return sep, end
				}
			}
			// A separator with room for more successors is left to learn them.
			if list != &after.successors || after.text == "" || list[len(list)-1] == nil {
				break
			}
			list = &p.byHead[headHash(w[0])]
		}
	}
	return p.parseSeparator(i, after)
}

// parseSeparator is the slow path, for a separator that was not predicted. It parses the
// text, and makes the result a successor of after.
func (p *parser) parseSeparator(from int, after *separator) (*separator, int) {
	text, i, found := p.text, 0, separator{}
	if after.text == "" {
		i = skipSpace(text, from+1)
	} else if i = nextItem(text, from, '}'); i < 0 {
		return nil, i
	}
	if found.closes = i < len(text) && text[i] == '}'; found.closes {
		i++
	} else if found.key, i = p.key(i); i < 0 {
		return nil, i
	}
	sep := p.separators[text[from:i]]
	if sep == nil {
		if found.text = text[from:i]; !found.closes {
			quoted := text[found.key.from-1 : found.key.to+1]
			found.escaped = strings.Contains(quoted, `\`)
			found.slot = p.schema.slotOf(decodeString(quoted, found.escaped))
			found.key = extent{found.key.from - int32(from), found.key.to - int32(from)}
		}
		if len(p.separators) >= maxSeparators || len(found.text) > maxSeparatorSize {
			p.uncached = found
			return &p.uncached, i
		}
		sep = p.cache(found)
	}
	after.successors.add(sep)
	if similar := &p.byHead[headHash(sep.head[0])]; after.text != "" && len(sep.text) >= 8 && !slices.Contains(similar[:], sep) {
		similar.add(sep)
	}
	return sep, i
}

// cache stores a copy of sep that does not refer to the parser's text.
func (p *parser) cache(sep separator) *separator {
	sep.text = strings.Clone(sep.text)
	sep.isShort = len(sep.text) <= windowSize && !sep.escaped
	var head, mask [windowSize]byte
	for k := range copy(head[:], sep.text) {
		mask[k] = 0xff
	}
	for k := range sep.head {
		sep.head[k], sep.mask[k] = binary.NativeEndian.Uint64(head[8*k:]), binary.NativeEndian.Uint64(mask[8*k:])
	}
	if p.separators == nil {
		p.separators = map[string]*separator{}
	}
	p.separators[sep.text] = &sep
	return &sep
}

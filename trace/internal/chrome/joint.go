package chrome

import "strings"

// A field is a member of an event that readers ask for.
type field uint8

const (
	otherField field = iota
	phaseField
	nameField
	categoryField
	pidField
	tidField
	tsField
	durField
	argsField
	numFields
)

var fields = map[string]field{
	"ph": phaseField, "name": nameField, "cat": categoryField, "pid": pidField, "tid": tidField,
	"ts": tsField, "dur": durField, "args": argsField,
}

// A joint is the text in an object from one value to the next, such as `, "ts": `,
// or from its opening brace, or to its closing one.
//
// A tracer writes the same few in the same order, so each joint remembers those
// that have followed it. Comparing with them is far quicker than parsing.
type joint struct {
	text       string
	head, mask [2]uint64 // its first 16 bytes
	key        extent    // within text
	field      field
	closes     bool
	escaped    bool
	then       [4]*joint
}

// Bounds on the joints that a parser remembers.
const (
	maxJoints    = 512
	maxJointSize = 128
)

// joint parses the joint at i. It follows after, which for the first of an
// object is one of p.openers. Unless it closes, the index is that of a value.
func (p *parser) joint(i int, after *joint) (*joint, int) {
	text := p.text
	if i+maxJointSize < len(text) {
		head := text[i : i+16]
		first, second := load(head), load(head[8:])
		for _, j := range &after.then {
			if j == nil {
				break
			}
			if end := i + len(j.text); first&j.mask[0] == j.head[0] && second&j.mask[1] == j.head[1] &&
				(len(j.text) <= 16 || text[i+16:end] == j.text[16:]) && (j.closes || text[end] > ' ') {
				p.escaped = p.escaped || j.escaped
				return j, end
			}
		}
	}
	return p.newJoint(i, after)
}

func (p *parser) newJoint(from int, after *joint) (*joint, int) {
	text, i, found := p.text, 0, joint{}
	if after.text == "" {
		i = skipSpace(text, from+1)
	} else if i = next(text, from, '}'); i < 0 {
		return nil, i
	}
	if found.closes = i < len(text) && text[i] == '}'; found.closes {
		i++
	} else if found.key, i = p.key(i); i < 0 {
		return nil, i
	}
	j := p.joints[text[from:i]]
	if j == nil {
		if found.text = text[from:i]; !found.closes {
			quoted := text[found.key.from-1 : found.key.to+1]
			found.escaped = strings.Contains(quoted, `\`)
			found.field = fields[asString(quoted, found.escaped)]
			found.key = extent{found.key.from - int32(from), found.key.to - int32(from)}
		}
		if len(p.joints) >= maxJoints || len(found.text) > maxJointSize {
			p.unkept = found
			return &p.unkept, i
		}
		j = p.remember(found)
	}
	copy(after.then[1:], after.then[:])
	after.then[0] = j
	return j, i
}

func (p *parser) remember(j joint) *joint {
	j.text = strings.Clone(j.text)
	for k := range min(len(j.text), 16) {
		j.head[k/8] |= uint64(j.text[k]) << (k % 8 * 8)
		j.mask[k/8] |= 0xff << (k % 8 * 8)
	}
	if p.joints == nil {
		p.joints = map[string]*joint{}
	}
	p.joints[j.text] = &j
	return &j
}

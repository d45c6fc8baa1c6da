package jsonscan

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var parts = &Schema{
	Values:   [MaxValues]string{"item", "shop"},
	Decimals: [MaxDecimals]string{"price", "weight"},
	Object:   "extra",
	Integers: [MaxIntegers]string{"code", "bin7"},
}

var recordsWithLayouts = []string{
	`{"item": "bolt", "price": 1712195495519689.047, "weight": 15.5, "extra": {"code": 4071, "bin7": 0, "size": [10, -20, 1e10]}}`,
	`{"item": "nut", "price": 9223372036854773, "shop": 12, "extra": {"note": "a \"1\" \\", "code": 123456789, "code": 5}}`,
	`{"item": "pin", "price": -0.12345, "weight": "25", "extra": {"cod\u0065": 2147483648, "bin7": "3", "in": {"code": 10.5}}}`,
	`{"price": 3, "extra": {"say \"": 1, "bin7": 12}}`,
	`{"price": 1, "extra": {"code": 1}, "price": 20.25, "extra": null}`,
}

// parserWithLayout returns a parser that has met a record often enough to know its layout.
func parserWithLayout(record string) *parser {
	p := &parser{schema: parts, maxDepth: 10}
	for range 4 {
		describe(p, record)
	}
	return p
}

// describe returns all that p says of the record that text begins with, or nil if that is invalid.
func describe(p *parser, text string) []string {
	const before = "[ "
	var el element
	p.text, p.members = before+text+", {}, {}, {}]", nil
	if p.element(len(before), &el) < 0 {
		return nil
	}
	r := Record{p, &el}
	return []string{
		r.Raw(), r.Text(0), r.Text(1), r.Object(), r.Member("size"), r.Member("note"),
		fmt.Sprint(r.Thousandths(0)), fmt.Sprint(r.Thousandths(1)), fmt.Sprint(r.Integer(0)), fmt.Sprint(r.Integer(1)),
	}
}

// checkAfter checks that p, whatever it has met, reads text as a new parser does.
func checkAfter(t *testing.T, p *parser, text string) {
	t.Helper()
	got := describe(p, text)
	if diff := cmp.Diff(describe(&parser{schema: parts, maxDepth: 10}, text), got); diff != "" {
		t.Fatalf("%s: (-new parser +one with a layout)\n%s", text, diff)
	}
	if got != nil && !json.Valid([]byte(got[0])) {
		t.Fatalf("accepted %s", got[0])
	}
}

func TestARecordThatFitsALayoutHasItsOwnNumbers(t *testing.T) {
	p := parserWithLayout(recordsWithLayouts[0])
	credit := p.budget.credit
	got := describe(p, strings.NewReplacer("519689.047", "000001.900", "15.5", "90.1", "4071", "1009", ": 0,", ": 8,").Replace(recordsWithLayouts[0]))
	if diff := cmp.Diff([]string{"1712195495000001900 true", "90100 true", "1009 true", "8 true"}, got[6:]); diff != "" {
		t.Error(diff)
	}
	if p.budget.credit != credit+creditOfFit {
		t.Error("the record was parsed, although it fits the layout")
	}
}

func TestNoChangeOfOneByteDeceivesALayout(t *testing.T) {
	for _, record := range recordsWithLayouts {
		for i := range len(record) {
			for _, c := range []byte("019/:-.e \"\\},\x00\x7f\x80\xb0\xff") {
				checkAfter(t, parserWithLayout(record), record[:i]+string([]byte{c})+record[i+1:])
			}
		}
	}
}

func TestLayoutsStayWithinTheirMemory(t *testing.T) {
	p := &parser{schema: parts, maxDepth: 10}
	for item := range 200 {
		for range 40 {
			describe(p, fmt.Sprintf(`{"item": "%d", "price": 1, "extra": {"note": "%04000d"}}`, item, item))
		}
	}
	held := 0
	for _, o := range p.openings.all {
		for _, l := range o.layouts.known {
			held += l.size()
		}
	}
	if held < maxLayoutBytes/2 || held > maxLayoutBytes+1000 {
		t.Errorf("the layouts take %d bytes, and their limit is %d", held, maxLayoutBytes)
	}
}

func FuzzLayout(f *testing.F) {
	for _, record := range recordsWithLayouts {
		f.Add(record, []byte{40, '7', 60, '0'})
	}
	f.Fuzz(func(t *testing.T, record string, changes []byte) {
		changed := []byte(record)
		for ; len(changes) >= 2 && len(changed) > 0; changes = changes[2:] {
			changed[int(changes[0])%len(changed)] = changes[1]
		}
		checkAfter(t, parserWithLayout(record), string(changed))
	})
}

package jsonscan

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/tracegap/tracegap/internal/limit"
)

var orders = &Schema{
	Array:    "orders",
	Values:   [MaxValues]string{"customer", "item"},
	Decimals: [MaxDecimals]string{"price", "weight"},
	Object:   "extra",
}

// An order is a copy of everything that a Record gives under the schema orders.
type order struct {
	Raw, Customer, Item, Code string
	Price                     int64
	Priced, HasWeight         bool
}

func copyOrder(r *Record) order {
	o := order{
		Raw: strings.Clone(r.Raw()), Customer: strings.Clone(r.String(0)), Item: strings.Clone(r.Text(1)),
		Code: strings.Clone(r.Member("code")), HasWeight: r.HasDecimal(1),
	}
	o.Price, o.Priced = r.Thousandths(0)
	return o
}

// scanAll returns the records of text, and either the error or a summary of the Document.
func scanAll(text string, blockSize int) (all []order, outcome string) {
	doc, err := newScanner(strings.NewReader(text), orders, nil, blockSize).scan(func(r *Record) error {
		all = append(all, copyOrder(r))
		return nil
	})
	if err != nil {
		return all, err.Error()
	}
	outcome = fmt.Sprintf("%d members, %d repaired", len(doc.Members), doc.Repaired)
	switch {
	case doc.Truncated:
		outcome += fmt.Sprint(", truncated at ", doc.EndOffset)
	case doc.EndsEarly:
		outcome += fmt.Sprint(", ends early at ", doc.EndOffset)
	case doc.Unclosed:
		outcome += fmt.Sprint(", unclosed at ", doc.EndOffset)
	}
	return all, outcome
}

func TestRecords(t *testing.T) {
	for text, want := range map[string]order{
		`{"customer": "Ann", "item": "tea", "weight": null}`: {Customer: "Ann", Item: "tea", HasWeight: true},
		`{"customer": 7, "item": 7}`:                         {Item: "7"},
		`{"cust\u006fmer": "Ren\u00e9"}`:                     {Customer: "René"},
		`{"customer": "Ann", "customer": "Bo"}`:              {Customer: "Bo"},
		`{"": 1, "other": {"customer": "Ann", "code": 1}}`:   {},
		`["customer"]`: {},

		`{"price": 1712195495519689.047}`: {Price: 1712195495519689047, Priced: true},
		`{"price": 0.0015}`:               {Price: 2, Priced: true},
		`{"price": "-2.5"}`:               {Price: -2500, Priced: true},
		`{"price": 1.5e2}`:                {Price: 150_000, Priced: true},
		`{"price": 9223372036854776}`:     {},
		`{"price": "free"}`:               {},

		`{"extra": {"a": {"code": 1}, "c\u006fde": [2]}}`:                        {Code: "[2]"},
		`{"extra": {"code": 1}, "extra": {"code": 2}}`:                           {Code: "2"},
		`{"extra": {"code": 1}, "extra": null}`:                                  {},
		`{"extra": {` + strings.Repeat(`"a": 1, `, maxMembers) + `"code": "7"}}`: {Code: `"7"`},
	} {
		// The scanner parses the first copy itself, and takes the others from the block.
		want.Raw = text
		got, _ := scanAll("["+strings.Repeat(text+", ", 8)+text+"]", blockSize)
		if diff := cmp.Diff(slices.Repeat([]order{want}, 9), got); diff != "" {
			t.Errorf("%s:\n%s", text, diff)
		}
	}
}

func TestDocuments(t *testing.T) {
	for _, c := range []struct {
		text    string
		records int
		outcome string
	}{
		{`{"a": 1, "orders": [{}, {},], "b": [{}, {}]}`, 2, "2 members, 0 repaired"},
		{`[{"price": -inf}, {"item": "C:\dir"}, {}]`, 3, "0 members, 2 repaired"},
		{`[{}, {},`, 2, "0 members, 0 repaired, unclosed at 8"},
		{`[{}, {"it`, 1, "0 members, 0 repaired, truncated at 9"},
		{`{"orders": [{},`, 1, "0 members, 0 repaired, truncated at 15"},
		{`{"orders": [{}], "a`, 1, "0 members, 0 repaired, ends early at 19"},
		{`[{}, {"a" 1}]`, 1, "invalid JSON in the value at byte 5"},
		{`[{}] x`, 1, "invalid JSON at byte 5: found 'x', expected the end of the file"},
	} {
		if got, outcome := scanAll(c.text, blockSize); len(got) != c.records || outcome != c.outcome {
			t.Errorf("%s: %d records and %q, want %d and %q", c.text, len(got), outcome, c.records, c.outcome)
		}
	}
}

func TestLimits(t *testing.T) {
	budget := &limit.Budget{}
	budget.Raised[limit.Event], budget.Raised[limit.Depth] = 20, 3
	for text, want := range map[string]limit.Kind{
		`[{}, {"item": "a rather long name"}]`: limit.Event,
		`[{}, {"a": [[[1]]]}]`:                 limit.Depth,
	} {
		_, err := Scan(strings.NewReader(text), orders, budget, func(*Record) error { return nil })
		if e, ok := errors.AsType[*limit.Error](err); !ok || e.Kind != want {
			t.Errorf("%s: %v, want the limit on %v", text, err, want)
		}
	}
}

func TestBufferGivesItsRecordsBack(t *testing.T) {
	var text strings.Builder
	text.WriteString("[")
	for i := 0; text.Len() < (2*bufferAhead+1)*blockSize; i++ {
		fmt.Fprintf(&text, `{"customer": "c%d", "price": %[1]d.5, "extra": {"code": %[1]d}}, %[1]d, `, i)
	}
	var want, got []order
	buffer := NewBuffer(orders)
	_, err := Scan(strings.NewReader(text.String()), orders, nil, func(r *Record) error {
		want = append(want, copyOrder(r))
		buffer.Add(r)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	for r := range buffer.Records {
		got = append(got, copyOrder(r))
	}
	if len(got) == 0 || buffer.Len() != len(want) || !slices.Equal(got, want) {
		t.Errorf("the buffer counts %d records and yields %d, which are not the %d that were added", buffer.Len(), len(got), len(want))
	}
}

// FuzzScan compares the scanner with encoding/json. It also compares it with itself at
// another block size, which makes it guess at other places.
func FuzzScan(f *testing.F) {
	const plain = `{"customer": "a", "item": "b", "id": 1, "price": 1712195495519689.047, "weight": 1e2, "extra": {"code": 7}}`
	for _, odd := range []string{
		plain,
		`{"item": "}, {\"customer\": \"a\", \"price\": 1}, {", "customer": "i"}`,
		`{"extra": {"parts": [{"item": "a", "price": 1}, {"item": "b", "price": 2}, {"item": "c"}]}}`,
		`{"it\u0065m": "\u00e9\n", "extra": {"cod\u0065": "8"}, "price": "-0.0005"}`,
		`{"customer":  "a" , "item" :"\xff", "extra": null, "weight": -1, "price": 99999999999999999999}`,
		`{"extra": {"rate": inf, "path": "C:\dir"}}`, `{"a": 1,}`, `{"a" 1}`, `{"a": 01}`, `{}`, `[[{}]]`, `17`, `"s"`, `tru`,
	} {
		list := strings.Repeat(plain+",\n"+odd+" , ", 4) + plain
		f.Add("["+list+"]", uint16(600))
		f.Add(`{"meta": [{}, {"item": "a"}], "orders": [`+list+`], "after": [`+list+`]}`, uint16(333))
		f.Add("["+list[:len(list)-9], uint16(200))
	}
	f.Fuzz(func(t *testing.T, text string, size uint16) {
		got, outcome := scanAll(text, int(size)+1)
		serial, serialOutcome := scanAll(text, 2) // No block of two bytes holds a guess.
		if diff := cmp.Diff(serial, got); diff != "" || outcome != serialOutcome {
			t.Fatalf("the size of blocks changes %q to %q, or the records:\n%s", serialOutcome, outcome, diff)
		}
		for _, o := range got {
			if !json.Valid([]byte(o.Raw)) {
				t.Fatalf("accepted %q", o.Raw)
			}
			checkValues(t, o)
		}
		var want []json.RawMessage
		if json.Unmarshal([]byte(text), &want) != nil || want == nil || strings.Contains(outcome, "nested") {
			return
		}
		if len(got) != len(want) || outcome != "0 members, 0 repaired" {
			t.Fatalf("%d records and %q, for an array of %d", len(got), outcome, len(want))
		}
		for i := range want {
			if got[i].Raw != string(want[i]) {
				t.Fatalf("record %d is %q, want %q", i, got[i].Raw, want[i])
			}
		}
	})
}

// checkValues compares the strings and the price of o with what encoding/json finds.
func checkValues(t *testing.T, o order) {
	t.Helper()
	var members map[string]json.RawMessage
	if json.Unmarshal([]byte(o.Raw), &members) != nil {
		return
	}
	for key, got := range map[string]string{"customer": o.Customer, "item": o.Item} {
		var want string
		// The two decode broken UTF-8 and lone surrogates differently.
		if json.Unmarshal(members[key], &want) == nil && !strings.ContainsRune(want, '\ufffd') && got != want {
			t.Fatalf("%s is %q, want %q, in %s", key, got, want, o.Raw)
		}
	}
	if price := string(members["price"]); o.Priced && !strings.ContainsAny(price, `eE"`) {
		exact, _ := new(big.Rat).SetString(price)
		off := exact.Sub(exact.Mul(exact, big.NewRat(1000, 1)), big.NewRat(o.Price, 1))
		if off.Abs(off).Cmp(big.NewRat(1, 2)) > 0 {
			t.Fatalf("%s became %d thousandths", price, o.Price)
		}
	}
}

// Records that begin alike share an opening. None may take a value, or a note, from another.
func TestRecordsThatBeginAlikeKeepTheirOwnValues(t *testing.T) {
	schema := &Schema{Values: [MaxValues]string{"item", "shop"}, Decimals: [MaxDecimals]string{"price"}}
	forms := []struct{ json, item, shop string }{
		{`{"item": "bolt", "price": 1}`, "bolt", ""},
		{`{"item": "bolt", "price": 2, "shop": "east"}`, "bolt", "east"},
		{`{"item": "bolt", "price":   3, "item": "nut"}`, "nut", ""},
		{`{"item": "bolt", "price": 4, "item": "pin"}`, "pin", ""},
		{`{"item": "b\u00f6lt", "price": 5}`, "bölt", ""},
		{`{"shop": "west", "item": "bolt", "price": 6}`, "bolt", "west"},
	}
	var text []string
	var chosen []int
	for i := range 5000 {
		chosen = append(chosen, i*i/7%len(forms))
		text = append(text, forms[chosen[i]].json)
	}
	next, reused := 0, 0
	_, err := Scan(strings.NewReader("["+strings.Join(text, ",")+"]"), schema, nil, func(r *Record) error {
		want := forms[chosen[next]]
		if price, _ := r.Thousandths(0); r.String(0) != want.item || r.String(1) != want.shop || price != int64(1000*(chosen[next]+1)) {
			t.Fatalf("record %d, %s: got %q, %q and %d", next, want.json, r.String(0), r.String(1), price)
		}
		if note := r.Note(); note != nil && *note == nil {
			*note = want.item + want.shop
		} else if note != nil {
			if reused++; *note != want.item+want.shop {
				t.Fatalf("record %d, %s: it has the note %q", next, want.json, *note)
			}
		}
		next++
		return nil
	})
	if err != nil || next != len(chosen) || reused == 0 {
		t.Errorf("read %d records, of which %d reused a note; error %v", next, reused, err)
	}
}

func TestRereaderRefusesInputThatHasShrunk(t *testing.T) {
	history := NewRereader(func() io.Reader { return strings.NewReader(`[{}, {}]`) }, orders, nil)
	for range 3 {
		history.Add(nil)
	}
	given := 0
	for range history.Records {
		given++
	}
	if given != 2 || !errors.Is(history.Err(), errChanged) {
		t.Errorf("got %d records and the error %v", given, history.Err())
	}
}

func TestOpeningsThatNeverRecurMakeRoomForThoseThatDo(t *testing.T) {
	const distinct, alike = maxAhead * maxOpenings, 2 * maxAhead * maxRefused
	var text strings.Builder
	for i := range distinct {
		fmt.Fprintf(&text, `{"item":"%d","price":1},`, i)
	}
	text.WriteString(strings.Repeat(`{"item":"","price":1},`, alike))
	// The blocks are small, so that each parser gets its share of both sorts of record.
	next, noted := 0, 0
	_, err := newScanner(strings.NewReader("["+text.String()+"]"), orders, nil, 16<<10).scan(func(r *Record) error {
		if note := r.Note(); note != nil && *note == nil {
			*note = strings.Clone(r.String(1))
		} else if note != nil && *note != r.String(1) {
			t.Fatalf("%s has the note %q", r.Raw(), *note)
		}
		if next++; next > distinct+alike-10_000 && r.Note() != nil {
			noted++
		}
		return nil
	})
	if err != nil || noted < 9_900 {
		t.Errorf("%d of the last 10,000 records have a cached opening; error %v", noted, err)
	}
}

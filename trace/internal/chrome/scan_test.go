package chrome

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/big"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"github.com/tracegap/tracegap/internal/limit"
	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/internal/synth"
)

// seen is a copy of all that a reader can learn of an event.
type seen struct {
	Raw, Phase, Name, Category, Thread, Correlation string
	Start, End                                      model.Time
	OK                                              bool
}

func scanAll(text string, blockSize int) (events []seen, outcome string) {
	f, err := newScanner(strings.NewReader(text), nil, blockSize).scan(func(e *Event) error {
		s := seen{
			Raw: strings.Clone(e.Raw), Phase: strings.Clone(e.Phase), Name: strings.Clone(e.Name), Category: strings.Clone(e.Category),
			Thread: e.Thread(), Correlation: strings.Clone(e.Arg("correlation")),
		}
		s.Start, s.End, s.OK = e.Times()
		events = append(events, s)
		return nil
	})
	if err != nil {
		return events, err.Error()
	}
	return events, fmt.Sprint("read ", f.Cut, f.Unclosed, f.short, len(f.Members))
}

// FuzzScan holds the scanner against encoding/json, and against itself with
// blocks of another size, which makes it guess at other places.
func FuzzScan(f *testing.F) {
	const event = `{"ph": "X", "name": "a", "cat": "b", "pid": 1, "tid": "2", "ts": 1712195495519689.047, "dur": 1e2, "args": {"correlation": 7}}`
	for _, odd := range []string{
		event,
		`{"name": "}, {\"ph\": \"X\", \"ts\": 1}, {", "ph": "i"}`,
		`{"args": {"shapes": [{"ph": "X", "ts": 1}, {"ph": "X", "ts": 2}, {"ph": "X"}]}}`,
		`{"n\u0061me": "\u00e9\n", "args": {"corr\u0065lation": "8"}, "ts": "-0.0005"}`,
		`{"ph":  "X" , "name" :"\xff", "args": null, "dur": -1, "ts": 99999999999999999999}`,
		`{"args": {"rate": inf, "path": "C:\dir"}}`, `{"a": 1,}`, `{"a" 1}`, `{"a": 01}`, `{}`, `[[{}]]`, `17`, `"s"`, `tru`,
	} {
		list := strings.Repeat(event+",\n"+odd+" , ", 4) + event
		f.Add("["+list+"]", uint16(600))
		f.Add(`{"meta": [{}, {"ph": "X"}], "traceEvents": [`+list+`], "after": [`+list+`]}`, uint16(333))
		f.Add("["+list[:len(list)-9], uint16(200))
	}
	f.Fuzz(func(t *testing.T, text string, size uint16) {
		if !Is([]byte(text)) {
			return
		}
		got, outcome := scanAll(text, int(size)+1)
		plain, plainOutcome := scanAll(text, 2) // too small to hold a guess
		if diff := cmp.Diff(plain, got); diff != "" || outcome != plainOutcome {
			t.Fatalf("the size of blocks changes %q to %q, or the events:\n%s", plainOutcome, outcome, diff)
		}
		for _, e := range got {
			if !json.Valid([]byte(e.Raw)) {
				t.Fatalf("accepted %q", e.Raw)
			}
			checkFields(t, e)
		}
		var want []json.RawMessage
		if json.Unmarshal([]byte(text), &want) != nil || strings.Contains(outcome, "nested") {
			return
		}
		if len(got) != len(want) || !strings.HasPrefix(outcome, "read false false false") {
			t.Fatalf("%d events and %q, for an array of %d", len(got), outcome, len(want))
		}
		for i := range want {
			if got[i].Raw != string(want[i]) {
				t.Fatalf("event %d is %q, want %q", i, got[i].Raw, want[i])
			}
		}
	})
}

func checkFields(t *testing.T, e seen) {
	t.Helper()
	var members map[string]json.RawMessage
	if json.Unmarshal([]byte(e.Raw), &members) != nil {
		return
	}
	for key, got := range map[string]string{"ph": e.Phase, "name": e.Name, "cat": e.Category} {
		var want string
		// The two differ in what they make of broken UTF-8 and surrogates.
		if json.Unmarshal(members[key], &want) == nil && !strings.ContainsRune(want, '\ufffd') && got != want {
			t.Fatalf("%s is %q, want %q, in %s", key, got, want, e.Raw)
		}
	}
	if ts := string(members["ts"]); e.OK && !strings.ContainsAny(ts, `eE"`) {
		exact, _ := new(big.Rat).SetString(ts)
		off := exact.Sub(exact.Mul(exact, big.NewRat(1000, 1)), big.NewRat(int64(e.Start), 1))
		if off.Abs(off).Cmp(big.NewRat(1, 2)) > 0 {
			t.Fatalf("%s µs became %d ns", ts, e.Start)
		}
	}
}

func TestALateArgumentIsFound(t *testing.T) {
	events, _ := scanAll(`[{"args": {`+strings.Repeat(`"a": 1, `, maxMembers)+`"correlation": 7}}]`, blockSize)
	if len(events) != 1 || events[0].Correlation != "7" {
		t.Errorf("got %+v, want one event with the correlation 7", events)
	}
}

// endless repeats its text for ever.
type endless struct {
	text string
	at   int
}

func (e *endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i], e.at = e.text[e.at], (e.at+1)%len(e.text)
	}
	return len(p), nil
}

func TestEndlessInputMeetsALimit(t *testing.T) {
	for _, c := range []struct {
		start, rest string
		want        limit.Kind
	}{
		{`[`, " ", limit.Event},
		{`[{"name": "`, "a", limit.Event},
		{`[{"args": `, "[", limit.Depth},
		{`{"other": [`, "1", limit.Event},
		{`{`, `"k":1,  `, limit.Event},
		{`[`, "{}, ", limit.Spans},
		{`{"traceEvents": [`, "0,", limit.Spans},
	} {
		run := &model.Run{Losses: model.Losses{}, Budget: &limit.Budget{}}
		run.Budget.Raised[limit.Event], run.Budget.Raised[limit.Spans] = 1<<20, 100_000
		err := Reader()(io.MultiReader(strings.NewReader(c.start), &endless{text: c.rest}), run)
		if e, ok := errors.AsType[*limit.Error](err); !ok || e.Kind != c.want {
			t.Errorf("%s%s...: %v, want the limit on %v", c.start, c.rest, err, c.want)
		}
	}
}

// BenchmarkParse reads each event's fields on one core, with our parser and with gjson.
func BenchmarkParse(b *testing.B) {
	var file bytes.Buffer
	shape := synth.Standard
	shape.Steps = 20
	if err := shape.Kineto(&file, synth.Indented); err != nil {
		b.Fatal(err)
	}
	events := gjson.Get(file.String(), "traceEvents")
	b.Run("ours", func(b *testing.B) {
		b.SetBytes(int64(len(events.Raw)))
		block := block{parser: parser{text: events.Raw, maxDepth: deepest}}
		for b.Loop() {
			block.parse()
		}
	})
	b.Run("gjson", func(b *testing.B) {
		b.SetBytes(int64(len(events.Raw)))
		for b.Loop() {
			events.ForEach(func(_, e gjson.Result) bool {
				e.ForEach(func(_, _ gjson.Result) bool { return true })
				return gjson.Valid(e.Raw)
			})
		}
	})
}

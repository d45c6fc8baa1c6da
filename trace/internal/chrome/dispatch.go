package chrome

import (
	"io"
	"slices"

	"github.com/tracegap/tracegap/internal/model"
	"github.com/tracegap/tracegap/trace/internal/jsonscan"
)

// A rereadable is input that may be able to give its content a second time.
type rereadable interface {
	Rereader() func() io.Reader
}

// A dispatcher takes the records of one file, and gives them to the consumer of its producer.
type dispatcher struct {
	producers []Producer
	run       *model.Run
	consumer  Consumer // nil until the producer is known

	// These serve until the producer is known.
	history   jsonscan.History
	tentative Consumer
}

func newDispatcher(producers []Producer, r io.Reader, run *model.Run) *dispatcher {
	d := &dispatcher{producers: producers, run: run, history: jsonscan.NewBuffer(schema)}
	if again, ok := r.(rereadable); ok && again.Rereader() != nil {
		d.history = jsonscan.NewRereader(again.Rereader(), schema, run.Budget)
	}
	if i := slices.IndexFunc(producers, func(p Producer) bool { return p.Tentative }); i >= 0 {
		d.tentative = producers[i].Start(run)
	}
	return d
}

// offer takes an event while the producer is unknown. It starts the consumer if the event
// gives the producer away.
func (d *dispatcher) offer(e *Event) error {
	for i := range d.producers {
		if p := &d.producers[i]; p.MatchesEvent != nil && p.MatchesEvent(e) {
			return d.choose(p)
		}
	}
	if d.history.Add(e.record); d.tentative != nil {
		d.tentative.Event(e)
	}
	return nil
}

// chooseByFile starts the consumer of the first producer that matches the whole file, if any does.
func (d *dispatcher) chooseByFile(f *File) error {
	for i := range d.producers {
		if p := &d.producers[i]; p.MatchesFile != nil && p.MatchesFile(f, d.pastEvents) {
			return d.choose(p)
		}
	}
	return d.history.Err()
}

// choose starts p's consumer, and gives it the events so far.
func (d *dispatcher) choose(p *Producer) error {
	if d.consumer, d.tentative = d.tentative, nil; !p.Tentative {
		d.consumer = p.Start(d.run)
		for e := range d.pastEvents {
			d.consumer.Event(e)
		}
	}
	err := d.history.Err()
	d.history = nil
	return err
}

// pastEvents yields the events that came while the producer was unknown.
func (d *dispatcher) pastEvents(yield func(*Event) bool) {
	var e Event
	for record := range d.history.Records {
		if e.set(record); !yield(&e) {
			return
		}
	}
}

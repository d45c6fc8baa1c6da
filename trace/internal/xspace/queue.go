package xspace

// An eventQueue takes decoded events to a goroutine that adds them, since adding an event
// takes about as long as decoding it.
type eventQueue struct {
	batch       []event
	full, spare chan []event
	done        chan struct{}
}

const (
	batchEvents   = 4096
	queuedBatches = 4
)

// startQueue returns a queue that calls add with each event, in order. The caller must call finish.
func startQueue(add func(*event)) *eventQueue {
	// Besides those that are queued, one batch is being filled and one emptied.
	q := &eventQueue{full: make(chan []event, queuedBatches), spare: make(chan []event, queuedBatches+2), done: make(chan struct{})}
	q.batch = make([]event, 0, batchEvents)
	go func() {
		defer close(q.done)
		for batch := range q.full {
			for i := range batch {
				add(&batch[i])
			}
			q.spare <- batch[:0]
		}
	}()
	return q
}

// spareEvent returns the place to decode the next event into.
func (q *eventQueue) spareEvent() *event { return &q.batch[:len(q.batch)+1][len(q.batch)] }

// put queues the event that spareEvent returned.
func (q *eventQueue) put() {
	if q.batch = q.batch[:len(q.batch)+1]; len(q.batch) < batchEvents {
		return
	}
	q.full <- q.batch
	select {
	case q.batch = <-q.spare:
	default:
		q.batch = make([]event, 0, batchEvents)
	}
}

// finish returns once every event has been added.
func (q *eventQueue) finish() {
	q.full <- q.batch
	close(q.full)
	<-q.done
}

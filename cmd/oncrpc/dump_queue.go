package main

import (
	"io"

	"github.com/oncrpc/oncrpc/capture"
)

const (
	batchCount    = 4
	batchMessages = 1024
	batchBytes    = 256 << 10
)

// A printQueue formats batches of messages on other goroutines, since that takes
// longer than finding them, and writes them in order.
type printQueue struct {
	out     io.Writer
	batches [batchCount]batch
	filling int
	direct  linePrinter // for large messages
	err     error       // of the batches that have been waited for
}

type batch struct {
	linePrinter
	messages []capture.Message
	data     []byte        // their bodies and credentials
	written  chan struct{} // closed when err is set; nil at first
	err      error
}

func newPrintQueue(out io.Writer, model linePrinter) *printQueue {
	widenPipe(out)
	q := &printQueue{out: out, direct: model}
	q.direct.bodies.Spill = q.write
	for i := range q.batches {
		q.batches[i].linePrinter = model
	}
	return q
}

func (b *batch) keep(data []byte) []byte {
	if len(data) == 0 {
		return data
	}
	b.data = append(b.data, data...)
	return b.data[len(b.data)-len(data):]
}

func (q *printQueue) add(m *capture.Message) {
	if len(m.Body) > batchBytes { // neither it nor its line is worth holding
		_ = q.wait() // the next flush reports a failure
		q.direct.line = q.direct.line[:0]
		q.direct.print(m)
		q.write(q.direct.line)
		return
	}
	b := &q.batches[q.filling]
	b.messages = append(b.messages, *m)
	kept := &b.messages[len(b.messages)-1]
	kept.Body, kept.Cred.Body, kept.Verf.Body = b.keep(m.Body), b.keep(m.Cred.Body), nil
	if len(b.data) > batchBytes || len(b.messages) == batchMessages {
		_ = q.flush() // likewise
	}
}

func (q *printQueue) write(text []byte) {
	if q.err == nil {
		_, q.err = q.out.Write(text)
	}
}

// flush starts the printing of all that has been added.
func (q *printQueue) flush() error {
	b, turn := &q.batches[q.filling], q.latest().written
	if len(b.messages) == 0 {
		return q.err
	}
	b.written = make(chan struct{})
	go func() {
		defer close(b.written)
		b.line = b.line[:0]
		for i := range b.messages {
			b.print(&b.messages[i])
		}
		b.messages, b.data = b.messages[:0], b.data[:0]
		if turn != nil {
			<-turn
		}
		_, b.err = q.out.Write(b.line)
	}()
	q.filling = (q.filling + 1) % batchCount
	return q.await(&q.batches[q.filling])
}

func (q *printQueue) latest() *batch { return &q.batches[(q.filling+batchCount-1)%batchCount] }

func (q *printQueue) await(b *batch) error {
	if b.written != nil {
		if <-b.written; q.err == nil {
			q.err = b.err
		}
	}
	return q.err
}

// wait returns when all that has been added is written.
func (q *printQueue) wait() error {
	err := q.flush()
	for i := range q.batches {
		err = q.await(&q.batches[i])
	}
	return err
}

// A flushingReader starts the printing before it waits for more input.
type flushingReader struct {
	in    io.Reader
	queue *printQueue
}

func (r flushingReader) Read(p []byte) (int, error) {
	if err := r.queue.flush(); err != nil {
		return 0, err
	}
	return r.in.Read(p)
}

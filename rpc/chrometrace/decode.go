package chrometrace

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"time"
	"unique"
)

// maxMicros bounds times, to about ten years, so that sums of them cannot overflow.
const maxMicros = 3e14

var errForeign = errors.New("not a trace that a Recorder wrote")

// An event is the part of a trace event that matters to Join.
type event struct {
	Ph, Name, Cat string
	PID           int
	TS, Dur       float64
	Args          struct {
		facts
		Name     string
		Clock    int64 `json:"oncrpc_clock,string"`
		Dropped  int64
		Incoming bool
	}
}

// A Trace is the content of a file, for [Join].
type Trace struct {
	processes []process
	calls     map[int][]call // by index in processes
}

// Read reads a file that a [Recorder] or [Join] wrote. If it is cut short, the
// calls before the cut are kept.
func Read(r io.Reader) (*Trace, error) {
	dec := json.NewDecoder(r)
	start, err := dec.Token()
	if _, syntax := errors.AsType[*json.SyntaxError](err); err != nil && !syntax && !cutShort(err) {
		return nil, err
	} else if start != json.Delim('[') {
		return nil, errForeign
	}
	t, index := &Trace{calls: map[int][]call{}}, map[int]int{}
	for n := 1; err == nil && dec.More(); n++ {
		var e event
		if err = dec.Decode(&e); err == nil {
			err = t.add(&e, index)
		}
		if err != nil {
			err = fmt.Errorf("event %d: %w", n, err)
		}
	}
	if err == nil { // More hides errors
		if _, err = dec.Token(); err == nil && dec.More() {
			err = errors.New("more follows the end of the trace")
		}
	}
	switch {
	case err != nil && !cutShort(err):
		return nil, err
	case len(t.processes) == 0:
		return nil, errForeign
	}
	return t, nil
}

func cutShort(err error) bool { return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) }

// add takes in an event. index finds a process by its ID.
func (t *Trace) add(e *event, index map[int]int) error {
	i, known := index[e.PID]
	switch {
	case e.Name == "process_name" && e.Args.Clock > 0:
		index[e.PID] = len(t.processes)
		t.processes = append(t.processes, process{name: e.Args.Name, clock: e.Args.Clock})
	case !known:
		return errForeign
	case e.Ph == "X" && e.Cat == categoryCall:
		c, err := e.call()
		if err != nil {
			return err
		}
		t.calls[i] = append(t.calls[i], c)
	default:
		t.processes[i].dropped += e.Args.Dropped
	}
	return nil
}

func (e *event) call() (call, error) {
	nanos := func(micros float64) time.Duration { return time.Duration(math.Round(micros * 1000)) }
	c := call{name: e.Name, incoming: e.Args.Incoming, start: nanos(e.TS), duration: nanos(e.Dur), facts: e.Args.facts}
	if max(math.Abs(e.TS), e.Dur) > maxMicros || min(c.duration, c.Queued, c.Held, c.Handler) < 0 ||
		max(c.Queued, c.Held, c.Handler, c.Queued+c.Held+c.Handler) > c.duration {
		return c, errors.New("impossible times")
	}
	for _, s := range []*string{&c.name, &c.Client, &c.Server, &c.Status} {
		*s = unique.Make(*s).Value()
	}
	return c, nil
}

// Package chrometrace writes ONC RPC calls to a file in the Chrome trace-event
// format, which Perfetto and chrome://tracing show as a timeline. [Join] makes
// one timeline of the files of clients and servers.
//
// A file holds procedures, addresses, XIDs, sizes, statuses and times. It holds
// no payloads, credentials or text of errors.
package chrometrace

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/oncrpc/oncrpc/rpc"
)

const (
	defaultMaxBytes = 256 << 20
	queueLength     = 16384 // calls that may wait to be written
)

// Options configure a [Recorder]. The zero value works.
type Options struct {
	// Process names this program in the timeline. The default is its file name.
	Process string
	// MaxBytes is the size at which the file stops growing. The default is 256 MiB.
	MaxBytes int64
}

// A Recorder writes calls as they end. It never makes one wait: calls that its
// writer cannot keep up with are left out and counted, as are those past MaxBytes.
//
// The file is usable at any time, also if the program is killed.
type Recorder struct {
	start   time.Time
	dropped atomic.Int64
	full    atomic.Bool
	done    chan struct{}
	err     error // of the writer, once done

	mu     sync.RWMutex
	closed bool
	queue  chan call
}

// NewRecorder starts a trace on w, which it buffers.
func NewRecorder(w io.Writer, o Options) *Recorder {
	if o.Process == "" && len(os.Args) > 0 {
		o.Process = filepath.Base(os.Args[0])
	}
	if o.MaxBytes <= 0 {
		o.MaxBytes = defaultMaxBytes
	}
	r := &Recorder{start: time.Now(), done: make(chan struct{}), queue: make(chan call, queueLength)}
	go r.write(newEncoder(w), o)
	return r
}

// Probe returns a probe to attach to any number of clients and servers. Its
// Procs and When may be set first.
func (r *Recorder) Probe() rpc.Probe { return rpc.Probe{End: r.record} }

func (r *Recorder) record(_ context.Context, e *rpc.Event) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	if r.closed {
		return
	}
	if !r.full.Load() && len(r.queue) < queueLength {
		select {
		case r.queue <- r.describe(e):
			return
		default:
		}
	}
	r.dropped.Add(1)
}

func (r *Recorder) describe(e *rpc.Event) call {
	c := call{
		name: e.Name, incoming: e.Incoming, start: e.Start.Sub(r.start), duration: e.Duration,
		facts: facts{
			XID: e.XID, Prog: e.Prog, Vers: e.Vers, Proc: e.Num, Status: e.Status,
			CallSize: e.CallSize, ReplySize: e.ReplySize, Retransmits: e.Retransmits,
			Queued: e.Queued, Held: e.Held, Handler: e.Handler,
		},
		local: e.LocalAddr(), remote: e.RemoteAddr(),
	}
	if c.name == "" {
		c.name = fmt.Sprintf("%d.%d/%d", e.Prog, e.Vers, e.Num)
	}
	return c
}

func (r *Recorder) write(enc *encoder, o Options) {
	defer close(r.done)
	p := &process{name: o.Process, clock: r.start.UnixNano(), id: os.Getpid()}
	enc.process(p)
	enc.flush()
	var local, remote addrText
	for c := range r.queue {
		if enc.size >= o.MaxBytes || enc.err != nil {
			r.full.Store(true)
			r.dropped.Add(1)
			continue
		}
		if c.Client, c.Server = local.of(c.local), remote.of(c.remote); c.incoming {
			c.Client, c.Server = c.Server, c.Client
		}
		if enc.call(p, &c); len(r.queue) == 0 || enc.size >= o.MaxBytes {
			enc.flush()
			time.Sleep(time.Millisecond) // or each call would cost a wake-up and a write
		}
	}
	p.dropped = r.dropped.Load()
	enc.losses(p)
	r.err = enc.close()
}

// An addrText remembers the text of the last address.
type addrText struct {
	addr *net.TCPAddr
	text string
}

func (a *addrText) of(addr net.Addr) string {
	if addr == nil {
		return ""
	}
	if tcp, _ := addr.(*net.TCPAddr); tcp == nil || tcp != a.addr {
		a.addr, a.text = tcp, addr.Network()+" "+addr.String()
	}
	return a.text
}

// Dropped returns how many calls have been left out so far.
func (r *Recorder) Dropped() int64 { return r.dropped.Load() }

// Close writes the calls that have ended, ends the trace, and returns the first
// error of the writer. It does not close the writer.
func (r *Recorder) Close() error {
	r.mu.Lock()
	if !r.closed {
		r.closed = true
		close(r.queue)
	}
	r.mu.Unlock()
	<-r.done
	return r.err
}

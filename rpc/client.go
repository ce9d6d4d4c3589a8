package rpc

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/oncrpc/oncrpc/internal/record"
)

const maxRefreshes = 2

// A Client makes calls to one server, of any program and version. It is safe for
// concurrent use, and all its calls share one connection.
type Client struct {
	options Dialer // with defaults filled in
	prefix  []byte // the header of every call, if the credential is fixed
	caller  Caller // the interceptors, if any
	dial    func(context.Context) (net.Conn, error)
	probes  *probeSet

	closers   closers
	xid       atomic.Uint32
	conn      atomic.Pointer[conn]
	exchanges sync.Pool
	ctx       context.Context // ends with Close
	cancel    context.CancelFunc

	mu      sync.Mutex
	redial  *redial
	backoff time.Duration
	dialed  time.Duration // when the last redial ended
}

func newClient(o Dialer) *Client {
	o.Retransmit = orDefault(o.Retransmit, defaultRetransmit)
	o.RetryFor = orDefault(o.RetryFor, defaultRetryFor)
	o.MaxRecord = orDefault(o.MaxRecord, defaultMaxRecord)
	o.MaxQueued = orDefault(o.MaxQueued, defaultMaxQueued)
	if o.Auth == nil {
		o.Auth = OpaqueAuth{}
	}
	c := &Client{options: o, prefix: callPrefix(o.Auth), probes: new(probeSet)}
	if len(o.Interceptors) > 0 {
		c.caller = chain(o.Interceptors, (*bareClient)(c))
	}
	c.xid.Store(rand.Uint32())
	c.ctx, c.cancel = context.WithCancel(context.Background())
	return c
}

// adopt makes nc the client's connection.
func (c *Client) adopt(nc net.Conn) *conn {
	server := c.options.Callbacks
	if server == nil {
		server = new(Server)
	}
	server.init()
	cn := newConn(server, nc, c.options.MaxQueued)
	if carriesDatagrams(nc) {
		cn.useDatagrams(connectedPackets{nc}, nc)
	} else {
		cn.useStream(nc, c.options.MaxRecord)
		cn.stream.onProgress = c.options.OnProgress
	}
	cn.callersRead = cn.native
	c.conn.Store(cn)
	go cn.reader()
	return cn
}

// LocalAddr returns the local address of the latest connection.
func (c *Client) LocalAddr() net.Addr { return c.conn.Load().nc.LocalAddr() }

// RemoteAddr returns the server's address on the latest connection.
func (c *Client) RemoteAddr() net.Addr { return c.conn.Load().nc.RemoteAddr() }

// Close ends the client and fails the calls in progress with [ErrClosed]. It
// first gives calls queued by [Proc.Send] a few seconds to arrive, and reports
// an error if some could not be sent, or may not have been read.
func (c *Client) Close() error {
	c.runClosers()
	c.mu.Lock()
	c.cancel()
	cn := c.conn.Load()
	c.mu.Unlock()
	return cn.leave()
}

// Invoke implements [Caller]. Its errors are of type [*CallError].
func (c *Client) Invoke(ctx context.Context, call Call) error {
	if c.caller != nil {
		return c.caller.Invoke(ctx, call)
	}
	return c.invoke(ctx, &call)
}

// A bareClient is a Client without its interceptors.
type bareClient Client

func (c *bareClient) Invoke(ctx context.Context, call Call) error {
	return (*Client)(c).invoke(ctx, &call)
}

func (c *Client) invoke(ctx context.Context, call *Call) error {
	x := c.newExchange(call)
	if probes := c.probes.list.Load(); probes != nil {
		ctx = c.observe(ctx, *probes, call, x)
	}
	err := c.persist(ctx, call, x)
	for refreshes := 0; ; refreshes++ {
		why, denied := err.(AuthStat) //nolint:errorlint // only the server's own answer
		if !denied || !c.auth(call).Refresh(ctx, x.lastSeal(), why) {
			break
		}
		x.unanswered = x.resent // the denial says nothing of an earlier transmission
		if refreshes == maxRefreshes || x.resent && !call.Idempotent {
			break
		}
		if !x.resent { // or else a reply cache should still know the call
			x.xid, x.seals = c.xid.Add(1), nil
		}
		err = c.persist(ctx, call, x)
	}
	if err != nil {
		if x.unanswered {
			err = fmt.Errorf("%w: %w", ErrOutcomeUnknown, err)
		}
		err = call.failed(err)
	}
	if x.observed != nil {
		x.endObservation(call, err)
	}
	c.freeExchange(x)
	return err
}

func (c *Client) auth(call *Call) Auth {
	if call.Auth != nil {
		return call.Auth
	}
	return c.options.Auth
}

// persist makes a call under one XID, on as many connections as it safely can.
func (c *Client) persist(ctx context.Context, call *Call, x *exchange) error {
	var firstFailure time.Duration
	for tries := 1; ; tries++ {
		if err := ctx.Err(); err != nil {
			return err
		}
		cn, err := c.connect(ctx, call)
		if err == nil {
			err = c.transmit(ctx, cn, call, x)
		}
		if err == nil || c.dial == nil || !mayRetry(err, cn, call, x, tries) {
			return err
		}
		if tries == 1 {
			firstFailure = now()
		} else if now()-firstFailure > c.options.RetryFor {
			return err
		}
	}
}

// mayRetry reports whether a failed call should go to the next connection.
func mayRetry(err error, cn *conn, call *Call, x *exchange, tries int) bool {
	switch err.(type) { //nolint:errorlint // only this client's own failures
	case *redialError:
		return call.Idempotent
	case *lostError:
		// An unreachable UDP port is reported after one redial, which may find the
		// server elsewhere. A reply past the limits would be so again.
		hopeless := cn.datagrams && tries > 1 || errors.Is(err, ErrTooLarge) || errors.Is(err, record.ErrEmptyFragments)
		return call.Idempotent && !hopeless || !x.unanswered && tries == 1
	}
	return false
}

// transmit makes a call on one connection: once on a stream, and until it is
// answered with datagrams.
func (c *Client) transmit(ctx context.Context, cn *conn, call *Call, x *exchange) error {
	var wait, waited time.Duration
	if cn.datagrams {
		wait = min(c.options.Retransmit, c.options.RetryFor)
	}
	for {
		p, err := c.encode(ctx, call, x, cn.datagrams)
		if err != nil {
			return err
		}
		if x.observed != nil {
			x.observed.sending(cn, x.xid, p)
		}
		if call.OneWay {
			return cn.sendOneWay(ctx, p)
		}
		switch err = cn.roundTrip(ctx, p, x, wait); {
		case err == nil && len(x.seals) > 0:
			return x.unseal()
		case err != errSilence:
			return err
		}
		if waited += wait; waited >= c.options.RetryFor {
			return fmt.Errorf("no reply in %v: %w", waited, os.ErrDeadlineExceeded)
		}
		wait = min(backOff(wait), c.options.RetryFor-waited)
	}
}

func backOff(wait time.Duration) time.Duration { return max(wait, min(2*wait, maxRetransmit)) }

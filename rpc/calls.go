package rpc

import (
	"context"
	"errors"
	"syscall"
	"time"

	"github.com/oncrpc/oncrpc/internal/header"
)

// errSilence means that it is time to retransmit.
var errSilence = errors.New("no reply yet")

// calls is the state of the calls that this end has made on a connection.
type calls struct {
	pending map[uint32]*exchange
	alone   *exchange     // the pending call, if no other has overlapped with it
	began   time.Duration // when that one was sent
	gaveUp  int           // on this many, whose replies have not come since
	client  *Client       // for a server's callbacks
}

// roundTrip sends p and waits for the reply, for at most patience if that is set.
func (c *conn) roundTrip(ctx context.Context, p *packet, x *exchange, patience time.Duration) error {
	c.mu.Lock()
	if err := c.waitForRoom(ctx, p); err != nil {
		c.mu.Unlock()
		return err
	}
	x.resent, x.unanswered = x.unanswered, true
	c.register(x)
	first := c.out.queued == 0
	mode := sendNow
	if c.waking.Load() > 0 {
		mode = sendWithOthers
	}
	end := c.send(p, mode)
	reads := c.findReader(ctx, x, patience > 0)
	c.mu.Unlock()

	if !reads || !c.readOwnReply(ctx, x) {
		c.await(ctx, x, patience)
	}
	if !x.unanswered {
		c.oneWay.confirm(end)
	} else if !x.resent && c.closed.Load() {
		c.mu.Lock()
		// An ICMP error does not say which datagram it is about, unless there was only one.
		bounced := c.datagrams && first && end == c.out.queued && errors.Is(c.err, syscall.ECONNREFUSED)
		x.unanswered = end <= c.out.exposed && !bounced
		c.mu.Unlock()
	}
	return x.err
}

func (c *conn) register(x *exchange) {
	k := &c.calls
	if k.pending == nil {
		k.pending = make(map[uint32]*exchange)
	}
	if old := k.pending[x.xid]; old != nil {
		c.wake(old, errors.New("no reply while all other XIDs were used"))
	}
	k.alone = nil
	if len(k.pending) == 0 && c.waking.Load() == 0 {
		k.alone, k.began = x, now()
	}
	k.pending[x.xid] = x
	if c.load.waiting > 0 {
		c.changed.broadcast()
	}
}

// withdraw takes x out of the pending table and reports whether it was there.
func (c *conn) withdraw(x *exchange) bool {
	if c.calls.pending[x.xid] != x {
		return false
	}
	delete(c.calls.pending, x.xid)
	return true
}

// wake ends an exchange that has been taken out of the pending table.
func (c *conn) wake(x *exchange, err error) {
	x.err = err
	c.waking.Add(1)
	x.ready <- struct{}{}
}

// failCalls fails all calls, now and from now on.
func (c *conn) failCalls(err error) {
	if c.err == nil {
		c.err = err
	}
	for _, x := range c.calls.pending {
		c.wake(x, c.err)
	}
	clear(c.calls.pending)
}

// await waits until another goroutine has ended x, or withdraws it.
func (c *conn) await(ctx context.Context, x *exchange, patience time.Duration) {
	var timeout <-chan time.Time
	if patience > 0 {
		if x.timer == nil {
			x.timer = time.NewTimer(patience)
		} else {
			x.timer.Reset(patience)
		}
		defer x.timer.Stop()
		timeout = x.timer.C
	}
	if done := ctx.Done(); done != nil || timeout != nil {
		err := errSilence
		select {
		case <-x.ready:
			c.waking.Add(-1)
			return
		case <-done:
			err = ctx.Err()
		case <-timeout:
		}
		if c.abandon(x, err) {
			return
		}
	}
	<-x.ready
	c.waking.Add(-1)
	if x.err == errInterrupted {
		x.err = ctx.Err()
	}
}

// abandon gives up on x. If it returns false, the reply is being decoded, and
// ready will be signaled without further waiting for the peer.
func (c *conn) abandon(x *exchange, err error) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.withdraw(x) {
		x.err = err
		c.calls.gaveUp++
		return true
	}
	if c.turn.direct == x {
		c.interrupt()
	}
	return false
}

// deliver hands a reply to its caller, and drops one that nobody waits for. It
// reports whether this goroutine still has the turn.
func (c *conn) deliver(xid uint32, msg []byte, direct bool) (reading bool) {
	c.mu.Lock()
	x := c.calls.pending[xid]
	if x == nil {
		c.calls.gaveUp = max(c.calls.gaveUp-1, 0)
		c.mu.Unlock()
		return true
	}
	delete(c.calls.pending, xid)
	leave := c.callersRead && c.calls.alone == x && now()-c.calls.began < callerPatience
	err := c.decodeReply(x, msg, direct)
	if leave {
		// The next call will probably be alone and quick too.
		c.mu.Lock()
		if leave = len(c.calls.pending) == 0; leave {
			c.vacate(now())
		}
		c.mu.Unlock()
	}
	c.wake(x, err)
	return !leave
}

// decodeReply fills in the result of a withdrawn exchange. It unlocks c.mu.
func (c *conn) decodeReply(x *exchange, msg []byte, direct bool) error {
	if !c.answered.Load() {
		c.answered.Store(true)
	}
	if direct {
		return c.readReply(x, msg)
	}
	c.mu.Unlock()
	return x.accept(msg)
}

// readOwnReply is the work of a caller that has the turn, which saves waking one
// goroutine from another. At anything but its own reply, it passes the turn on
// and returns false.
func (c *conn) readOwnReply(ctx context.Context, x *exchange) bool {
	msg, from, err := c.nextMessage()
	xid, typ, ok := header.Peek(msg)
	c.mu.Lock()
	if !ok || typ != header.TypeReply || xid != x.xid || !c.withdraw(x) {
		failed := err != nil && !c.interruptedBy(err)
		c.turn.unread, c.turn.unreadFrom = msg, from
		c.clearInterrupt()
		if !failed {
			c.startReader()
		}
		c.mu.Unlock()
		if failed {
			c.endInput(err)
		}
		return false
	}
	if x.err = c.decodeReply(x, msg, from == incomplete); x.err == errInterrupted {
		x.err = ctx.Err()
	}
	c.mu.Lock()
	c.clearInterrupt()
	if len(c.calls.pending) > 0 {
		c.startReader()
	} else {
		c.vacate(now())
	}
	c.mu.Unlock()
	return true
}

package nis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/oncrpc/oncrpc/internal/stagger"
	"github.com/oncrpc/oncrpc/nis/yp"
	"github.com/oncrpc/oncrpc/rpc"
	"github.com/oncrpc/oncrpc/xdr"
)

// headStart is how long a server has to answer before the next is asked too.
const headStart = 250 * time.Millisecond

// An attempt makes a request of one server, which has until the end of patience
// to answer.
type attempt func(patience context.Context, b *binding) error

// failOver makes the attempt until a server answers it: once for each source,
// and at least twice.
func (c *Client) failOver(ctx context.Context, try attempt) error {
	var errs failures
	for left := max(2, len(c.sources)); left > 0; left-- {
		b, err := c.acquire(ctx)
		if err != nil {
			return append(errs, err)
		}
		wait := c.options.Timeout
		if deadline, ok := ctx.Deadline(); ok && left > 1 && len(c.sources) > 1 {
			wait = min(wait, time.Until(deadline)/2) // leave time for another server
		}
		patience, cancel := context.WithTimeout(ctx, wait)
		err = try(patience, b)
		cancel()
		b.users.Done()
		if !blamesServer(err) || ctx.Err() != nil {
			return err
		}
		errs = append(errs, serverError(b.address, err, wait))
		c.retire(b)
	}
	return errs
}

// blamesServer reports whether another server might do better.
func blamesServer(err error) bool {
	if status, ok := errors.AsType[Status](err); ok {
		return slices.Contains([]yp.Stat{yp.YP_NODOM, yp.YP_BADDB, yp.YP_YPERR}, yp.Stat(status))
	}
	unencodable := errors.Is(err, xdr.ErrBound) && !errors.Is(err, rpc.ErrBadReply)
	return err != nil && !unencodable
}

// serverError names the server of an attempt whose caller is still waiting.
func serverError(address string, err error, wait time.Duration) error {
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded) {
		err = silence(wait)
	}
	return fmt.Errorf("%s: %w", address, err)
}

func silence(wait time.Duration) error {
	return fmt.Errorf("no answer in %v: %w", wait.Round(time.Millisecond), os.ErrDeadlineExceeded)
}

// acquire returns the current binding, or makes one. The caller is added to its
// users.
func (c *Client) acquire(ctx context.Context) (*binding, error) {
	if c.life.Err() != nil {
		return nil, rpc.ErrClosed
	}
	if b, _ := c.current(); b != nil {
		return b, nil
	}
	before := c.noServer.Load()
	select {
	case c.rebinding <- struct{}{}:
		defer func() { <-c.rebinding }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	b, preferred := c.current()
	if b != nil {
		return b, nil
	}
	// Callers share the failure of a search that they waited for. If each made its
	// own in turn, the last would wait for all those timeouts.
	if failed := c.noServer.Load(); failed != before {
		return nil, *failed
	}
	b, err := c.race(ctx, preferred)
	if err != nil {
		if deadline, ok := ctx.Deadline(); ctx.Err() == nil && (!ok || time.Now().Before(deadline)) {
			c.noServer.Store(&err)
		}
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.bound, c.address = b, b.address
	b.users.Add(1)
	return b, nil
}

// current acquires the binding if there is one.
func (c *Client) current() (b *binding, preferred int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.bound != nil {
		c.bound.users.Add(1)
	}
	return c.bound, c.preferred
}

// retire gives b no further calls, and closes it once those it has are over.
func (c *Client) retire(b *binding) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.bound == b {
		c.bound, c.preferred = nil, b.source+1
		go func() {
			b.users.Wait()
			b.close()
		}()
	}
}

// race binds to the first source that answers. They start in turn from the
// preferred one, each when the one before has failed or used up its head start.
func (c *Client) race(ctx context.Context, preferred int) (*binding, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.life, cancel)()
	lead := headStart
	if deadline, ok := ctx.Deadline(); ok {
		lead = min(lead, time.Until(deadline)/time.Duration(len(c.sources)+1))
	}
	winner, failed := stagger.First(ctx, len(c.sources), lead, func(ctx context.Context, i int) (*binding, error) {
		return c.bind(ctx, (preferred+i)%len(c.sources))
	}, func(late *binding) { late.close() })
	errs := failures(slices.DeleteFunc(failed, func(err error) bool { return err == errNoAddress }))
	switch {
	case c.life.Err() != nil:
		return nil, rpc.ErrClosed
	case winner != nil:
		return winner, nil
	case ctx.Err() != nil && !errors.Is(errs, ctx.Err()):
		errs = append(errs, ctx.Err())
	}
	return nil, fmt.Errorf("no server for domain %q: %w", c.domain, errs)
}

// errNoAddress is the outcome of a source that has nothing to say.
var errNoAddress = errors.New("no address")

// bind connects to the server that a source names.
func (c *Client) bind(ctx context.Context, source int) (*binding, error) {
	patience, cancel := context.WithTimeout(ctx, c.options.Timeout)
	defer cancel()
	addresses, err := c.sources[source](patience, c.domain)
	if len(addresses) == 0 {
		return nil, cmp.Or(err, errNoAddress)
	}
	for _, address := range addresses {
		b := newBinding(c.life, address, source, &c.options)
		if err = b.verify(patience, c.domain); err == nil {
			return b, nil
		}
		b.close()
	}
	if ctx.Err() != nil {
		return nil, fmt.Errorf("%s: %w", addresses[0], ctx.Err())
	}
	return nil, serverError(addresses[0], err, c.options.Timeout)
}

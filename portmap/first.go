package portmap

import (
	"context"
	"errors"
	"io"
	"net/netip"
	"time"
)

const (
	// headStart is how long one address is tried alone, as in net.Dialer.
	headStart = 300 * time.Millisecond
	// patience is how long silent addresses may hold up the news that a program
	// is not registered.
	patience = 3 * time.Second
)

// firstOf returns the first success of f. It tries the addresses in order, and
// goes on to the next when one fails or is slow. A success that comes too late is
// closed, if it can be.
func firstOf[T any](ctx context.Context, addrs []netip.AddrPort, f func(context.Context, netip.AddrPort) (T, error)) (none T, err error) {
	if len(addrs) == 1 {
		return f(ctx, addrs[0])
	}
	type outcome struct {
		value T
		err   error
	}
	outcomes, running := make(chan outcome), 0
	ctx, cancel := context.WithCancel(ctx)
	defer func() {
		cancel()
		for range running {
			late := <-outcomes
			if c, ok := any(late.value).(io.Closer); ok && late.err == nil {
				c.Close()
			}
		}
	}()
	var giveUp <-chan time.Time
	for len(addrs) > 0 || running > 0 {
		var next <-chan time.Time
		if len(addrs) > 0 {
			go func(addr netip.AddrPort) {
				value, err := f(ctx, addr)
				outcomes <- outcome{value, err}
			}(addrs[0])
			addrs, running, next = addrs[1:], running+1, time.After(headStart)
		}
		select {
		case <-next:
		case <-giveUp:
			return none, err
		case o := <-outcomes:
			running--
			switch {
			case o.err == nil:
				return o.value, nil
			case errors.Is(o.err, ErrNotRegistered): // says more than an address without a portmapper
				err, giveUp = o.err, time.After(patience)
			case err == nil:
				err = o.err
			}
		}
	}
	return none, err
}

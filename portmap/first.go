package portmap

import (
	"context"
	"errors"
	"io"
	"net/netip"
	"slices"
	"time"

	"github.com/oncrpc/oncrpc/internal/stagger"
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
func firstOf[T any](ctx context.Context, addrs []netip.AddrPort, f func(context.Context, netip.AddrPort) (T, error)) (T, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	value, errs := stagger.First(ctx, len(addrs), headStart, func(ctx context.Context, i int) (T, error) {
		value, err := f(ctx, addrs[i])
		if notRegistered(err) {
			time.AfterFunc(patience, cancel)
		}
		return value, err
	}, func(late T) {
		if c, ok := any(late).(io.Closer); ok {
			c.Close()
		}
	})
	if errs == nil {
		return value, nil
	}
	// That a program is not registered says more than an address without a portmapper.
	return value, errs[max(0, slices.IndexFunc(errs, notRegistered))]
}

func notRegistered(err error) bool { return errors.Is(err, ErrNotRegistered) }

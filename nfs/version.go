package nfs

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// mountPatience is how long the search for MOUNT goes on alone. A firewall that
// lets only NFSv4 through would make it last for minutes.
const mountPatience = time.Second

// mounted is a protocol with the export that it has found.
type mounted struct {
	proto  protocol
	export string
	root   handle
}

// withVersion runs with3 or with4, which take over what they are given.
//
// Unless the URL settles the version, NFSv3 comes first: it keeps no state on the
// server, and names owners by number. With Kerberos or TLS it comes last, as its
// MOUNT service often has neither. If both fail, the error is that of the first
// which the server speaks.
func withVersion[T any](ctx context.Context, d *Dialer, u *location,
	with3 func(mountd *service) (T, error), with4 func(*v4) (T, error),
) (T, error) {
	secured, err := d.secured(u)
	if err != nil {
		return *new(T), err
	}
	either := u.version == 0 && u.mountPort == 0
	first := func() (result T, spoken bool, err error) {
		mountd, err := d.findMountd(ctx, u, either)
		if err == nil {
			result, err = with3(mountd)
		}
		return result, mountd != nil, err
	}
	second := func() (result T, spoken bool, err error) {
		v, err := d.dialV4(ctx, u)
		if err == nil {
			result, err = with4(v)
		}
		return result, v != nil, err
	}
	if u.version == 4 || either && secured {
		first, second = second, first
	}
	result, spoken, err := first()
	if err == nil || !either || ctx.Err() != nil {
		return result, err
	}
	if secured {
		if final := d.rulesOutV3(u, spoken, err); final != nil {
			return result, final
		}
	}
	result, spoken2, err2 := second()
	switch {
	case err2 == nil:
		return result, nil
	case spoken:
		return result, err
	case spoken2 || errors.Is(err, err2):
		return result, err2
	}
	return result, fmt.Errorf("%w; %w", err, err2)
}

// findMountd is dialMountd. If NFSv4.1 would do, it gives up a long search once the
// server is known to speak that.
func (d *Dialer) findMountd(ctx context.Context, u *location, either bool) (*service, error) {
	if !either {
		return d.dialMountd(ctx, u)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer time.AfterFunc(mountPatience, func() {
		if v, err := d.dialV4(ctx, u); err == nil {
			cancel()
			_ = v.close() // it was only a test
		}
	}).Stop()
	return d.dialMountd(ctx, u)
}

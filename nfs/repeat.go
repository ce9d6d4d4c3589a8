package nfs

import (
	"context"
	"fmt"
	"io/fs"
	"syscall"
	"time"
)

// The waits before a call that found the server busy is made again.
const (
	firstBusyWait = 10 * time.Millisecond
	maxBusyWait   = 5 * time.Second
	maxBusyTime   = 10 * time.Minute
)

// A backoff is the time that one call has waited for a busy server.
type backoff time.Duration

// pause waits before another try, or returns the error to give up with.
func (b *backoff) pause(ctx context.Context, busy error) error {
	waited := time.Duration(*b)
	if waited >= maxBusyTime {
		return busy
	}
	wait := min(firstBusyWait+waited, maxBusyWait)
	*b += backoff(wait)
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return fmt.Errorf("%w: %w", busy, ctx.Err())
	}
}

// once is a protocol whose changes to names succeed when they find their own work
// done. That happens if a reply is lost and the server does not remember it.
//
// Its methods expect that the caller has just seen the old name present and the new
// one absent.
type once struct{ protocol }

// judge runs a change that fails with symptom when it runs twice. If it may have,
// done tells whether it has had its effect.
func (o once) judge(change func() error, symptom syscall.Errno, done func() bool) error {
	resends := o.resends()
	err := change()
	if err == symptom && o.resends() != resends && done() {
		return nil
	}
	return err
}

// holds returns a check that a name exists and passes a test.
func (o once) holds(ctx context.Context, dir handle, name string, test func(*node) bool) func() bool {
	return func() bool {
		nodes, err := o.lookup(ctx, dir, []string{name})
		return err == nil && test(&nodes[0])
	}
}

func (o once) mkdir(ctx context.Context, dir handle, name string, mode fs.FileMode) error {
	return o.judge(func() error { return o.protocol.mkdir(ctx, dir, name, mode) }, syscall.EEXIST, o.holds(ctx, dir, name, (*node).isDir))
}

func (o once) symlink(ctx context.Context, dir handle, name, target string) error {
	return o.judge(func() error { return o.protocol.symlink(ctx, dir, name, target) }, syscall.EEXIST, o.holds(ctx, dir, name, func(n *node) bool {
		found, err := o.readlink(ctx, n.handle)
		return err == nil && found == target
	}))
}

func (o once) link(ctx context.Context, file *node, dir handle, name string) error {
	return o.judge(func() error { return o.protocol.link(ctx, file, dir, name) }, syscall.EEXIST, o.holds(ctx, dir, name, file.same))
}

func (o once) rename(ctx context.Context, from, to *place) error {
	return o.judge(func() error { return o.protocol.rename(ctx, from, to) }, syscall.ENOENT, o.holds(ctx, to.dir, to.name, from.file.same))
}

func (o once) remove(ctx context.Context, dir handle, name string, isDir bool) error {
	return o.judge(func() error { return o.protocol.remove(ctx, dir, name, isDir) }, syscall.ENOENT, func() bool { return true })
}

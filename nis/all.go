package nis

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"iter"
	"time"

	"github.com/oncrpc/oncrpc/nis/yp"
	"github.com/oncrpc/oncrpc/rpc"
	"github.com/oncrpc/oncrpc/xdr"
)

// All yields the entries of a map as they arrive, in the server's own order. The
// map may have any size. Each loop makes one request on a TCP connection of its
// own, which is closed when the loop ends, and may call the client meanwhile.
//
// An error is the last thing yielded. The client fails over until the first entry
// has arrived. A later failure ends the loop, since servers differ in their order.
func (c *Client) All(ctx context.Context, mapName string) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		if err := c.stream(ctx, mapName, func(r *yp.EntryReply) bool { return yield(c.entry(r, ""), nil) }); err != nil {
			yield(Entry{}, err)
		}
	}
}

// Each is like [Client.All] without an allocation for each entry: key and value are
// valid only until f returns. It stops at f's first error, and returns that.
func (c *Client) Each(ctx context.Context, mapName string, f func(key, value []byte) error) (err error) {
	streamErr := c.stream(ctx, mapName, func(r *yp.EntryReply) bool {
		err = f(c.trim(r.Key), c.trim(r.Value))
		return err == nil
	})
	return cmp.Or(streamErr, err)
}

func (c *Client) stream(ctx context.Context, mapName string, yield func(*yp.EntryReply) bool) error {
	args := c.mapRequest(mapName)
	var s *entryStream
	err := c.failOver(ctx, func(patience context.Context, b *binding) error {
		err := b.request(patience, false, func(client *rpc.Client) (err error) {
			s, err = openEntries(ctx, patience, client, args, c.options.Timeout)
			return err
		})
		if err == nil {
			b.users.Add(1)
			s.done = b.users.Done
		}
		return err
	})
	if err == nil {
		defer s.close()
		for err == nil && s.item.More && yield(&s.item.Entry) {
			err = s.next()
		}
	}
	if err != nil {
		return mapError("read", args, err)
	}
	return nil
}

// An entryStream decodes the reply to ALL.
type entryStream struct {
	item    yp.AllItem // More is false at the end
	decoder *xdr.Decoder

	body     io.Reader
	timeout  time.Duration
	watchdog *time.Timer // runs only while the server is awaited
	cancel   context.CancelCauseFunc
	done     func()
}

// openEntries makes the call and reads the first item, before patience ends.
func openEntries(ctx, patience context.Context, client *rpc.Client, args *yp.MapRequest, timeout time.Duration) (*entryStream, error) {
	s := &entryStream{timeout: timeout}
	ctx, s.cancel = context.WithCancelCause(ctx)
	inTime := context.AfterFunc(patience, func() { s.cancel(patience.Err()) })
	body, err := yp.YpversAll.Stream(ctx, client, args)
	if err == nil {
		s.body, s.decoder = body, newItemDecoder(s)
		s.watchdog = time.AfterFunc(timeout, func() { s.cancel(silence(timeout)) })
		err = s.next()
	}
	if !inTime() {
		err = patience.Err()
	}
	if err != nil {
		s.cancel(nil)
		return nil, err
	}
	return s, nil
}

func newItemDecoder(r io.Reader) *xdr.Decoder { return xdr.NewDecoder(bufio.NewReaderSize(r, 64<<10)) }

// Read reads the reply, and ends it if the server stays silent.
func (s *entryStream) Read(p []byte) (int, error) {
	s.watchdog.Reset(s.timeout)
	defer s.watchdog.Stop()
	return s.body.Read(p)
}

// next reads an item. Servers end a map with FALSE or with YP_NOMORE.
func (s *entryStream) next() error {
	switch err := s.decoder.Decode(&s.item); {
	case err == io.EOF:
		return io.ErrUnexpectedEOF
	case err != nil || !s.item.More:
		return err
	case s.item.Entry.Stat == yp.YP_NOMORE:
		s.item.More = false
		return nil
	}
	return failure(s.item.Entry.Stat)
}

func (s *entryStream) close() {
	s.cancel(nil) // closes the connection
	s.done()
}

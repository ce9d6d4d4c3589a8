package nis

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/oncrpc/oncrpc/nis/yp"
	"github.com/oncrpc/oncrpc/rpc"
)

// An Entry is a key and its value.
type Entry struct {
	Key, Value string
	// Terminated means that the server stores Key with a final NUL, which was
	// trimmed. [Client.Next] puts it back.
	Terminated bool
	// Server is where [Client.First] or [Client.Next] got the entry. Next goes on
	// from it only on that server, unless this is empty.
	Server string
}

// Match returns the value of a key, or an error that wraps [ErrNoKey]. It also
// reads a map's metadata, whose keys start with "YP_" and are never listed.
func (c *Client) Match(ctx context.Context, mapName, key string) (string, error) {
	args := &yp.KeyRequest{Domain: c.domain, Map: c.fullName(mapName), Key: []byte(key)}
	stat := func(r *yp.ValueReply) yp.Stat { return r.Stat }
	reply, _, err := call(ctx, c, yp.YpversMatch, args, stat)
	if err == ErrNoKey && !c.options.KeepNUL {
		args.Key = append(args.Key, 0)
		reply, _, err = call(ctx, c, yp.YpversMatch, args, stat)
	}
	if err != nil {
		return "", fmt.Errorf("nis: match %.100q in %q: %w", key, args.Map, err)
	}
	return string(c.trim(reply.Value)), nil
}

// First returns the first entry of a map in the server's own order, or
// [ErrNoMore] if the map is empty. To read a whole map, [Client.All] is far faster.
func (c *Client) First(ctx context.Context, mapName string) (Entry, error) {
	args := c.mapRequest(mapName)
	reply, server, err := call(ctx, c, yp.YpversFirst, args, entryStat)
	if err == ErrNoKey || err == ErrNoMore {
		return Entry{}, ErrNoMore
	} else if err != nil {
		return Entry{}, mapError("first entry of", args, err)
	}
	return c.entry(reply, server), nil
}

// Next returns the entry that follows prev, or [ErrNoMore] after the last one.
// It fails with [ErrServerChanged] if the client has moved to another server.
// NIS cannot tell that a map was rebuilt during a walk, which may then skip or
// repeat entries: compare [Client.Order] before and after, or use [Client.All].
func (c *Client) Next(ctx context.Context, mapName string, prev Entry) (Entry, error) {
	args := &yp.KeyRequest{Domain: c.domain, Map: c.fullName(mapName), Key: []byte(prev.Key)}
	if prev.Terminated {
		args.Key = append(args.Key, 0)
	}
	reply, server, err := call(ctx, c, yp.YpversNext, args, entryStat)
	if prev.Server != "" && server != "" && server != prev.Server {
		err = ErrServerChanged
	}
	if err == ErrNoMore {
		return Entry{}, err
	} else if err != nil {
		return Entry{}, fmt.Errorf("nis: entry after %.100q in %q: %w", prev.Key, args.Map, err)
	}
	return c.entry(reply, server), nil
}

// Order returns a map's order number, which grows when the map changes. By
// custom it is the Unix time at which the map was built.
func (c *Client) Order(ctx context.Context, mapName string) (uint32, error) {
	args := c.mapRequest(mapName)
	reply, _, err := call(ctx, c, yp.YpversOrder, args, func(r *yp.OrderReply) yp.Stat { return r.Stat })
	if err != nil {
		return 0, mapError("order number of", args, err)
	}
	return reply.Order, nil
}

// Master returns the name of the server on which a map is maintained.
func (c *Client) Master(ctx context.Context, mapName string) (string, error) {
	args := c.mapRequest(mapName)
	reply, _, err := call(ctx, c, yp.YpversMaster, args, func(r *yp.MasterReply) yp.Stat { return r.Stat })
	if err != nil {
		return "", mapError("master of", args, err)
	}
	return reply.Master, nil
}

// Maps returns the names of the domain's maps, sorted.
func (c *Client) Maps(ctx context.Context) ([]string, error) {
	domain := yp.DomainName(c.domain)
	reply, _, err := call(ctx, c, yp.YpversMaplist, &domain, func(r *yp.MapListReply) yp.Stat { return r.Stat })
	if err != nil {
		return nil, fmt.Errorf("nis: maps of %q: %w", c.domain, err)
	}
	names := make([]string, len(reply.Maps))
	for i, m := range reply.Maps {
		names[i] = m.Map
	}
	slices.Sort(names)
	return names, nil
}

// call makes a call with failover, and names the server that answered, if any. A
// server's final answer is a bare [Status].
func call[A, R any](ctx context.Context, c *Client, proc *rpc.Proc[A, R], args *A, stat func(*R) yp.Stat) (reply *R, server string, err error) {
	reply = new(R)
	err = c.failOver(ctx, func(patience context.Context, b *binding) error {
		return b.request(patience, c.options.UDP, func(client *rpc.Client) error {
			if err := proc.CallInto(patience, client, args, reply); err != nil {
				return err
			}
			server = b.address
			return failure(stat(reply))
		})
	})
	return reply, server, err
}

func entryStat(r *yp.EntryReply) yp.Stat { return r.Stat }

func (c *Client) mapRequest(mapName string) *yp.MapRequest {
	return &yp.MapRequest{Domain: c.domain, Map: c.fullName(mapName)}
}

func mapError(what string, args *yp.MapRequest, err error) error {
	return fmt.Errorf("nis: %s %q: %w", what, args.Map, err)
}

func (c *Client) entry(r *yp.EntryReply, server string) Entry {
	key, value := c.trim(r.Key), c.trim(r.Value)
	var b strings.Builder // one allocation for both
	b.Grow(len(key) + len(value))
	b.Write(key)
	b.Write(value)
	both := b.String()
	return Entry{Key: both[:len(key)], Value: both[len(key):], Terminated: len(key) < len(r.Key), Server: server}
}

func (c *Client) trim(b []byte) []byte {
	if last := len(b) - 1; last >= 0 && b[last] == 0 && !c.options.KeepNUL {
		return b[:last]
	}
	return b
}

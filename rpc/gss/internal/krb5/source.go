package krb5

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"
)

// A Source gets one client's tickets for one server, from a keytab if that is
// set, and else from a ticket cache. It reads its files anew each time, never
// writes to them, and is safe for concurrent use.
type Source struct {
	Config, Cache, Keytab string
	Server                Name
	// Client may be zero. It is filled in by the first ticket, so that the
	// identity cannot change with the files.
	Client Name

	mu   sync.Mutex
	last *Ticket
}

// Ticket returns a ticket that has not expired. If the server has refused one, it
// tries for a new one, since the server's key may have changed.
func (s *Source) Ticket(ctx context.Context, refused *Ticket) (*Ticket, error) {
	conf, err := loadConfig(s.Config)
	if err != nil {
		return nil, err
	}
	server := s.Server
	if server.realm == "" && len(server.parts) == 2 {
		server.realm = conf.realmOf(server.parts[1])
	}
	s.mu.Lock()
	client, last := s.Client, s.last
	s.mu.Unlock()
	if last == refused {
		last = nil
	}
	var t *Ticket
	if s.Keytab != "" {
		t, err = s.fromKeytab(ctx, conf, client, server, last)
	} else {
		t, err = s.fromCache(ctx, conf, client, server, last, refused == nil)
	}
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.Client, s.last = t.client, t
	return t, nil
}

// RenewalMargin is how long before its end a ticket is worth replacing.
const RenewalMargin = time.Minute

func (t *Ticket) lasts(d time.Duration) bool { return t != nil && time.Until(t.Expires()) > d }

func (s *Source) fromKeytab(ctx context.Context, conf *config, client, server Name, last *Ticket) (*Ticket, error) {
	if last.lasts(RenewalMargin) {
		return last, nil
	}
	keys, err := loadKeys(conf, s.Keytab, client)
	if err != nil {
		return nil, err
	}
	home := Name{client.parts, conf.word("default_realm")}
	client = keys[max(slices.IndexFunc(keys, func(k longKey) bool { return home.equal(k.owner) }), 0)].owner
	tgt, err := conf.login(ctx, slices.DeleteFunc(keys, func(k longKey) bool { return !client.equal(k.owner) }))
	if err != nil {
		return nil, fmt.Errorf("logging in as %v: %w", client, err)
	}
	return conf.ticketFor(ctx, tgt, server)
}

func (s *Source) fromCache(ctx context.Context, conf *config, client, server Name, last *Ticket, trustCache bool) (*Ticket, error) {
	c, err := loadCache(conf, s.Cache)
	if err != nil {
		return nil, err
	}
	if !client.isZero() && !client.covers(c.owner) {
		return nil, fmt.Errorf("%w: the ticket cache %s is for %v, not %v", ErrNoTicket, c.path, c.owner, client)
	}
	if !last.lasts(RenewalMargin) {
		if t := c.find(server); trustCache && t.lasts(0) && checkKey(t.key) == nil && (last == nil || t.end.After(last.end)) {
			last = t
		}
	}
	tgt := c.find(grantor(c.owner.realm, c.owner.realm))
	switch {
	case last.lasts(RenewalMargin), last.lasts(0) && (tgt == nil || !tgt.end.After(last.end)):
		return last, nil
	case tgt.lasts(0):
		return conf.ticketFor(ctx, tgt, server)
	case tgt != nil:
		return nil, fmt.Errorf("%w: that of %v in %s expired at %s; run kinit", ErrNoTicket, c.owner, c.path, tgt.Expires().Format(time.DateTime))
	case c.cut:
		return nil, fmt.Errorf("%w: the ticket cache %s is cut short; run kinit", ErrNoTicket, c.path)
	}
	return nil, fmt.Errorf("%w: the ticket cache %s has none that leads to %v; run kinit", ErrNoTicket, c.path, server)
}

package nfs

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"hash/maphash"
	"io"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/oncrpc/oncrpc/nfs/nfs4"
)

// maxRestarts is how often in a row a listing starts over without getting further.
const maxRestarts = 3

// A listing reads a directory, one page ahead of its user.
type listing struct {
	s      *session
	ctx    context.Context
	cancel context.CancelFunc
	dir    handle

	mu       sync.Mutex
	ready    []entry
	err      error            // what follows ready, such as io.EOF
	ahead    chan fetchedPage // the next page, if it has been asked for
	cookies  map[uint64]bool  // where the pages of this pass began
	restarts int

	// A listing that must start over skips the names that it has had.
	had  []nameHash
	skip map[nameHash]bool
}

type fetchedPage struct {
	page
	err error
}

type nameHash [2]uint64

var hashSeeds = [...]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

func hashName(name string) nameHash {
	return nameHash{maphash.String(hashSeeds[0], name), maphash.String(hashSeeds[1], name)}
}

func (s *session) list(ctx context.Context, dir handle) *listing {
	l := &listing{s: s, dir: dir}
	l.ctx, l.cancel = context.WithCancel(ctx)
	s.listings.add(l)
	return l
}

// close is needed unless take has returned an error.
func (l *listing) close() {
	l.cancel()
	l.s.listings.drop(l)
}

// take returns from 1 to n entries, or an error.
func (l *listing) take(n int) ([]entry, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for len(l.ready) == 0 {
		if l.err != nil {
			return nil, l.err
		}
		l.advance()
	}
	n = min(n, len(l.ready))
	taken := l.ready[:n:n]
	l.ready = l.ready[n:]
	return taken, nil
}

// advance adds one page to l.ready, or sets l.err.
func (l *listing) advance() {
	var p fetchedPage
	if l.ahead != nil {
		p, l.ahead = <-l.ahead, nil
	} else {
		l.cookies = map[uint64]bool{0: true}
		p = l.fetch(cursor{})
	}
	switch {
	case p.err == errBadCookie && l.restarts < maxRestarts:
		l.restart()
		return
	case p.err == errBadCookie:
		l.err = fmt.Errorf("the directory keeps changing while it is read: %w", p.err)
	case p.err != nil:
		l.err = p.err
	case p.eof:
		l.err = io.EOF
	case l.cookies[p.next.cookie]:
		l.err, p.entries = badReply("the listing makes no progress at cookie %d", p.next.cookie), nil
	default:
		l.cookies[p.next.cookie] = true
		ahead, at := make(chan fetchedPage, 1), p.next
		l.ahead = ahead
		go func() { ahead <- l.fetch(at) }()
	}
	if fresh := l.withoutRepeats(p.entries); len(l.ready) == 0 {
		l.ready = fresh
	} else {
		l.ready = append(l.ready, fresh...)
	}
	if l.err != nil {
		l.close()
	}
}

func (l *listing) restart() {
	l.restarts++
	if l.skip == nil {
		l.skip = make(map[nameHash]bool, len(l.had))
	}
	for _, h := range l.had {
		l.skip[h] = true
	}
	l.had = nil
}

func (l *listing) withoutRepeats(entries []entry) []entry {
	if l.skip != nil {
		entries = slices.DeleteFunc(entries, func(e entry) bool { return l.skip[hashName(e.name)] })
	}
	if len(entries) > 0 && l.err == nil {
		l.restarts = 0
		for i := range entries {
			l.had = append(l.had, hashName(entries[i].name))
		}
	}
	return entries
}

// fetch returns a page of checked names, and looks up what the server left out.
func (l *listing) fetch(at cursor) fetchedPage {
	asOf := l.s.files.closes.Load()
	p, err := l.s.proto.readdir(l.ctx, l.dir, at)
	if err != nil {
		return fetchedPage{err: err}
	}
	p.entries = slices.DeleteFunc(p.entries, func(e entry) bool { return isDots(e.name) })
	var unknown []*entry
	for i := range p.entries {
		e := &p.entries[i]
		if e.name == "" || strings.IndexByte(e.name, '/') >= 0 || strings.IndexByte(e.name, 0) >= 0 {
			return fetchedPage{err: badReply("the server lists the impossible name %.100q", e.name)}
		}
		if e.asOf = asOf; e.handle == nil || l.s.files.outdates(&e.node) {
			unknown = append(unknown, e)
		}
	}
	if len(unknown) == 0 {
		return fetchedPage{page: p}
	}
	parallel(len(unknown), maxParallel, func(i int) bool {
		e := unknown[i]
		var nodes []node
		if nodes, e.err = l.s.lookup(l.ctx, l.dir, []string{e.name}); e.err == nil {
			e.node = nodes[0]
			e.err = l.s.refresh(l.ctx, &e.node)
		}
		return e.err == nil || refused(e.err) || nameOnly(e.err)
	})
	for _, e := range unknown {
		if !nameOnly(e.err) {
			err = cmp.Or(err, unlessGone(e.err))
		}
	}
	if err != nil {
		return fetchedPage{err: err}
	}
	p.entries = slices.DeleteFunc(p.entries, func(e entry) bool { return e.err == syscall.ENOENT })
	return fetchedPage{page: p}
}

// nameOnly reports whether an entry is listed without its attributes. So it is in a
// directory that may be read but not searched, and for another export, which may
// want other security or lie on another server.
func nameOnly(err error) bool {
	if e, ok := err.(*noted); ok { //nolint:errorlint // only the outermost
		err = e.err
	}
	return err == syscall.EACCES || err == Status(nfs4.NFS4ERR_MOVED)
}

// listings are the ones that still hold a cookie.
type listings struct {
	mu  sync.Mutex
	all []*listing
}

func (ls *listings) add(l *listing) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	ls.all = append(ls.all, l)
}

func (ls *listings) drop(l *listing) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	ls.all = slices.DeleteFunc(ls.all, func(other *listing) bool { return other == l })
}

// finish reads the listings of dir to their end. It comes before a removal, which
// on some servers shifts the cookies, so that entries would be missed.
func (ls *listings) finish(dir handle) {
	var open []*listing
	ls.mu.Lock()
	for _, l := range ls.all {
		if bytes.Equal(l.dir, dir) {
			open = append(open, l)
		}
	}
	ls.mu.Unlock()
	for _, l := range open {
		l.mu.Lock()
		for l.err == nil {
			l.advance()
		}
		l.mu.Unlock()
	}
}

package nfs

import (
	"cmp"
	"context"
	"io/fs"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
)

// A session is what all the views of one mounted export share.
type session struct {
	proto               protocol
	readSize, writeSize int
	umask               fs.FileMode

	closed   atomic.Bool
	unread   budget // read ahead
	unstable budget // written, and kept
	files    openFiles
	listings listings
}

// A budget counts the bytes that all files hold. Once it is spent, each file makes
// do with one call at a time, so that none has to wait for another.
type budget struct{ atomic.Int64 }

func (b *budget) spent() bool { return b.Load() >= 40<<20 }

func newSession(p protocol) *session {
	s := &session{proto: once{p}, umask: processUmask()}
	s.readSize, s.writeSize = p.transferSizes()
	return s
}

// lookup is [protocol.lookup], for nodes that refresh may be given.
func (s *session) lookup(ctx context.Context, dir handle, names []string) ([]node, error) {
	asOf := s.files.closes.Load()
	nodes, err := s.proto.lookup(ctx, dir, names)
	for i := range nodes {
		nodes[i].asOf = asOf
	}
	return nodes, err
}

// refresh makes file's attributes show what this client has written to it.
func (s *session) refresh(ctx context.Context, file *node) error {
	if !s.files.outdates(file) {
		return nil
	}
	err := s.files.settle(ctx, file.id())
	if err == nil {
		file.Attr, err = s.proto.getattr(ctx, file.handle)
	}
	return err
}

// apply changes a file's attributes, after the writes that came before. It goes
// through the file's stream, unless that is nil.
func (s *session) apply(ctx context.Context, file *node, through stream, c change) error {
	if c.size != nil && *c.size < 0 {
		return syscall.EINVAL
	}
	if err := s.files.settle(ctx, file.id()); err != nil {
		return err
	}
	defer s.files.changed(file.id())
	if through != nil {
		return through.setattr(ctx, c)
	}
	return s.proto.setattr(ctx, file.handle, c)
}

// openFiles keeps buffering invisible within a session: whatever looks at a file
// first sends what has been written to it, through whichever File.
type openFiles struct {
	mu      sync.Mutex
	byID    map[fileID]*inode
	writers atomic.Int32

	// A writer may close between the server's reply and a look at its attributes.
	closes    atomic.Uint64     // counts the writers that have closed
	closedAt  map[fileID]uint64 // the count at the latest of each file
	forgotten uint64            // the count up to which closedAt has been cleared
}

const maxRemembered = 4096

// An inode is what the Files of one file share.
type inode struct {
	refs      int                       // guarded by openFiles.mu
	writers   atomic.Pointer[[]*writer] // replaced under openFiles.mu
	changes   atomic.Uint64             // counts writes and changes of attributes
	appending sync.Mutex
}

// open registers a File and its writer, which may be nil.
func (o *openFiles) open(id fileID, w *writer) *inode {
	o.mu.Lock()
	defer o.mu.Unlock()
	n := o.byID[id]
	if n == nil {
		if o.byID == nil {
			o.byID = make(map[fileID]*inode)
		}
		n = new(inode)
		o.byID[id] = n
	}
	if n.refs++; w != nil {
		n.writers.Store(new(append(slices.Clone(n.allWriters()), w)))
		o.writers.Add(1)
	}
	return n
}

func (o *openFiles) close(id fileID, w *writer) {
	o.mu.Lock()
	defer o.mu.Unlock()
	n := o.byID[id]
	if w != nil {
		n.writers.Store(new(slices.DeleteFunc(slices.Clone(n.allWriters()), func(other *writer) bool { return other == w })))
		if o.closedAt == nil || len(o.closedAt) >= maxRemembered {
			o.closedAt, o.forgotten = make(map[fileID]uint64), o.closes.Load()
		}
		o.closedAt[id] = o.closes.Add(1)
		o.writers.Add(-1)
	}
	if n.refs--; n.refs == 0 {
		delete(o.byID, id)
	}
}

func (o *openFiles) find(id fileID) *inode {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.byID[id]
}

// outdates reports whether file's attributes may lack some of what has been written.
func (o *openFiles) outdates(file *node) bool {
	if o.writers.Load() == 0 && o.closes.Load() == file.asOf {
		return false
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.byID[file.id()].allWriters()) > 0 || max(o.closedAt[file.id()], o.forgotten) > file.asOf
}

// settle is [inode.settle] for a file that may not be open.
func (o *openFiles) settle(ctx context.Context, id fileID) error {
	if o.writers.Load() == 0 {
		return nil
	}
	return o.find(id).settle(ctx)
}

func (o *openFiles) changed(id fileID) {
	if n := o.find(id); n != nil {
		n.changes.Add(1)
	}
}

func (o *openFiles) syncAll(ctx context.Context) (err error) {
	var all []*writer
	o.mu.Lock()
	for _, n := range o.byID {
		all = append(all, n.allWriters()...)
	}
	o.mu.Unlock()
	for _, w := range all {
		err = cmp.Or(err, pathError("sync", w.name, w.sync(ctx)))
	}
	return err
}

func (n *inode) allWriters() []*writer {
	if n != nil {
		if writers := n.writers.Load(); writers != nil {
			return *writers
		}
	}
	return nil
}

// settle syncs the file's writers, and fails only if ctx ends. Each writer keeps
// its own failure for its own File.
func (n *inode) settle(ctx context.Context) error {
	for _, w := range n.allWriters() {
		if w.sync(ctx) != nil && ctx.Err() != nil {
			return ctx.Err()
		}
	}
	return nil
}

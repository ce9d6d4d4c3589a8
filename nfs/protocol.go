package nfs

import (
	"context"
	"io/fs"
	"sync"
	"sync/atomic"
	"time"
)

// A protocol is one version of NFS, connected to one export. It knows handles and
// single names; paths, open files and pipelining are built on it.
//
// Its methods are called concurrently. They ride out a busy server and a lost
// connection, and return a refusal as a bare syscall.Errno or Status.
type protocol interface {
	// root asks the server for the export's handle again.
	root(ctx context.Context) (handle, error)
	// transferSizes returns the most that read and write should be given.
	transferSizes() (read, write int)
	space(ctx context.Context, h handle) (Space, error)
	close() error

	// lookup follows names from dir as far as suits it, and never past a file that
	// is no directory. An error is about the name after the last node. Without
	// one, there is at least one node.
	lookup(ctx context.Context, dir handle, names []string) ([]node, error)
	getattr(ctx context.Context, h handle) (Attr, error)
	setattr(ctx context.Context, h handle, c change) error
	readlink(ctx context.Context, h handle) (string, error)
	// readdir returns the page at a cursor. Its entries may lack their nodes.
	readdir(ctx context.Context, dir handle, at cursor) (page, error)

	// These six expect that the caller has just seen the old name present and the
	// new one absent, which is how they judge the answer to a repeated call.
	mkdir(ctx context.Context, dir handle, name string, mode fs.FileMode) error
	symlink(ctx context.Context, dir handle, name, target string) error
	link(ctx context.Context, file *node, dir handle, name string) error
	rename(ctx context.Context, from, to *place) error
	remove(ctx context.Context, dir handle, name string) error
	rmdir(ctx context.Context, dir handle, name string) error

	// create makes a file, and fails if the name exists. Unless it is exclusive,
	// it may also fail so after a repeated call has made the file.
	create(ctx context.Context, dir handle, name string, mode fs.FileMode, exclusive bool) (node, error)
	// open checks the right to use an existing file.
	open(ctx context.Context, file *node, read, write bool) error
	// read and write may move fewer bytes than p has.
	read(ctx context.Context, h handle, p []byte, off int64) (n int, eof bool, err error)
	write(ctx context.Context, h handle, p []byte, off int64, stable bool) (receipt, error)
	// commit makes stable the writes that were answered with the same verifier.
	commit(ctx context.Context, h handle) (verifier, error)
}

type handle []byte

// A node is a file as the server last described it.
type node struct {
	handle handle
	Attr
}

// A change lists the attributes to set. Nil and zero fields stay as they are.
type change struct {
	mode         *fs.FileMode
	uid, gid     *uint32
	size         *int64
	atime, mtime time.Time
}

// A verifier is a token that changes when the server has lost some state.
type verifier [8]byte

// A receipt is the answer to a write.
type receipt struct {
	count    int
	stable   bool
	verifier verifier
}

// A cursor is a position in a directory. The zero value is the start.
type cursor struct {
	cookie   uint64
	verifier verifier
}

// A page is a part of a directory's listing.
type page struct {
	entries []entry
	next    cursor
	eof     bool
}

// maxParallel is how many calls one operation has in flight.
const maxParallel = 16

// parallel runs f(0) to f(n-1), up to width at once and started in that order.
// It starts no more once one has returned false.
func parallel(n, width int, f func(i int) bool) {
	if n == 1 {
		f(0)
		return
	}
	var next atomic.Int64
	work := func() {
		for i := next.Add(1) - 1; i < int64(n); i = next.Add(1) - 1 {
			if !f(int(i)) {
				next.Store(int64(n))
			}
		}
	}
	var others sync.WaitGroup
	for range min(n, width) - 1 {
		others.Go(work)
	}
	work()
	others.Wait()
}

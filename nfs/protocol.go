package nfs

import (
	"context"
	"encoding/binary"
	"errors"
	"io/fs"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/oncrpc/oncrpc/nfs/nfs3"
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

	mkdir(ctx context.Context, dir handle, name string, mode fs.FileMode) error
	symlink(ctx context.Context, dir handle, name, target string) error
	link(ctx context.Context, file *node, dir handle, name string) error
	rename(ctx context.Context, from, to *place) error
	remove(ctx context.Context, dir handle, name string, isDir bool) error
	// resends changes when one of those five may have run twice.
	resends() uint32

	// create makes a file and opens it, and fails if the name exists. Unless it is
	// exclusive, it may also fail so after a repeated call has made the file.
	create(ctx context.Context, dir handle, name string, mode fs.FileMode, exclusive bool, u use) (node, stream, error)
	// open opens an existing file or directory, if the caller has the right.
	open(ctx context.Context, file *node, u use) (stream, error)
	// openPath is a short cut for lookup and open. It returns nil and no error where
	// it cannot help, as with anything but a regular file beneath plain directories.
	openPath(ctx context.Context, dir handle, names []string, u use) (*opened, error)
}

// A use is what a file is opened for.
type use struct {
	read, write bool
	brief       bool // for one operation, so that the server need not know
}

// rights returns the bits to ask ACCESS about, which agree between the versions.
// Asking is needed, since servers let a file's owner read and write it whatever its
// mode. It is saved where the mode lets everybody read.
func (u use) rights(file *node) (bits uint32) {
	if u.read && file.Mode&0o444 != 0o444 {
		bits |= nfs3.ACCESS3_READ
	}
	if u.write {
		bits |= nfs3.ACCESS3_MODIFY
	}
	return bits
}

// A stream is an open file, with whatever state the server keeps for it.
type stream interface {
	// read and write may move fewer bytes than p has.
	read(ctx context.Context, p []byte, off int64) (n int, eof bool, err error)
	write(ctx context.Context, p []byte, off int64, stable bool) (receipt, error)
	// commit makes stable the writes that were answered with the same verifier.
	commit(ctx context.Context) (verifier, error)
	setattr(ctx context.Context, c change) error
	// close frees the state, even if ctx has ended. A brief use has none.
	close(ctx context.Context)
}

// An opened file is a node with its stream.
type opened struct {
	node
	stream
}

type handle []byte

// A node is a file as the server last described it.
type node struct {
	handle handle
	Attr
	asOf uint64 // [openFiles.closes] before the server was asked
}

func (n *node) same(other *node) bool { return n.id() == other.id() }

// A change lists the attributes to set. Nil and zero fields stay as they are.
type change struct {
	mode         *fs.FileMode
	uid, gid     *uint32
	size         *int64
	atime, mtime time.Time
}

// A verifier is a token that changes when the server has lost some state.
type verifier [8]byte

// newVerifier returns a token for the server to keep. Some store it as two times,
// which they take for signed.
func newVerifier() (v [8]byte) {
	binary.BigEndian.PutUint64(v[:], rand.Uint64()&0x7f7f7f7f_7f7f7f7f)
	return v
}

// A receipt is the answer to a write.
type receipt struct {
	count    int
	stable   bool
	verifier verifier
}

func newReceipt(sent []byte, count uint32, stable bool, v verifier) (receipt, error) {
	if count > uint32(len(sent)) {
		return receipt{}, badReply("a WRITE of %d bytes wrote %d", len(sent), count)
	}
	return receipt{int(count), stable, v}, nil
}

// deliver puts data in p, unless it has been decoded there, and returns its length.
func deliver(p, data []byte) int {
	if len(data) > 0 && &data[0] != &p[0] {
		copy(p, data)
	}
	return len(data)
}

const (
	nfsPort        = 2049
	unmountTimeout = 2 * time.Second

	maxTransfer    = 1 << 20
	maxPage        = 256 << 10
	minPage        = 4 << 10
	recordOverhead = 4 << 10 // more than the headers around any payload
)

// transferCeiling returns as much of most as one record can carry.
func transferCeiling(maxRecord, most int) (int, error) {
	switch room := maxRecord - recordOverhead; {
	case maxRecord <= 0:
		return most, nil
	case room < minPage:
		return 0, errors.New("NFS needs a MaxRecord of at least 8 KiB")
	default:
		return min(room, most), nil
	}
}

func pageSize(readSize int) int { return min(max(readSize, minPage), maxPage) }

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

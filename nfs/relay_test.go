package nfs_test

import (
	"context"
	"fmt"
	"maps"
	"net"
	"strings"
	"sync"
	"testing"

	"github.com/oncrpc/oncrpc/internal/testnet"
	"github.com/oncrpc/oncrpc/nfs"
	"github.com/oncrpc/oncrpc/nfs/mount"
	"github.com/oncrpc/oncrpc/nfs/nfs3"
	"github.com/oncrpc/oncrpc/nfs/nfs4"
	"github.com/oncrpc/oncrpc/rpc"
)

// A relay passes NFS and MOUNT calls on to Ganesha, and adds the faults that
// Ganesha will not show by itself.
type relay struct {
	dir     string
	version int // of the test, or 0
	port    int
	server  rpc.Server
	real    map[uint32]*rpc.Client // by program

	mu     sync.Mutex
	calls  map[string]int
	faulty map[uint32]bool // the NFSv3 procedures that have been tampered with
	limit4 *uint32         // the largest transfer that NFSv4 claims
}

func newRelay(t *testing.T) *relay {
	r := &relay{dir: scratch(t), real: make(map[uint32]*rpc.Client), calls: make(map[string]int)}
	r.version, r.faulty = version(t), make(map[uint32]bool)
	for prog, port := range map[uint32]int{nfs3.NFS_PROGRAM: testnet.NFSPort, mount.MOUNT_PROGRAM: testnet.MountPort} {
		r.real[prog] = get(rpc.Dial(t.Context(), "tcp", fmt.Sprint("127.0.0.1:", port)))(t)
		t.Cleanup(func() { r.real[prog].Close() })
	}
	for name, num := range map[string]uint32{"MNT": 1, "UMNT": 3, "EXPORT": 5} {
		r.pass(mount.MOUNT_PROGRAM, num, name)
	}
	for i, name := range strings.Fields(`GETATTR SETATTR LOOKUP ACCESS READLINK READ WRITE CREATE MKDIR SYMLINK MKNOD
		REMOVE RMDIR RENAME LINK READDIR READDIRPLUS FSSTAT FSINFO PATHCONF COMMIT`) {
		r.pass(nfs3.NFS_PROGRAM, uint32(i+1), name)
	}
	l := get(net.Listen("tcp", "127.0.0.1:0"))(t)
	r.port = l.Addr().(*net.TCPAddr).Port
	go r.server.Serve(l) //nolint:errcheck // it ends with Close
	t.Cleanup(func() { r.server.Close() })
	if clear(r.faulty); r.version == 4 {
		r.serve4(t)
	}
	return r
}

func (r *relay) url() string {
	return withVersion(fmt.Sprintf("nfs://127.0.0.1:%d%s", r.port, r.dir), r.version)
}

// mount dials through the relay, and then starts counting calls.
func (r *relay) mount(t *testing.T) *nfs.FS {
	defer r.counted()
	return dial(t, r.url())
}

// counted returns the numbers of calls since it was last called.
func (r *relay) counted() map[string]int {
	r.mu.Lock()
	defer r.mu.Unlock()
	defer clear(r.calls)
	return maps.Clone(r.calls)
}

func (r *relay) pass(prog, num uint32, name string) {
	tamper(r, &rpc.Proc[rpc.Raw, rpc.Raw]{Prog: prog, Vers: 3, Num: num, Name: name}, func(*call[rpc.Raw, rpc.Raw]) {})
}

// A call is one call within the relay.
type call[A, R any] struct {
	ctx  context.Context
	args *A
	res  *R // if a fault leaves it and err nil, the call is passed on
	err  error
	real rpc.Caller
	proc *rpc.Proc[A, R]
}

func newCall[A, R any](ctx context.Context, r *relay, p *rpc.Proc[A, R], args *A) *call[A, R] {
	return &call[A, R]{ctx: ctx, args: args, proc: p, real: rpc.WithAuth(rpc.Idempotent(r.real[p.Prog]), rpc.RequestFrom(ctx).Cred)}
}

// pass gets Ganesha's answer, which the fault may then change.
func (c *call[A, R]) pass() *R {
	if c.res, c.err = c.proc.Call(context.WithoutCancel(c.ctx), c.real, c.args); c.err != nil {
		c.res = new(R)
	}
	return c.res
}

// hangUp loses the reply along with the connection.
func (c *call[A, R]) hangUp() {
	rpc.RequestFrom(c.ctx).Conn().Close()
	c.err = rpc.ErrNoReply
}

// stall never answers.
func (c *call[A, R]) stall() { c.err = rpc.ErrNoReply }

// tamper runs fault on each call of a procedure. Faults run one at a time.
func tamper[A, R any](r *relay, p *rpc.Proc[A, R], fault func(*call[A, R])) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if p.Prog == nfs3.NFS_PROGRAM && p.Vers == 3 {
		r.faulty[p.Num] = true
	}
	p.Handle(&r.server, func(ctx context.Context, args *A) (*R, error) {
		c, name := newCall(ctx, r, p, args), p.Name[strings.LastIndex(p.Name, "_")+1:]
		if compound, ok := any(args).(*nfs4.COMPOUND4args); ok {
			_, name = purpose(compound)
		}
		r.mu.Lock()
		r.calls[name]++
		fault(c)
		r.mu.Unlock()
		if c.res == nil && c.err == nil {
			c.pass()
		}
		return c.res, c.err
	})
}

// raw is a procedure with its arguments and result left encoded.
func raw[A, R any](p *rpc.Proc[A, R]) *rpc.Proc[rpc.Raw, rpc.Raw] {
	return &rpc.Proc[rpc.Raw, rpc.Raw]{Prog: p.Prog, Vers: p.Vers, Num: p.Num, Name: p.Name}
}

type (
	rawCall    = call[rpc.Raw, rpc.Raw]
	readCall   = call[nfs3.READ3args, nfs3.READ3res]
	writeCall  = call[nfs3.WRITE3args, nfs3.WRITE3res]
	commitCall = call[nfs3.COMMIT3args, nfs3.COMMIT3res]
	lookupCall = call[nfs3.LOOKUP3args, nfs3.LOOKUP3res]
	createCall = call[nfs3.CREATE3args, nfs3.CREATE3res]
	plusCall   = call[nfs3.READDIRPLUS3args, nfs3.READDIRPLUS3res]
	mntCall    = call[mount.Dirpath, mount.Mountres3]
)

// refusal is a failed result of any procedure, with no attributes.
func refusal(status nfs3.Nfsstat3) *rpc.Raw {
	return &rpc.Raw{0, 0, byte(status >> 8), byte(status), 19: 0}
}

// limit makes the server claim a largest transfer size.
func (r *relay) limit(size uint32) {
	tamper(r, nfs3.NfsV3Fsinfo, func(c *call[nfs3.FSINFO3args, nfs3.FSINFO3res]) {
		ok := &c.pass().Resok
		ok.Rtmax, ok.Rtpref, ok.Wtmax, ok.Wtpref, ok.Dtpref = size, size, size, size, size
	})
	r.mu.Lock()
	defer r.mu.Unlock()
	r.limit4 = &size
}

func wantCalls(t *testing.T, r *relay, want map[string]int) {
	t.Helper()
	if got := r.counted(); !maps.Equal(got, want) {
		t.Fatalf("calls: %v, want %v", got, want)
	}
}

package nfs_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/oncrpc/oncrpc/nfs"
	"github.com/oncrpc/oncrpc/nfs/nfs4"
	"github.com/oncrpc/oncrpc/rpc"
	"github.com/oncrpc/oncrpc/xdr"
)

// firstOfEach returns a function that is true at the nth calls for each purpose.
func firstOfEach(n ...int) func(compoundCall) bool {
	counters := map[string]func() bool{}
	return func(c compoundCall) bool {
		if counters[c.name()] == nil {
			counters[c.name()] = onCall(n...)
		}
		return counters[c.name()]()
	}
}

// grant changes the limits of the session that c makes, if it makes one.
func (c compoundCall) grant(change func(*nfs4.ChannelAttrs4)) {
	if c.name() == "CREATE_SESSION" {
		change(&c.pass().Resarray[0].OpcreateSession().CsrResok4.CsrForeChanAttrs)
	}
}

// sequenced passes c on, and returns the result of its SEQUENCE if that succeeds.
func (c compoundCall) sequenced() *nfs4.SEQUENCE4resok {
	if results := c.pass().Resarray; len(results) > 0 && results[0].Opsequence() != nil {
		return &results[0].Opsequence().SrResok4
	}
	return new(nfs4.SEQUENCE4resok)
}

func statMany(t *testing.T, fsys *nfs.FS) {
	t.Helper()
	errs := make([]error, 40)
	var all sync.WaitGroup
	for i := range errs {
		all.Go(func() { _, errs[i] = fsys.Stat(".") })
	}
	all.Wait()
	check(t, errors.Join(errs...))
}

func TestV4PathTakesOneCall(t *testing.T) {
	t.Parallel()
	r := newRelay(t)
	deep := strings.Repeat("d/", 40) + "f"
	put(t, r.dir, deep, nil)
	put(t, r.dir, strings.Repeat("d/", 80)+deep, nil)
	fsys := r.mount(t)
	get(fsys.Stat(deep))(t)
	wantCalls(t, r, map[string]int{"LOOKUP": 1})
	open(t, fsys, deep)
	wantCalls(t, r, map[string]int{"LOOKUP": 1})
	get(fsys.Stat(strings.Repeat("d/", 80) + deep))(t)
	wantCalls(t, r, map[string]int{"LOOKUP": 3})
}

func TestV4LimitsOfTheSession(t *testing.T) {
	t.Parallel()
	r := newRelay(t)
	small := nfs4.ChannelAttrs4{CaMaxrequestsize: 40_000, CaMaxresponsesize: 20_000, CaMaxoperations: 6, CaMaxrequests: 2}
	tamper4(r, func(c compoundCall) {
		if c.grant(func(a *nfs4.ChannelAttrs4) { *a = small }); c.sequence() == nil {
			return
		}
		c.sequenced().SrTargetHighestSlotid = 1
		const headers = 440 // of RPC, with the longest credential
		if in, out := c.args.XDRSize(), c.res.XDRSize(); in+headers > 40_000 || out+headers > 20_000 || len(c.args.Argarray) > 6 || c.sequence().SaHighestSlotid > 1 {
			t.Errorf("%s: %d operations, %d and %d bytes, %+v", c.name(), len(c.args.Argarray), in, out, c.sequence())
		}
	})
	fsys := r.mount(t)
	everything(t, fsys)
	names := crowd(t, r.dir+"/a/b/c/d/e", 300)
	wantEntries(t, get(fsys.ReadDir("a/b/c/d/e"))(t), names)

	tamper4(r, func(c compoundCall) { c.grant(func(a *nfs4.ChannelAttrs4) { a.CaMaxrequests = 0 }) })
	wantMessage(t, errOf(nfs.Dial(t.Context(), r.url())), "too small: 0 slots")
}

func TestV4ServerWantsFewerSlots(t *testing.T) {
	t.Parallel()
	r := newRelay(t)
	fsys := r.mount(t)
	for _, target := range []uint32{0, 3, 1} {
		var highest uint32
		tamper4(r, func(c compoundCall) {
			highest = max(highest, c.sequence().SaSlotid)
			c.sequenced().SrTargetHighestSlotid = target
		})
		get(fsys.Stat("."))(t)
		statMany(t, fsys)
		if r.counted(); highest > target {
			t.Errorf("slot %d was used, with a target of %d", highest, target)
		}
	}
	tamper4(r, func(compoundCall) {})
}

func TestV4LostRepliesRunOnce(t *testing.T) {
	t.Parallel()
	r := newRelay(t)
	lose := firstOfEach(1, 3)
	tamper4(r, func(c compoundCall) {
		if lose(c) {
			c.pass()
			c.hangUp()
		}
	})
	fsys := r.mount(t)
	everything(t, fsys)

	// A second run would remove the file that has taken the first one's place.
	put(t, r.dir, "f", []byte("first"))
	first := onCall(1)
	tamper4(r, func(c compoundCall) {
		if c.name() == "REMOVE" && first() {
			c.pass()
			check(t, dial(t, "nfs://127.0.0.1"+r.dir).WriteFile("f", []byte("second"), 0o666))
			c.hangUp()
		}
	})
	r.counted()
	check(t, fsys.Remove("f"))
	wantCalls(t, r, map[string]int{"LOOKUP": 1, "REMOVE": 2})
	wantStored(t, r.dir, "f", []byte("second"))
}

// Here the server has run each request, and then has no reply for it.
func TestV4ForgottenReplies(t *testing.T) {
	t.Parallel()
	for _, status := range []nfs4.Nfsstat4{nfs4.NFS4ERR_RETRY_UNCACHED_REP, nfs4.NFS4ERR_BADSESSION} {
		r := newRelay(t)
		fsys := r.mount(t)
		lose, lost := firstOfEach(1), map[nfs4.SEQUENCE4args]bool{}
		tamper4(r, func(c compoundCall) {
			switch seq := c.sequence(); {
			case seq == nil:
			case lost[*seq]:
				c.answer(0, status, nil)
			case lose(c):
				lost[*seq] = true
				c.pass()
				c.hangUp()
			}
		})
		everything(t, fsys)
	}
}

func TestV4BusyServer(t *testing.T) {
	t.Parallel()
	for _, where := range []string{"SEQUENCE", "the purpose", "the last"} {
		r := newRelay(t)
		busy := firstOfEach(1, 3)
		tamper4(r, func(c compoundCall) {
			switch {
			case !busy(c):
			case where == "SEQUENCE":
				c.answer(0, nfs4.NFS4ERR_DELAY, nil)
			case where == "the last" || c.sequence() == nil:
				c.answer(len(c.args.Argarray)-1, nfs4.NFS4ERR_DELAY, nil)
			default:
				c.refuse(nfs4.NFS4ERR_GRACE)
			}
		})
		everything(t, r.mount(t))
	}
}

// A server that keeps sessions across a restart ends the request that it was at.
func TestV4SessionDiesWithinARequest(t *testing.T) {
	t.Parallel()
	for fromEnd := range 3 {
		r := newRelay(t)
		fsys, dies := r.mount(t), firstOfEach(1)
		tamper4(r, func(c compoundCall) {
			if c.sequence() != nil && dies(c) {
				c.answer(max(len(c.args.Argarray)-1-fromEnd, 0), nfs4.NFS4ERR_DEADSESSION, nil)
			}
		})
		everything(t, fsys)
	}
}

func TestV4RepliesThatAreTooBig(t *testing.T) {
	t.Parallel()
	r := newRelay(t)
	fsys := r.mount(t)
	tamper4(r, func(c compoundCall) {
		switch last := len(c.args.Argarray) - 1; {
		case c.sequence() == nil:
		case c.name() == "LOOKUP" && last >= 7: // as with long owners
			c.answer(7, nfs4.NFS4ERR_REP_TOO_BIG, nil)
		case c.sequence().SaCachethis: // which shows only once it has run
			res := c.pass()
			res.Status = nfs4.NFS4ERR_REP_TOO_BIG_TO_CACHE
			res.Resarray[last] = bareResult(t, c.args.Argarray[last].Argop, res.Status)
		}
	})
	everything(t, fsys)
	put(t, r.dir, "a/b/c/d/e/f", []byte("f"))
	wantBytes(t, get(fsys.ReadFile("a/b/c/d/e/f"))(t), []byte("f"))
}

// With one slot, the request after a cancelled one must neither get its reply nor
// be out of order, whether or not the server has seen it.
func TestV4CancelledCalls(t *testing.T) {
	t.Parallel()
	for _, seen := range []bool{true, false} {
		r := newRelay(t)
		ctx, cancel := context.WithCancel(t.Context())
		tamper4(r, func(c compoundCall) {
			c.grant(func(a *nfs4.ChannelAttrs4) { a.CaMaxrequests = 1 })
			switch create := c.op().Opcreate(); {
			case create != nil && create.Objname == "cancelled":
				if seen {
					c.pass()
				}
				c.stall()
				cancel()
			case c.sequence() != nil:
				c.sequenced().SrTargetHighestSlotid = 0
			}
		})
		fsys := r.mount(t)
		wantError(t, fsys.WithContext(ctx).Mkdir("cancelled", 0o777), context.Canceled)
		check(t, fsys.Mkdir("next", 0o777))
		wantCalls(t, r, map[string]int{"LOOKUP": 2, "CREATE": 2, "SEQUENCE": 1})
		if _, err := os.Stat(r.dir + "/cancelled"); (err == nil) != seen || errOf(os.Stat(r.dir+"/next")) != nil {
			t.Errorf("seen %v: the server has %v", seen, get(os.ReadDir(r.dir))(t))
		}
	}
}

func TestV4SlotsOutOfOrder(t *testing.T) {
	t.Parallel()
	r := newRelay(t)
	fsys := r.mount(t)
	for sessions, bad := range []uint32{1, 1000} { // the slots that the server counts differently
		var session *nfs4.Sessionid4
		tamper4(r, func(c compoundCall) {
			if seq := c.sequence(); seq != nil {
				if session == nil {
					session = &seq.SaSessionid
				}
				if seq.SaSessionid == *session && seq.SaSlotid < bad {
					seq.SaSequenceid += 10
				}
			}
		})
		everything(t, fsys)
		if calls := r.counted(); calls["CREATE_SESSION"] != sessions || calls["DESTROY_SESSION"] != sessions || calls["RECLAIM_COMPLETE"] > 0 {
			t.Errorf("with %d bad slots: %v", bad, calls)
		}
	}
}

func TestV4RevokedState(t *testing.T) {
	t.Parallel()
	r := newRelay(t)
	fsys := r.mount(t)
	var id nfs4.Stateid4
	revoke := func(c compoundCall) { // by closing the file behind the client's back
		open := c.args.Argarray
		c.args.Argarray = append(slices.Clone(open), nfs4.NewNfsArgop4Opclose(nfs4.CLOSE4args{OpenStateid: nfs4.Stateid4{Seqid: 1}}))
		res := c.pass()
		c.args.Argarray, res.Resarray, id = open, res.Resarray[:len(open)], res.Resarray[2].Opopen().Resok4.Stateid
	}
	put(t, r.dir, "f", nil)
	for _, flags := range []uint32{0, nfs4.SEQ4_STATUS_ADMIN_STATE_REVOKED} {
		first, freed := onCall(1), make(chan bool, 1)
		tamper4(r, func(c compoundCall) {
			switch free := c.op().OpfreeStateid(); {
			case c.name() == "OPEN" && first():
				revoke(c)
			case c.name() == "GETATTR":
				c.sequenced().SrStatusFlags = flags
			case free != nil && free.FsaStateid.Other == id.Other:
				freed <- true
			}
		})
		f := get(fsys.OpenFile("f", os.O_WRONLY, 0))(t)
		if get(f.Stat())(t); flags != 0 {
			<-freed // without the file being used
		}
		get(fmt.Fprint(f, flags))(t)
		check(t, f.Close())
		wantStored(t, r.dir, "f", fmt.Append(nil, flags))
		if calls := r.counted(); calls["OPEN"] != 2 || calls["FREE_STATEID"] != 1 {
			t.Errorf("with flags %#x: %v", flags, calls)
		}
	}
}

func TestV4ServerAsksForReclaim(t *testing.T) {
	t.Parallel()
	r := newRelay(t)
	fsys := r.mount(t)
	f := get(fsys.Create("f"))(t)
	var claims []nfs4.OpenClaimType4
	tamper4(r, func(c compoundCall) {
		if open := c.op().Opopen(); open != nil {
			claims = append(claims, open.Claim.Claim)
		} else if c.name() == "GETATTR" {
			c.sequenced().SrStatusFlags = nfs4.SEQ4_STATUS_RESTART_RECLAIM_NEEDED
		}
	})
	get(f.Stat())(t)
	get(f.WriteString("data"))(t)
	check(t, f.Close())
	if calls := r.counted(); calls["RECLAIM_COMPLETE"] != 1 || !slices.Equal(claims, []nfs4.OpenClaimType4{nfs4.CLAIM_PREVIOUS}) {
		t.Errorf("calls %v, claims %v", calls, claims)
	}
}

func TestV4ServerKeepsAskingForReclaim(t *testing.T) {
	t.Parallel()
	r := newRelay(t)
	fsys := r.mount(t)
	f := get(fsys.Create("f"))(t)
	tamper4(r, func(c compoundCall) { c.sequenced().SrStatusFlags = nfs4.SEQ4_STATUS_RESTART_RECLAIM_NEEDED })
	for range 20 {
		get(f.Stat())(t)
	}
	if calls := r.counted(); calls["CREATE_SESSION"] != 1 {
		t.Errorf("calls: %v", calls)
	}
}

func TestV4CloseLeavesNoState(t *testing.T) {
	t.Parallel()
	r := newRelay(t)
	ctx, cancel := context.WithCancel(t.Context())
	statuses, abandoned := map[string][]nfs4.Nfsstat4{}, make(chan bool)
	var names []string
	tamper4(r, func(c compoundCall) {
		statuses[c.name()] = append(statuses[c.name()], c.pass().Status)
		if exchange := c.op().OpexchangeId(); exchange != nil {
			names = append(names, string(exchange.EiaClientowner.CoOwnerid))
		} else if open := c.op().Opopen(); open != nil && open.Claim.File == "cancelled" && ctx.Err() == nil {
			c.stall()
			cancel()
		} else if open != nil && c.args.Argarray[len(c.args.Argarray)-1].Argop == nfs4.OP_CLOSE {
			close(abandoned)
		}
	})
	fsys, other := r.mount(t), r.mount(t)
	left := get(fsys.Create("left open"))(t)
	get(left.WriteString("data"))(t)
	wantError(t, errOf(fsys.WithContext(ctx).Create("cancelled")), context.Canceled)
	<-abandoned
	check(t, errors.Join(fsys.Close(), left.Close()))
	wantBytes(t, get(other.ReadFile("left open"))(t), []byte("data"))
	r.counted()
	for name, want := range map[string]int{"OPEN": 3, "CLOSE": 1, "DESTROY_SESSION": 1, "DESTROY_CLIENTID": 1} {
		if !slices.Equal(statuses[name], make([]nfs4.Nfsstat4, want)) {
			t.Errorf("%s: %v", name, statuses[name])
		}
	}
	if len(names) != 2 || names[0] == names[1] {
		t.Errorf("the clients are %q", names)
	}
}

func TestV4BadReplies(t *testing.T) {
	t.Parallel()
	r := newRelay(t)
	put(t, r.dir, "f", nil)
	fsys := r.mount(t)
	attrs := func(res *nfs4.COMPOUND4res) *nfs4.Fattr4 { return &res.Resarray[3].Opgetattr().Resok4.ObjAttributes }
	for name, fault := range map[string]func(*nfs4.COMPOUND4res){
		"no results":       func(res *nfs4.COMPOUND4res) { res.Resarray = nil },
		"too few":          func(res *nfs4.COMPOUND4res) { res.Resarray = res.Resarray[:3] },
		"too many":         func(res *nfs4.COMPOUND4res) { res.Resarray = append(res.Resarray, res.Resarray[3]) },
		"others":           func(res *nfs4.COMPOUND4res) { res.Resarray[3] = res.Resarray[2] },
		"another slot":     func(res *nfs4.COMPOUND4res) { res.Resarray[0].Opsequence().SrResok4.SrSlotid++ },
		"no attributes":    func(res *nfs4.COMPOUND4res) { *attrs(res) = nfs4.Fattr4{} },
		"short attributes": func(res *nfs4.COMPOUND4res) { attrs(res).AttrVals = attrs(res).AttrVals[:40] },
		"long attributes":  func(res *nfs4.COMPOUND4res) { attrs(res).AttrVals = xdr.AppendUint32(attrs(res).AttrVals, 0) },
		"other attributes": func(res *nfs4.COMPOUND4res) { attrs(res).Attrmask[0] |= 1 << nfs4.FATTR4_ACL },
	} {
		tamper4(r, func(c compoundCall) { fault(c.pass()) })
		if _, err := fsys.Stat("f"); !errors.Is(err, rpc.ErrBadReply) {
			t.Errorf("%s: %v", name, err)
		}
	}
	tamper4(r, func(c compoundCall) {
		if res := c.pass(); c.name() == "GETATTR" && c.args.Argarray[1].Argop == nfs4.OP_PUTROOTFH {
			res.Resarray[2].Opgetattr().Resok4.ObjAttributes.AttrVals[3] = byte(nfs4.NF4REG)
		}
	})
	wantError(t, errOf(nfs.Dial(t.Context(), r.url())), rpc.ErrBadReply)
	statMany(t, fsys)
}

// A COMPOUND that claims success must not hide that one of its operations failed.
func TestV4FailureWithinASuccess(t *testing.T) {
	t.Parallel()
	r := newRelay(t)
	put(t, r.dir, "f", []byte("f"))
	fsys := r.mount(t)
	for name, work := range map[string]func() error{
		"REMOVE":  func() error { return fsys.Remove("f") },
		"RENAME":  func() error { return fsys.Rename("f", "g") },
		"LINK":    func() error { return fsys.Link("f", "g") },
		"CREATE":  func() error { return fsys.Mkdir("g", 0o777) },
		"SETATTR": func() error { return fsys.Chmod("f", 0o600) },
		"ACCESS":  func() error { return fsys.Truncate("f", 0) },
		"READDIR": func() error { return errOf(fsys.ReadDir(".")) },
	} {
		tamper4(r, func(c compoundCall) {
			if c.name() == name {
				c.refuse(nfs4.NFS4ERR_IO)
				c.res.Status = nfs4.NFS4_OK
			}
		})
		if err := work(); !errors.Is(err, rpc.ErrBadReply) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestV4EveryStatusKeepsItsCode(t *testing.T) {
	t.Parallel()
	r := newRelay(t)
	fsys := r.mount(t)
	for code := nfs4.Nfsstat4(1); code < 10100; code++ {
		if !code.Valid() || slices.Contains([]nfs4.Nfsstat4{nfs4.NFS4ERR_DELAY, nfs4.NFS4ERR_GRACE, nfs4.NFS4ERR_FHEXPIRED, nfs4.NFS4ERR_WRONGSEC, nfs4.NFS4ERR_SEQ_MISORDERED, nfs4.NFS4ERR_DEADSESSION}, code) {
			continue
		}
		tamper4(r, func(c compoundCall) {
			if c.name() == "GETATTR" {
				c.refuse(code)
			}
		})
		if _, err := fsys.Stat("."); nfs.StatusOf(err) != nfs.Status(code) || code > 10008 && !strings.Contains(err.Error(), code.String()) {
			t.Errorf("%v gives %v", code, err)
		}
	}
}

// An export may be the top of the tree, and need not say how much room it has.
func TestV4TopWithoutSpace(t *testing.T) {
	t.Parallel()
	r := newRelay(t)
	fsys := r.mount(t)
	var top nfs4.NfsArgop4
	tamper4(r, func(c compoundCall) { top = c.args.Argarray[min(1, len(c.args.Argarray)-1)] })
	get(fsys.Stat("."))(t)
	tamper4(r, func(c compoundCall) {
		if getattr := c.op().Opgetattr(); getattr != nil {
			getattr.AttrRequest[1] &^= 1 << (nfs4.FATTR4_SPACE_TOTAL - 32)
			if c.args.Argarray[1].Argop == nfs4.OP_PUTROOTFH {
				c.args.Argarray[1] = top
				c.pass().Resarray[1] = bareResult(t, nfs4.OP_PUTROOTFH, nfs4.NFS4_OK)
			}
		}
	})
	url := fmt.Sprintf("nfs://127.0.0.1:%d/new?version=4", r.port)
	whole, name, err := nfs.DialExport(t.Context(), url)
	check(t, err)
	check(t, errors.Join(whole.WriteFile(name, []byte("new"), 0o666), whole.Close()))
	wantStored(t, r.dir, "new", []byte("new"))
	if exports := get(nfs.Exports(t.Context(), url))(t); len(exports) != 1 || exports[0].Path != "/" {
		t.Errorf("exports: %v", exports)
	}
}

func TestV4WrongSecurity(t *testing.T) {
	t.Parallel()
	ganesha(t)
	_, err := nfs.Dial(t.Context(), urlOf(t, anonymous))
	if wantMessage(t, err, "takes only"); !os.IsPermission(err) {
		t.Error(err)
	}
	top := dial(t, urlOf(t, export+"/.."))
	wantMessage(t, errOf(top.Stat("anonymous/f")), "takes only")
	wantError(t, errOf(top.Stat("anonymous")), fs.ErrPermission)
	if entries := get(top.ReadDir("."))(t); len(entries) < 4 || entries[0].Name() != "anonymous" || !entries[0].IsDir() {
		t.Errorf("got %v", entries)
	}
}

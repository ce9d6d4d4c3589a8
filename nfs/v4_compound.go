package nfs

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"syscall"
	"time"

	"github.com/oncrpc/oncrpc/nfs/nfs3"
	"github.com/oncrpc/oncrpc/nfs/nfs4"
	"github.com/oncrpc/oncrpc/rpc"
)

// maxRetries is how often one request gets another slot, session or stateid.
const maxRetries = 8

type op = nfs4.NfsArgop4

// A compound is one request of several operations, and its results.
type compound struct {
	ops     []op // the first is SEQUENCE
	res     nfs4.COMPOUND4res
	session *session4 // that carried it
}

// set gives c the operations that follow SEQUENCE, and returns it.
func (c *compound) set(ops ...op) *compound {
	c.ops = append(make([]op, 1, 1+len(ops)), ops...)
	return c
}

// done returns the results of the operations that succeeded, without SEQUENCE.
func (c *compound) done() []nfs4.NfsResop4 {
	n := len(c.res.Resarray)
	if c.res.Status != nfs4.NFS4_OK {
		n--
	}
	return c.res.Resarray[min(1, max(n, 0)):max(n, 0)]
}

// change returns the index in done of the operation that must run only once, or -1.
func (c *compound) change() int {
	return slices.IndexFunc(c.ops[1:], func(o op) bool {
		switch o.Argop {
		case nfs4.OP_OPEN, nfs4.OP_CLOSE, nfs4.OP_WRITE, nfs4.OP_SETATTR, nfs4.OP_CREATE, nfs4.OP_LINK, nfs4.OP_RENAME, nfs4.OP_REMOVE:
			return true
		}
		return false
	})
}

func putfh(h handle) op { return nfs4.NewNfsArgop4Opputfh(nfs4.PUTFH4args{Object: nfs4.NfsFh4(h)}) }

func getattr4(mask attrMask) op {
	return nfs4.NewNfsArgop4Opgetattr(nfs4.GETATTR4args{AttrRequest: mask.bitmap()})
}

func status4(status nfs4.Nfsstat4) error {
	if status == nfs4.NFS4ERR_FHEXPIRED {
		return syscall.ESTALE // the cure is the same
	}
	return statusError(nfs3.Nfsstat3(status)) // the codes agree
}

// call runs operations, and returns the results of those that succeeded.
func (v *v4) call(ctx context.Context, ops ...op) ([]nfs4.NfsResop4, error) {
	c := new(compound).set(ops...)
	err := v.run(ctx, c, nil)
	return c.done(), err
}

// run carries out c, in as many sessions as it takes. Unless it is nil, prepare
// fits c to each.
func (v *v4) run(ctx context.Context, c *compound, prepare func(*session4) error) error {
	var wait backoff
	for try := range maxRetries {
		if try > 1 {
			if err := wait.pause(ctx, errSessionLost); err != nil {
				return err
			}
		}
		s, err := v.session(ctx)
		if err == nil && prepare != nil {
			err = prepare(s)
		}
		if err == nil {
			if err = v.runIn(ctx, s, c); err == Status(nfs4.NFS4ERR_WRONGSEC) {
				return v.wrongSecurity(ctx, c)
			}
		}
		if err != errSessionLost {
			return err
		}
	}
	return errSessionLost
}

// runIn carries out c in one session, waiting for as long as the server is busy or
// in its grace period.
func (v *v4) runIn(ctx context.Context, s *session4, c *compound) error {
	var wait backoff
	change := c.change()
	cache := change >= 0
	for retries := 0; ; {
		dials := v.nfsd.dials.Load()
		err := v.exchange(ctx, s, c, cache)
		if change >= 0 && len(c.done()) > change {
			return err // which is about a later operation
		}
		unknown := v.nfsd.dials.Load() != dials // whether it has run, unless this is its reply
		switch err {
		case Status(nfs4.NFS4ERR_DELAY), Status(nfs4.NFS4ERR_GRACE):
			if err := wait.pause(ctx, err); err != nil {
				return err
			}
			continue
		case Status(nfs4.NFS4ERR_RETRY_UNCACHED_REP):
			unknown = true
		case Status(nfs4.NFS4ERR_REP_TOO_BIG_TO_CACHE):
			unknown, cache = true, false // a server may find that out only afterwards
		case errSessionLost, errSlotLost:
		default:
			return err
		}
		if unknown && change >= 0 {
			v.doubts.Add(1)
		}
		switch retries++; {
		case err == errSlotLost && retries == maxRetries:
			s.lost.Store(true)
			return errSessionLost
		case err == errSessionLost || retries == maxRetries:
			return err
		}
	}
}

// errSlotLost means that a request needs another slot.
const errSlotLost = Status(nfs4.NFS4ERR_SEQ_MISORDERED)

// exchange sends c under one number of one slot. After a lost connection the same
// bytes are sent again, and the server answers from its cache if it has run them.
func (v *v4) exchange(ctx context.Context, s *session4, c *compound, cache bool) error {
	c.session, c.res.Resarray = s, c.res.Resarray[:0]
	if err := ctx.Err(); err != nil {
		return err
	}
	at, err := s.acquire(ctx)
	if err != nil {
		return err
	}
	defer s.release(&at)
	if at.state == slotUnsure {
		// A lone SEQUENCE under the number in doubt uses it up, whether the server
		// takes it for new or for a repeat. Any other request might get the old reply.
		if err := v.sequence(ctx, s, &at, new(compound).set(), false); at.state != slotFree {
			return err
		}
	}
	return v.sequence(ctx, s, &at, c, cache)
}

// sequence sends c under the next number of a slot, and notes what became of that.
func (v *v4) sequence(ctx context.Context, s *session4, at *claim, c *compound, cache bool) error {
	args := &nfs4.SEQUENCE4args{
		SaSessionid: s.id, SaSequenceid: at.seq + 1, SaSlotid: uint32(at.index), SaHighestSlotid: uint32(at.highest), SaCachethis: cache,
	}
	c.ops[0] = op{Argop: nfs4.OP_SEQUENCE, Arm: args}
	repeat, sent := at.state == slotUnsure, time.Since(v.start)
	at.state = slotUnsure
	if err := v.transmit(ctx, v.caller, c.ops, &c.res); err != nil {
		return err
	}
	// A repeat may be answered with the results of the request before.
	if (!repeat || len(c.res.Resarray) == 0) && !answers(&c.res, c.ops) {
		c.res.Resarray = nil
		return errMismatch
	}
	err := status4(c.res.Status)
	if len(c.res.Resarray) > 0 {
		if res := c.res.Resarray[0].Opsequence(); res != nil && res.SrStatus == nfs4.NFS4_OK {
			ok := &res.SrResok4
			if ok.SrSessionid != s.id || ok.SrSlotid != args.SaSlotid || ok.SrSequenceid != args.SaSequenceid {
				at.state, c.res.Resarray = slotBroken, nil
				return badReply("SEQUENCE is answered for another request")
			}
			at.slot = slot{seq: at.seq + 1}
			s.resize(ok.SrHighestSlotid, ok.SrTargetHighestSlotid)
			v.renewed.Store(int64(sent))
			v.heed(s, ok.SrStatusFlags)
			if c.res.Status != nfs4.NFS4ERR_DEADSESSION { // which may come halfway
				return err
			}
		}
	}
	switch c.res.Status {
	case nfs4.NFS4ERR_RETRY_UNCACHED_REP:
		at.slot = slot{seq: at.seq + 1}
	case nfs4.NFS4ERR_SEQ_FALSE_RETRY:
		if repeat {
			at.slot = slot{seq: at.seq + 1}
			break
		}
		fallthrough
	case nfs4.NFS4ERR_SEQ_MISORDERED, nfs4.NFS4ERR_BADSLOT, nfs4.NFS4ERR_BAD_HIGH_SLOT:
		if at.seq == 0 {
			at.state = slotBroken
		} else {
			at.slot = slot{state: slotUnsure} // the server may have started it over
		}
		return errSlotLost
	case nfs4.NFS4ERR_EXPIRED, nfs4.NFS4ERR_STALE_CLIENTID:
		s.client.expired.Store(true)
		fallthrough
	case nfs4.NFS4ERR_BADSESSION, nfs4.NFS4ERR_DEADSESSION, nfs4.NFS4ERR_CONN_NOT_BOUND_TO_SESSION:
		s.lost.Store(true)
		return errSessionLost
	}
	return cmp.Or(err, errMismatch)
}

// transmit makes one COMPOUND. While the first operation is answered with DELAY it
// sends the same again: to a SEQUENCE, that means that the server is still at work
// on the request.
func (v *v4) transmit(ctx context.Context, c rpc.Caller, ops []op, res *nfs4.COMPOUND4res) error {
	args := nfs4.COMPOUND4args{Minorversion: 1, Argarray: ops}
	var wait backoff
	for {
		if err := v.nfsd.explain(nfs4.NfsV4Compound.CallInto(ctx, c, &args, res)); err != nil {
			res.Resarray = nil
			return err
		}
		if res.Status != nfs4.NFS4ERR_DELAY || len(res.Resarray) > 1 {
			return nil
		}
		if err := wait.pause(ctx, status4(res.Status)); err != nil {
			return err
		}
	}
}

var errMismatch = badReply("the results of a COMPOUND do not match its operations")

func answers(res *nfs4.COMPOUND4res, ops []op) bool {
	results, failed := res.Resarray, res.Status != nfs4.NFS4_OK
	if len(results) > len(ops) || !failed && len(results) < len(ops) {
		return false
	}
	if failed && len(results) > 0 {
		results = results[:len(results)-1]
	}
	for i := range results {
		if results[i].Resop != ops[i].Argop || !succeeded(&results[i]) {
			return false
		}
	}
	return true
}

// succeeded reads the status with which every kind of result begins. A failed one
// would otherwise pass for an empty success.
func succeeded(res *nfs4.NfsResop4) bool {
	return reflect.ValueOf(res.Arm).Elem().Field(0).IsZero()
}

// wrongSecurity asks which flavors the server wanted where c was refused.
func (v *v4) wrongSecurity(ctx context.Context, c *compound) error {
	failed := min(len(c.done())+1, len(c.ops)-1)
	var ops []op
	for _, o := range c.ops[1 : failed+1] {
		switch o.Argop {
		case nfs4.OP_PUTFH, nfs4.OP_PUTROOTFH:
			ops = []op{o}
		case nfs4.OP_LOOKUP:
			ops = append(ops, o)
		}
	}
	ask := nfs4.NewNfsArgop4OpsecinfoNoName(nfs4.SECINFO_STYLE4_CURRENT_FH)
	if lookup := c.ops[failed].Oplookup(); lookup != nil {
		ops, ask = ops[:len(ops)-1], nfs4.NewNfsArgop4Opsecinfo(nfs4.SECINFO4args{Name: lookup.Objname})
	} else if open := c.ops[failed].Opopen(); open != nil && open.Claim.File != "" {
		ask = nfs4.NewNfsArgop4Opsecinfo(nfs4.SECINFO4args{Name: open.Claim.File})
	}
	var flavors []uint32
	if q := new(compound).set(append(ops, ask)...); v.runIn(ctx, c.session, q) == nil {
		for _, info := range q.done()[len(ops)].Arm.(*nfs4.SECINFO4res).Resok4 {
			flavors = append(flavors, pseudoFlavor(&info))
		}
	}
	if len(flavors) == 0 {
		return &noted{syscall.EACCES, "the export wants another ?sec=, and does not say which"}
	}
	return v.at.wrongFlavor(flavors)
}

// pseudoFlavor returns the number by which MOUNT would list a flavor.
func pseudoFlavor(info *nfs4.Secinfo4) uint32 {
	const kerberos, krb5 = "\x2a\x86\x48\x86\xf7\x12\x01\x02\x02", 390003
	if gss := &info.FlavorInfo; string(gss.Oid) == kerberos && gss.Service.Valid() {
		return krb5 + uint32(gss.Service-nfs4.RPC_GSS_SVC_NONE)
	}
	return info.Flavor
}

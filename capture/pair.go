package capture

import (
	"hash/maphash"
	"time"

	"github.com/oncrpc/oncrpc/portmap/rpcb"
)

type callKey struct {
	flow // from the caller
	xid  uint32
}

// loose leaves out what may differ. Over UDP that is the server, which may
// answer from another address or port, as it does after a broadcast. Over TCP
// it is the client's port, since a call is sent again on a new connection.
func (k callKey) loose() callKey {
	if k.src.proto == protoTCP {
		k.src.port = 0
	} else {
		k.dst = endpoint{}
	}
	return k
}

// A call is what a reply needs to know.
type call struct {
	service
	proc       uint32
	size       int
	digest     uint32 // of the arguments, or 0 if they cannot be compared
	sent       time.Time
	protection Protection
	answered   bool
	tag        int
	sought     service // in a question to the portmapper
	soughtTCP  bool
}

func (c *call) repeats(earlier *call) bool {
	return earlier != nil && c.service == earlier.service && c.proc == earlier.proc && c.size == earlier.size &&
		(c.digest == earlier.digest || c.digest == 0 || earlier.digest == 0)
}

// digest tells a retransmission from a new call that reuses an XID. A call that
// is sent again is encrypted anew, and may be cut at another place.
func digest(m *Message) uint32 {
	const enough = 256
	if m.Truncated || m.Protection > Integrity {
		return 0
	}
	return uint32(maphash.Bytes(seed, m.Body[:min(len(m.Body), enough)]))
}

// calls keeps answered calls apart, so that a flood of quick ones does not push
// out a slow one.
type calls struct{ waiting, answered, loose table[callKey, call] }

func newCalls() calls {
	return calls{
		waiting:  table[callKey, call]{limit: maxWaiting, maxAge: callAge},
		answered: table[callKey, call]{limit: maxAnswered, maxAge: callAge},
		loose:    table[callKey, call]{limit: maxAnswered, maxAge: callAge},
	}
}

func (cs *calls) expire(now time.Time) {
	cs.waiting.expire(now)
	cs.answered.expire(now)
	cs.loose.expire(now)
}

// awaits reports whether a reply is due on f.
func (cs *calls) awaits(f flow, xid uint32) bool {
	return cs.waiting.get(callKey{f.reverse(), xid}) != nil
}

// call hands over a call, and keeps what its reply needs.
func (d *Decoder) call(m *Message, f flow) {
	cs, key := &d.calls, callKey{f, m.XID}
	c := call{service: service{m.Prog, m.Vers}, proc: m.Num, size: m.Size, digest: digest(m), sent: m.Time, protection: m.Protection}
	if m.Prog == rpcb.PMAP_PROG {
		c.noteQuestion(m)
	}
	if m.Err == nil {
		d.learn(f.dst, c.service)
	}
	waiting, added := cs.waiting.put(key, d.now)
	loose, _ := cs.loose.put(key.loose(), d.now)
	earlier := waiting
	if added {
		// On TCP, a finished call with the same XID is another client's.
		if earlier = cs.answered.get(key); earlier == nil && m.TCP && !loose.sent.IsZero() {
			earlier = loose
		}
	}
	if m.Repeated = c.repeats(earlier); m.Repeated {
		c.sent, c.answered = earlier.sent, earlier.answered
	}
	d.handle(m)
	c.tag = m.Tag
	*waiting, *loose = c, c
}

// pair fills in what a reply takes from its call.
func (d *Decoder) pair(m *Message, f flow) {
	cs, key := &d.calls, callKey{f.reverse(), m.XID}
	found := cs.waiting.get(key)
	if found == nil {
		found = cs.answered.get(key)
	}
	if m.TCP {
		cs.loose.remove(key.loose())
	} else if found == nil {
		found = cs.loose.get(key.loose())
	}
	if found == nil {
		if s := d.services.get(f.src); s != nil {
			m.Prog, m.Vers = s.prog, s.vers
		}
		return
	}
	c := *found
	m.Prog, m.Vers, m.Num, m.Tag = c.prog, c.vers, c.proc, c.tag
	m.Paired, m.Repeated, m.Latency = true, c.answered, m.Time.Sub(c.sent)
	c.answered = true
	cs.waiting.remove(key)
	answered, _ := cs.answered.put(key, d.now)
	*answered = c
	if m.OK() {
		m.unwrap(c.protection)
		if c.prog == rpcb.PMAP_PROG {
			d.noteAnswer(m, &c)
		}
	}
}

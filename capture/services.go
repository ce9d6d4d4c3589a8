package capture

import (
	"net/netip"
	"strings"

	"github.com/oncrpc/oncrpc/portmap"
	"github.com/oncrpc/oncrpc/portmap/rpcb"
	"github.com/oncrpc/oncrpc/xdr"
)

// maxTable is the size of the largest portmapper's table that is learned from.
const maxTable = 1 << 20

// A service is a version of a program.
type service struct{ prog, vers uint32 }

// serves reports whether e is known to be an RPC server.
func (d *Decoder) serves(e endpoint) bool {
	const nfsPort = 2049
	return e.port == rpcb.PMAP_PORT || e.port == nfsPort || d.services.get(e) != nil
}

func (d *Decoder) learn(e endpoint, s service) {
	if e.port != 0 {
		known, _ := d.services.put(e, d.now)
		*known = s
	}
}

func decodes(body []byte, v any) bool {
	_, err := xdr.Options{}.Consume(body[:min(len(body), maxTable)], v)
	return err == nil
}

// noteQuestion remembers which service a call to the portmapper asks for.
func (c *call) noteQuestion(m *Message) {
	switch {
	case m.Vers == rpcb.PMAP_VERS && m.Num == rpcb.PMAPPROC_GETPORT:
		var q rpcb.Mapping
		if decodes(m.Body, &q) {
			c.sought, c.soughtTCP = service{q.Prog, q.Vers}, q.Prot == rpcb.IPPROTO_TCP
		}
	case m.Vers != rpcb.PMAP_VERS && (m.Num == rpcb.RPCBPROC_GETADDR || m.Num == rpcb.RPCBPROC_GETVERSADDR):
		var q rpcb.Rpcb
		if decodes(m.Body, &q) { // the answer is for the transport of the question
			c.sought, c.soughtTCP = service{q.Prog, q.Vers}, m.TCP
		}
	}
}

// noteAnswer learns the addresses in a reply from the portmapper.
func (d *Decoder) noteAnswer(m *Message, c *call) {
	atPort := func(port uint32, tcp bool, s service) {
		d.learn(endpointOf(netip.AddrPortFrom(m.Src.Addr(), uint16(port)), tcp), s)
	}
	atAddr := func(uaddr string, tcp bool, s service) {
		if ap, err := portmap.ParseAddr(uaddr); err == nil && ap.Addr().IsUnspecified() {
			atPort(uint32(ap.Port()), tcp, s)
		} else if err == nil {
			d.learn(endpointOf(ap, tcp), s)
		}
	}
	var (
		port     uint32
		uaddr    string
		mappings rpcb.Pmaplist
		entries  rpcb.RpcbList
	)
	switch old, dump := c.vers == rpcb.PMAP_VERS, c.proc == rpcb.PMAPPROC_DUMP; {
	case dump && old && decodes(m.Body, &mappings):
		for _, row := range mappings {
			atPort(row.Map.Port, row.Map.Prot == rpcb.IPPROTO_TCP, service{row.Map.Prog, row.Map.Vers})
		}
	case dump && !old && decodes(m.Body, &entries):
		for _, row := range entries {
			atAddr(row.Map.Addr, strings.HasPrefix(row.Map.Netid, "tcp"), service{row.Map.Prog, row.Map.Vers})
		}
	case c.sought.prog == 0:
	case old && decodes(m.Body, &port):
		atPort(port, c.soughtTCP, c.sought)
	case !old && decodes(m.Body, &uaddr):
		atAddr(uaddr, c.soughtTCP, c.sought)
	}
}

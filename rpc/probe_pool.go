package rpc

import "slices"

// A poolProbe is a probe on every client of a Pool. The Pool's mutex guards it.
type poolProbe struct {
	Probe
	detach map[*member]func()
}

func (pp *poolProbe) attachTo(m *member) {
	if m.client != nil {
		pp.detach[m] = m.client.Attach(pp.Probe)
	}
}

// Attach is [Client.Attach] for all members, present and future. A call that
// moves to another member is seen once on each, and so are the calls of
// procedure 0 to a member that is set aside.
func (p *Pool) Attach(probe Probe) (detach func()) {
	probe.Procs = slices.Clone(probe.Procs)
	pp := &poolProbe{probe, map[*member]func(){}}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.probes = append(p.probes, pp)
	for _, m := range p.members {
		pp.attachTo(m)
	}
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.probes = slices.DeleteFunc(p.probes, func(other *poolProbe) bool { return other == pp })
		for _, detach := range pp.detach {
			detach()
		}
	}
}

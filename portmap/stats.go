package portmap

import (
	"slices"
	"sync"

	"github.com/oncrpc/oncrpc/portmap/rpcb"
)

// maxStatRows bounds each list in the statistics, as anyone can ask for any program.
const maxStatRows = 256

// stats holds what GETSTAT reports. Its methods take the version of the protocol
// that was used.
type stats struct {
	mu      sync.Mutex
	byVers  rpcb.StatByVers
	lookups [rpcb.RPCBVERS_STAT]map[slot]int // index into Addrinfo
}

func (s *stats) call(vers, num uint32) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.byVers[vers-rpcb.PMAP_VERS].Info[num]++
}

// changed counts a successful SET or UNSET.
func (s *stats) changed(vers, num uint32) {
	s.mu.Lock()
	defer s.mu.Unlock()
	stat := &s.byVers[vers-rpcb.PMAP_VERS]
	tally(num == rpcb.RPCBPROC_SET, &stat.Setinfo, &stat.Unsetinfo)
}

func (s *stats) lookedUp(vers uint32, what slot, found bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	rows, index := &s.byVers[vers-rpcb.PMAP_VERS].Addrinfo, &s.lookups[vers-rpcb.PMAP_VERS]
	i, listed := (*index)[what]
	if !listed {
		if i = len(*rows); i == maxStatRows {
			return
		} else if i == 0 {
			*index = map[slot]int{}
		}
		*rows, (*index)[what] = append(*rows, rpcb.AddrStat{Prog: what.prog, Vers: what.vers, Netid: what.netid}), i
	}
	tally(found, &(*rows)[i].Success, &(*rows)[i].Failure)
}

func (s *stats) forwarded(from caller, call *rpcb.CallArgs, answered bool) {
	netid := from.netid
	s.mu.Lock()
	defer s.mu.Unlock()
	rows := &s.byVers[from.Vers-rpcb.PMAP_VERS].Rmtinfo
	i := slices.IndexFunc(*rows, func(r rpcb.RmtcallStat) bool {
		return r.Prog == call.Prog && r.Vers == call.Vers && r.Proc == call.Proc && r.Netid == netid
	})
	if i < 0 {
		if i = len(*rows); i == maxStatRows {
			return
		}
		*rows = append(*rows, rpcb.RmtcallStat{Prog: call.Prog, Vers: call.Vers, Proc: call.Proc, Netid: netid})
	}
	row := &(*rows)[i]
	tally(answered, &row.Success, &row.Failure)
	if from.Num == rpcb.RPCBPROC_INDIRECT {
		row.Indirect++
	}
}

func tally(condition bool, yes, no *int32) {
	if condition {
		*yes++
	} else {
		*no++
	}
}

func (s *stats) report() *rpcb.StatByVers {
	s.mu.Lock()
	defer s.mu.Unlock()
	report := s.byVers
	for i := range report {
		report[i].Addrinfo, report[i].Rmtinfo = slices.Clone(report[i].Addrinfo), slices.Clone(report[i].Rmtinfo)
	}
	return &report
}

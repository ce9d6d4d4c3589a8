package portmap

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/oncrpc/oncrpc/portmap/rpcb"
)

const (
	defaultMaxMappings = 4096
	maxNetid           = 128 // RFC 5665, section 5.1
	maxAddr            = 108 // the longest path of a Unix socket
)

var errTableFull = errors.New("MaxMappings is reached")

// A table holds the mappings of all three versions of the protocol.
type table struct {
	limit int

	mu       sync.RWMutex
	programs map[uint32][]Mapping // each sorted by bySlot
	size     int
	listing  rpcb.RpcbList // of all programs, or nil after a change
}

func bySlot(a, b Mapping) int {
	return cmp.Or(cmp.Compare(a.Vers, b.Vers), cmp.Compare(a.Netid, b.Netid))
}

// check refuses what no client could use, and what rpcinfo should not print.
func (m Mapping) check() error {
	for _, field := range []struct {
		name, text string
		limit      int
	}{{"netid", m.Netid, maxNetid}, {"address", m.Addr, maxAddr}} {
		if field.text == "" || len(field.text) > field.limit || !graphic(field.text) {
			return fmt.Errorf("the %s must be 1 to %d bytes of printable text", field.name, field.limit)
		}
	}
	if !overIP(m.Netid) {
		return nil
	}
	ap, err := ParseAddr(m.Addr)
	if err == nil && ap.Port() == 0 {
		err = errors.New("the port is 0")
	}
	return err
}

func graphic(s string) bool {
	return utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool { return !unicode.IsGraphic(r) })
}

// set adds m, unless it is there. The superuser is not held to the limit, so that
// other users cannot lock system services out.
func (t *table) set(m Mapping) error {
	if err := m.check(); err != nil {
		return err
	}
	// Decoded strings may share their memory with the rest of the call.
	m.Netid, m.Addr = strings.Clone(m.Netid), strings.Clone(m.Addr)
	t.mu.Lock()
	defer t.mu.Unlock()
	rows := t.programs[m.Prog]
	i, taken := slices.BinarySearchFunc(rows, m, bySlot)
	switch {
	case taken && rows[i].Addr == m.Addr:
		return nil
	case taken:
		return fmt.Errorf("it is already at %s", rows[i].Addr)
	case t.size >= t.limit && (m.Owner != superuser || t.size >= 2*t.limit):
		return errTableFull
	}
	t.programs[m.Prog] = slices.Insert(rows, i, m)
	t.size++
	t.listing = nil
	return nil
}

// unset removes a version from the given transports, or from all if there are
// none, as far as user may. It counts what it removed and what it could not.
func (t *table) unset(prog, vers uint32, user string, netids ...string) (removed, denied int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	rows := slices.DeleteFunc(t.programs[prog], func(m Mapping) bool {
		switch {
		case m.Vers != vers || len(netids) > 0 && !slices.Contains(netids, m.Netid):
			return false
		case user != superuser && user != m.Owner:
			denied++
			return false
		}
		removed++
		return true
	})
	if removed == 0 {
		return 0, denied
	}
	t.size -= removed
	t.listing = nil
	if len(rows) == 0 {
		delete(t.programs, prog)
	} else {
		t.programs[prog] = slices.Clone(rows) // lets go of spare capacity
	}
	return removed, denied
}

// find returns the mapping in a slot or, unless exact is set, that of the newest
// other version.
func (t *table) find(want slot, exact bool) (Mapping, bool) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	rows := t.programs[want.prog]
	if i, ok := slices.BinarySearchFunc(rows, Mapping{Vers: want.vers, Netid: want.netid}, bySlot); ok {
		return rows[i], true
	}
	if !exact {
		for _, m := range slices.Backward(rows) {
			if m.Netid == want.netid {
				return m, true
			}
		}
	}
	return Mapping{}, false
}

// program returns the mappings of one program, by version and netid.
func (t *table) program(prog uint32) []Mapping {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return slices.Clone(t.programs[prog])
}

// all returns the mappings by program, version and netid. Callers share the list,
// and must not change it.
func (t *table) all() rpcb.RpcbList {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.listing == nil {
		t.listing = make(rpcb.RpcbList, 0, t.size)
		for _, prog := range slices.Sorted(maps.Keys(t.programs)) {
			for _, m := range t.programs[prog] {
				t.listing = append(t.listing, rpcb.RpcbRow{Map: rpcb.Rpcb(m)})
			}
		}
	}
	return t.listing
}

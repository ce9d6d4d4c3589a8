package rpc

import (
	"encoding/binary"
	"fmt"
	"os"

	"github.com/oncrpc/oncrpc/xdr"
)

const (
	maxMachineName = 255
	maxGroups      = 16
	nobody         = 65534
)

// SysCred is an AUTH_SYS credential: the Unix identity that a caller claims.
// Nothing proves the claim.
type SysCred struct {
	Stamp    uint32 // any number
	Machine  string // at most 255 bytes
	UID, GID uint32
	Groups   []uint32 // at most 16
}

// ProcessCred returns the identity of this process, cut to the 16 groups that
// fit. Where there are no user IDs, as on Windows, it is that of nobody (65534).
func ProcessCred() SysCred {
	host, _ := os.Hostname()    // the name is informative only
	groups, _ := os.Getgroups() // not every system has groups
	return processCred(host, os.Geteuid(), os.Getegid(), groups)
}

func processCred(host string, uid, gid int, groups []int) SysCred {
	c := SysCred{Machine: host[:min(len(host), maxMachineName)], UID: uint32(uid), GID: uint32(gid)}
	if uid == -1 {
		c.UID, c.GID = nobody, nobody
	}
	for _, g := range groups[:min(len(groups), maxGroups)] {
		c.Groups = append(c.Groups, uint32(g))
	}
	return c
}

// Auth encodes the credential for use in calls.
func (c SysCred) Auth() (Auth, error) {
	if len(c.Groups) > maxGroups {
		return nil, fmt.Errorf("rpc: AUTH_SYS carries at most %d groups, not %d", maxGroups, len(c.Groups))
	}
	b, err := xdr.AppendString(xdr.AppendUint32(nil, c.Stamp), c.Machine, maxMachineName)
	if err != nil {
		return nil, fmt.Errorf("rpc: AUTH_SYS machine name: %w", err)
	}
	for _, n := range append([]uint32{c.UID, c.GID, uint32(len(c.Groups))}, c.Groups...) {
		b = xdr.AppendUint32(b, n)
	}
	return OpaqueAuth{AuthSys, b}, nil
}

// splitSysCred checks an AUTH_SYS body without allocating. ids holds the user,
// the group, the count of further groups, and those.
func splitSysCred(b []byte) (machine, ids []byte, ok bool) {
	if len(b) < 8 {
		return nil, nil, false
	}
	size := binary.BigEndian.Uint32(b[4:])
	end := 8 + (int(size)+3)&^3
	if size > maxMachineName || len(b) < end+12 {
		return nil, nil, false
	}
	groups := binary.BigEndian.Uint32(b[end+8:])
	if groups > maxGroups || len(b) < end+12+4*int(groups) {
		return nil, nil, false
	}
	return b[8 : 8+size], b[end : end+12+4*int(groups)], true
}

// Sys decodes an AUTH_SYS credential, and reports whether a is one.
func (a OpaqueAuth) Sys() (SysCred, bool) {
	machine, ids, ok := splitSysCred(a.Body)
	if !ok || a.Flavor != AuthSys {
		return SysCred{}, false
	}
	word := binary.BigEndian.Uint32
	c := SysCred{Stamp: word(a.Body), Machine: string(machine), UID: word(ids), GID: word(ids[4:])}
	for ids = ids[12:]; len(ids) > 0; ids = ids[4:] {
		c.Groups = append(c.Groups, word(ids))
	}
	return c, true
}

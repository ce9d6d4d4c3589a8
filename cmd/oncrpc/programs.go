package main

import (
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// wellKnown names the common programs on machines without /etc/rpc, in the format
// of that file.
const wellKnown = `
portmapper 100000 portmap rpcbind
rstatd     100001 rstat
rusersd    100002 rusers
nfs        100003
ypserv     100004 nis
mountd     100005 mount
ypbind     100007
walld      100008
yppasswdd  100009
rquotad    100011 rquota
sprayd     100012
nlockmgr   100021 nlm
status     100024 statd
bootparam  100026
ypupdated  100028
keyserv    100029
ypxfrd     100069
nfs_acl    100227
pcnfsd     150001
`

// programNames relates program numbers to names.
type programNames struct {
	name   map[uint32]string
	number map[string]uint32 // with aliases, in lower case
}

var programs = sync.OnceValue(func() programNames {
	local, _ := os.ReadFile("/etc/rpc") // many systems have none
	return parseProgramNames(string(local) + wellKnown)
})

// parseProgramNames reads lines of a name, a number and aliases. The first
// mention of a name or number counts.
func parseProgramNames(text string) programNames {
	p := programNames{map[uint32]string{}, map[string]uint32{}}
	for _, line := range slices.Backward(strings.Split(text, "\n")) {
		line, _, _ = strings.Cut(line, "#")
		fields := strings.Fields(line)
		if len(fields) < 2 {
			continue
		}
		number, ok := parseNumber(fields[1])
		if !ok {
			continue
		}
		p.name[number] = fields[0]
		for _, name := range slices.Delete(fields, 1, 2) {
			p.number[strings.ToLower(name)] = number
		}
	}
	return p
}

func (p programNames) all() []string { return slices.Sorted(maps.Keys(p.number)) }

// parseProgram takes a program's number or name.
func parseProgram(arg string) (uint32, error) {
	number, ok := parseNumber(arg)
	if !ok {
		if number, ok = programs().number[strings.ToLower(arg)]; !ok {
			return 0, usagef("unknown program %q: give a 32-bit number, or a name such as nfs", arg)
		}
	}
	return number, nil
}

// parseNumber takes decimal, or hexadecimal after 0x.
func parseNumber(s string) (uint32, bool) {
	base := 10
	if digits, hex := strings.CutPrefix(strings.ToLower(s), "0x"); hex {
		s, base = digits, 16
	}
	n, err := strconv.ParseUint(s, base, 32)
	return uint32(n), err == nil
}

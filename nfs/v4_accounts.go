package nfs

import (
	"cmp"
	"math"
	"os/user"
	"strconv"
	"strings"
	"sync"
)

const (
	nobody      = 65534
	maxAccounts = 4096
)

type accountKind int

const (
	users accountKind = iota
	groups
)

// accounts translates between IDs and the owners of NFSv4, which are numbers in
// decimal or else names such as alice@example.com. As in a tar file, a name stands
// for the local account of that name.
type accounts struct {
	mu     sync.Mutex
	known  [2]map[string]account
	domain string // the server's, once it has shown one
}

type account struct {
	id   uint32
	name string
}

// id returns the ID of an owner, and its name unless it is a number.
func (a *accounts) id(kind accountKind, owner []byte) (uint32, string) {
	if id, ok := decimal(owner); ok {
		return id, ""
	}
	a.mu.Lock()
	found, ok := a.known[kind][string(owner)]
	a.mu.Unlock()
	if ok {
		return found.id, found.name
	}
	name := string(owner)
	local, domain, _ := strings.Cut(name, "@")
	found = account{localID(kind, local), name}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.known[kind] == nil || len(a.known[kind]) >= maxAccounts {
		a.known[kind] = make(map[string]account)
	}
	if len(name) <= maxAccountName {
		a.known[kind][name], a.domain = found, cmp.Or(a.domain, domain)
	}
	return found.id, name
}

const maxAccountName = 1024

func decimal(text []byte) (uint32, bool) {
	var n uint64
	for _, c := range text {
		if n = 10*n + uint64(c-'0'); c-'0' > 9 || n > math.MaxUint32 {
			return 0, false
		}
	}
	return uint32(n), len(text) > 0
}

func localID(kind accountKind, name string) uint32 {
	var text string
	switch {
	case strings.Contains(name, "\x00"): // C would stop there
	case kind == users:
		if u, err := user.Lookup(name); err == nil {
			text = u.Uid
		}
	default:
		if g, err := user.LookupGroup(name); err == nil {
			text = g.Gid
		}
	}
	if id, ok := decimal([]byte(text)); ok {
		return id
	}
	return nobody
}

// name returns the owner for an ID, and whether that is a name. It is the number
// unless a name is wanted and there is one.
func (a *accounts) name(kind accountKind, id uint32, wanted bool) (string, bool) {
	number, name := strconv.FormatUint(uint64(id), 10), ""
	switch {
	case !wanted:
	case kind == users:
		if u, err := user.LookupId(number); err == nil {
			name = u.Username
		}
	default:
		if g, err := user.LookupGroupId(number); err == nil {
			name = g.Name
		}
	}
	if name == "" {
		return number, false
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	return strings.TrimSuffix(name+"@"+a.domain, "@"), true
}

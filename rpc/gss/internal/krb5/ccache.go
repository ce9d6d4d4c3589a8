package krb5

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"
	"golang.org/x/crypto/cryptobyte"
)

// A Ticket lets a client prove its name to one server.
type Ticket struct {
	client, server Name
	key            types.EncryptionKey
	encoded        []byte
	end            time.Time     // by the KDC's clock
	offset         time.Duration // of that clock from ours
}

// Client returns whom the ticket names.
func (t *Ticket) Client() string { return t.client.String() }

// Expires returns the end of the ticket, by this machine's clock.
func (t *Ticket) Expires() time.Time { return t.end.Add(-t.offset) }

// A cache is the content of a ticket cache.
type cache struct {
	path    string
	owner   Name
	tickets []*Ticket
	cut     bool // the last ticket is incomplete, as while another program adds it
}

func loadCache(conf *config, name string) (*cache, error) {
	kind, path := conf.fileName(name, "KRB5CCNAME", "default_ccache_name", "/tmp/krb5cc_%{uid}")
	switch {
	case kind == "DIR" && strings.HasPrefix(path, ":"):
		path = path[1:]
	case kind == "DIR":
		primary, err := readFile(filepath.Join(path, "primary"))
		if err != nil {
			primary = []byte("tkt")
		}
		path = filepath.Join(path, filepath.Base(strings.TrimSpace(string(primary))))
	case kind != "FILE":
		return nil, fmt.Errorf("%w: the ticket cache %q is not a file; set KRB5CCNAME to FILE:path and run kinit", ErrNoTicket, kind+":"+path)
	}
	data, err := readFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w: there is no ticket cache %s; run kinit", ErrNoTicket, path)
	} else if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNoTicket, err)
	}
	c, ok := parseCache(data)
	if !ok {
		return nil, fmt.Errorf("%w: %s is not a ticket cache of version 3 or 4; run kinit", ErrNoTicket, path)
	}
	c.path = path
	return c, nil
}

// A cacheReader reads the fields of MIT's file format. gokrb5's reader panics on a
// file that is being added to, allocates whatever a damaged one claims, and hides
// the offset of the KDC's clock.
type cacheReader struct{ cryptobyte.String }

func parseCache(data []byte) (*cache, bool) {
	const version3, version4, offsetTag = 0x0503, 0x0504, 1
	var (
		r       = cacheReader{data}
		c       cache
		version uint16
		header  cryptobyte.String
		offset  time.Duration
	)
	if r.ReadUint16(&version); version != version3 && (version != version4 || !r.ReadUint16LengthPrefixed(&header)) {
		return nil, false
	}
	for !header.Empty() {
		var tag uint16
		var field cryptobyte.String
		if !header.ReadUint16(&tag) || !header.ReadUint16LengthPrefixed(&field) {
			return nil, false
		}
		if seconds := uint32(0); tag == offsetTag && field.ReadUint32(&seconds) {
			offset = time.Duration(int32(seconds)) * time.Second
		}
	}
	if !r.name(&c.owner) || c.owner.isZero() {
		return nil, false
	}
	for !r.Empty() && !c.cut {
		t := &Ticket{offset: offset}
		if c.cut = !r.ticket(t, version == version3); !c.cut && t.client.equal(c.owner) && t.key.KeyValue != nil {
			c.tickets = append(c.tickets, t)
		}
	}
	return &c, true
}

func (r *cacheReader) data(b *[]byte) bool {
	var n uint32
	return r.ReadUint32(&n) && r.ReadBytes(b, int(n))
}

func (r *cacheReader) name(n *Name) bool {
	var count uint32
	var text []byte
	if !r.Skip(4) || !r.ReadUint32(&count) || !r.data(&text) {
		return false
	}
	n.realm = string(text)
	for range count {
		if !r.data(&text) {
			return false
		}
		n.parts = append(n.parts, string(text))
	}
	return true
}

// skipList passes over addresses or authorization data.
func (r *cacheReader) skipList() bool {
	var count uint32
	var item []byte
	ok := r.ReadUint32(&count)
	for ; ok && count > 0; count-- {
		ok = r.Skip(2) && r.data(&item)
	}
	return ok
}

// ticket reads an entry. It leaves out the key of one that is not for use.
func (r *cacheReader) ticket(t *Ticket, typeTwice bool) bool {
	const invalid = 1 << 24
	var (
		keyType     uint16
		userToUser  uint8
		end, flags  uint32
		key, second []byte
	)
	ok := r.name(&t.client) && r.name(&t.server) && r.ReadUint16(&keyType) && (!typeTwice || r.Skip(2)) && r.data(&key) &&
		r.Skip(8) && r.ReadUint32(&end) && r.Skip(4) && r.ReadUint8(&userToUser) && r.ReadUint32(&flags) &&
		r.skipList() && r.skipList() && r.data(&t.encoded) && r.data(&second)
	t.end = time.Unix(int64(end), 0)
	if userToUser == 0 && flags&invalid == 0 && len(key) > 0 {
		t.key = types.EncryptionKey{KeyType: int32(keyType), KeyValue: key}
	}
	return ok
}

// find returns the ticket for a server that lasts longest, or nil.
func (c *cache) find(server Name) (best *Ticket) {
	for _, t := range c.tickets {
		if c.isFor(t, server) && (best == nil || !t.end.Before(best.end)) {
			best = t
		}
	}
	return best
}

// isFor reports whether t is for a server, whose realm may be open. MIT's library
// files a ticket without a realm if it left that to the KDCs.
func (c *cache) isFor(t *Ticket, server Name) bool {
	switch {
	case !slices.Equal(t.server.parts, server.parts):
		return false
	case server.realm == "":
		return t.server.realm == "" || t.server.realm == c.owner.realm
	case t.server.realm == "":
		var issued messages.Ticket
		return decode(&issued, t.encoded) == nil && issued.Realm == server.realm
	}
	return t.server.realm == server.realm
}

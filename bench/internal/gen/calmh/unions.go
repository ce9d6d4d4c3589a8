package calmh

import (
	"errors"
	"io"
	"slices"

	"github.com/calmh/xdr"
)

var errNoArm = errors.New("no union arm")

// resize reads a count and gives s that length.
func resize[T any](u *xdr.Unmarshaller, s []T) []T {
	n := int(u.UnmarshalUint32())
	if n < 0 || n > len(u.Data)/4 {
		u.Error = io.ErrUnexpectedEOF
		return nil
	}
	if n > cap(s) {
		return make([]T, n)
	}
	return s[:n]
}

// extend lengthens s by one and returns its last element.
func extend[T any](s *[]T) *T {
	*s = slices.Grow(*s, 1)[:len(*s)+1]
	return &(*s)[len(*s)-1]
}

type maybeAttr struct {
	present bool
	attr    Fattr3
}

func (a *maybeAttr) marshal(m *xdr.Marshaller) {
	if m.MarshalBool(a.present); a.present {
		m.Error = a.attr.MarshalXDRInto(m)
	}
}

func (a *maybeAttr) unmarshal(u *xdr.Unmarshaller) {
	if a.present = u.UnmarshalBool(); a.present {
		u.Error = a.attr.UnmarshalXDRFrom(u)
	}
}

type dirEntry struct {
	fileid, cookie uint64
	name           string
	attr           maybeAttr
	hasHandle      bool
	handle         []byte
}

// DirReply is dir_reply.
type DirReply struct {
	status   uint32
	attr     maybeAttr
	verifier [8]byte
	entries  []dirEntry
	eof      bool
}

// MarshalXDRInto encodes v.
func (v *DirReply) MarshalXDRInto(m *xdr.Marshaller) error {
	m.MarshalUint32(v.status)
	v.attr.marshal(m)
	m.MarshalRaw(v.verifier[:])
	for i := range v.entries {
		e := &v.entries[i]
		m.MarshalUint32(1)
		m.MarshalUint64(e.fileid)
		m.MarshalString(e.name)
		m.MarshalUint64(e.cookie)
		e.attr.marshal(m)
		if m.MarshalBool(e.hasHandle); e.hasHandle {
			m.MarshalBytes(e.handle)
		}
	}
	m.MarshalUint32(0)
	m.MarshalBool(v.eof)
	return m.Error
}

// UnmarshalXDRFrom decodes v.
func (v *DirReply) UnmarshalXDRFrom(u *xdr.Unmarshaller) error {
	v.status = u.UnmarshalUint32()
	v.attr.unmarshal(u)
	copy(v.verifier[:], u.UnmarshalRaw(8))
	for v.entries = v.entries[:0]; u.UnmarshalBool(); {
		e := extend(&v.entries)
		e.fileid, e.name, e.cookie = u.UnmarshalUint64(), u.UnmarshalString(), u.UnmarshalUint64()
		e.attr.unmarshal(u)
		if e.hasHandle = u.UnmarshalBool(); e.hasHandle {
			e.handle = u.UnmarshalBytesMax(64)
		}
	}
	v.eof = u.UnmarshalBool()
	return u.Error
}

const (
	opAccess   = 3
	opGetattr  = 9
	opGetfh    = 10
	opLookup   = 15
	opPutfh    = 22
	opRead     = 25
	opSequence = 53
)

// An operation's arms share its fields, as they would in a C union.
type operation struct {
	op     uint32
	words  [3]uint32
	id     [16]byte
	offset uint64
	cache  bool
	bitmap []uint32
	name   string
	handle []byte
}

// Compound is compound.
type Compound struct {
	tag   string
	minor uint32
	ops   []operation
}

// MarshalXDRInto encodes v.
func (v *Compound) MarshalXDRInto(m *xdr.Marshaller) error {
	m.MarshalString(v.tag)
	m.MarshalUint32(v.minor)
	m.MarshalUint32(uint32(len(v.ops)))
	for i := range v.ops {
		o := &v.ops[i]
		switch m.MarshalUint32(o.op); o.op {
		case opAccess:
			m.MarshalUint32(o.words[0])
		case opGetattr:
			m.MarshalUint32(uint32(len(o.bitmap)))
			for _, word := range o.bitmap {
				m.MarshalUint32(word)
			}
		case opGetfh:
		case opLookup:
			m.MarshalString(o.name)
		case opPutfh:
			m.MarshalBytes(o.handle)
		case opRead:
			m.MarshalUint32(o.words[0])
			m.MarshalRaw(o.id[:12])
			m.MarshalUint64(o.offset)
			m.MarshalUint32(o.words[1])
		case opSequence:
			m.MarshalRaw(o.id[:])
			m.MarshalUint32(o.words[0])
			m.MarshalUint32(o.words[1])
			m.MarshalUint32(o.words[2])
			m.MarshalBool(o.cache)
		default:
			return errNoArm
		}
	}
	return m.Error
}

// UnmarshalXDRFrom decodes v.
func (v *Compound) UnmarshalXDRFrom(u *xdr.Unmarshaller) error {
	v.tag, v.minor, v.ops = u.UnmarshalString(), u.UnmarshalUint32(), resize(u, v.ops)
	for i := range v.ops {
		o := &v.ops[i]
		switch o.op = u.UnmarshalUint32(); o.op {
		case opAccess:
			o.words[0] = u.UnmarshalUint32()
		case opGetattr:
			o.bitmap = resize(u, o.bitmap)
			for j := range o.bitmap {
				o.bitmap[j] = u.UnmarshalUint32()
			}
		case opGetfh:
		case opLookup:
			o.name = u.UnmarshalString()
		case opPutfh:
			o.handle = u.UnmarshalBytesMax(128)
		case opRead:
			o.words[0] = u.UnmarshalUint32()
			copy(o.id[:], u.UnmarshalRaw(12))
			o.offset, o.words[1] = u.UnmarshalUint64(), u.UnmarshalUint32()
		case opSequence:
			copy(o.id[:], u.UnmarshalRaw(16))
			o.words[0], o.words[1], o.words[2] = u.UnmarshalUint32(), u.UnmarshalUint32(), u.UnmarshalUint32()
			o.cache = u.UnmarshalBool()
		default:
			return errNoArm
		}
	}
	return u.Error
}

// Accounts is accounts.
type Accounts struct{ list []account }

// MarshalXDRInto encodes v.
func (v *Accounts) MarshalXDRInto(m *xdr.Marshaller) error {
	for i := range v.list {
		m.MarshalUint32(1)
		m.Error = v.list[i].MarshalXDRInto(m)
	}
	m.MarshalUint32(0)
	return m.Error
}

// UnmarshalXDRFrom decodes v.
func (v *Accounts) UnmarshalXDRFrom(u *xdr.Unmarshaller) error {
	for v.list = v.list[:0]; u.UnmarshalBool(); {
		u.Error = extend(&v.list).UnmarshalXDRFrom(u)
	}
	return u.Error
}

type variant struct {
	kind  uint32
	words [2]uint32
	large uint64
	text  string
}

// Variants is variants.
type Variants struct{ values []variant }

// MarshalXDRInto encodes v.
func (v *Variants) MarshalXDRInto(m *xdr.Marshaller) error {
	m.MarshalUint32(uint32(len(v.values)))
	for i := range v.values {
		e := &v.values[i]
		switch m.MarshalUint32(e.kind); e.kind {
		case 0:
		case 1:
			m.MarshalUint32(e.words[0])
		case 2:
			m.MarshalUint64(e.large)
		case 3:
			m.MarshalString(e.text)
		case 4:
			m.MarshalUint32(e.words[0])
			m.MarshalUint32(e.words[1])
		default:
			return errNoArm
		}
	}
	return m.Error
}

// UnmarshalXDRFrom decodes v.
func (v *Variants) UnmarshalXDRFrom(u *xdr.Unmarshaller) error {
	v.values = resize(u, v.values)
	for i := range v.values {
		e := &v.values[i]
		switch e.kind = u.UnmarshalUint32(); e.kind {
		case 0:
		case 1:
			e.words[0] = u.UnmarshalUint32()
		case 2:
			e.large = u.UnmarshalUint64()
		case 3:
			e.text = u.UnmarshalString()
		case 4:
			e.words[0], e.words[1] = u.UnmarshalUint32(), u.UnmarshalUint32()
		default:
			return errNoArm
		}
	}
	return u.Error
}

// Package rasky is the benchmark's messages for rasky/go-xdr, which codes by
// reflection. Plain structs are those that rpcgen made; the others need its tags.
package rasky

import (
	xdr "github.com/rasky/go-xdr/xdr2"

	"github.com/oncrpc/oncrpc/bench/internal/gen/generic"
	"github.com/oncrpc/oncrpc/bench/internal/loop"
)

type (
	maybeAttr struct {
		Present bool           `xdr:"union"`
		Attr    generic.Fattr3 `xdr:"unioncase=1"`
	}
	maybeHandle struct {
		Present bool   `xdr:"union"`
		Handle  []byte `xdr:"unioncase=1"`
	}
	dirEntry struct {
		Fileid uint64
		Name   string
		Cookie uint64
		Attr   maybeAttr
		Handle maybeHandle
		Next   *dirEntry `xdr:"optional"`
	}
	dirReply struct {
		Status   uint32
		Attr     maybeAttr
		Verifier [8]byte
		Entries  *dirEntry `xdr:"optional"`
		EOF      bool
	}
	operation struct {
		Op       int32                `xdr:"union"`
		Access   uint32               `xdr:"unioncase=3"`
		Bitmap   []uint32             `xdr:"unioncase=9"`
		Name     string               `xdr:"unioncase=15"`
		Handle   []byte               `xdr:"unioncase=22"`
		Read     generic.ReadArgs     `xdr:"unioncase=25"`
		Sequence generic.SequenceArgs `xdr:"unioncase=53"`
	}
	compound struct {
		Tag   string
		Minor uint32
		Ops   []operation
	}
	account struct {
		Login, FullName, Home, Shell string
		Next                         *account `xdr:"optional"`
	}
	accounts struct {
		First *account `xdr:"optional"`
	}
	variant struct {
		Kind  int32             `xdr:"union"`
		Small int32             `xdr:"unioncase=1"`
		Large int64             `xdr:"unioncase=2"`
		Text  string            `xdr:"unioncase=3"`
		When  generic.Timestamp `xdr:"unioncase=4"`
	}
	variants struct{ Values []variant }
)

// Loops calls the package's Marshal and Unmarshal.
var Loops = loop.Table{
	"pair":       loops[generic.Pair](),
	"ints":       loops[generic.Ints](),
	"fattr3":     loops[generic.Fattr3](),
	"dir_reply":  loops[dirReply](),
	"compound":   loops[compound](),
	"write_args": loops[generic.WriteArgs](),
	"floats":     loops[generic.Floats](),
	"doubles":    loops[generic.Doubles](),
	"hypers":     loops[generic.Hypers](),
	"readings":   loops[generic.Readings](),
	"accounts":   loops[accounts](),
	"variants":   loops[variants](),
}

func loops[T any]() loop.Funcs[T] {
	encode := func(fresh bool) loop.Func[T] {
		return func(n int, v *T, b []byte) (_ []byte, err error) {
			s := new(loop.Stream)
			for ; n > 0 && err == nil; n-- {
				if fresh {
					b = make([]byte, len(b))
				}
				_, err = xdr.Marshal(s.Writer(b), v)
			}
			return s.Written(), err
		}
	}
	decode := func(fresh bool) loop.Func[T] {
		return func(n int, v *T, b []byte) (_ []byte, err error) {
			s := new(loop.Stream)
			for ; n > 0 && err == nil; n-- {
				if fresh {
					*v = *new(T)
				}
				_, err = xdr.Unmarshal(s.Reader(b), v)
			}
			return nil, err
		}
	}
	return loop.Funcs[T]{loop.Encode: encode(false), loop.Marshal: encode(true), loop.Decode: decode(false), loop.Fresh: decode(true)}
}

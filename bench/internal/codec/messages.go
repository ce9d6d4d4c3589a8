package codec

import (
	"fmt"
	"math/rand/v2"

	gen "github.com/oncrpc/oncrpc/bench/internal/gen/generic"
	"github.com/oncrpc/oncrpc/xdr"
)

// A message is the subject of several rows. Each implementation gets its value
// by decoding wire.
type message struct {
	name    string
	typ     string // in the .x file
	wire    []byte
	opaques bool // it has some that a decoder may alias

	goal goal
}

// A goal is how many times faster than the fastest peer specialized code should
// be, and how near to the floor. Zero sets no target.
type goal struct {
	encode, decode, fresh float64
	ofCopy, ofClone       float64
	overGeneric           float64
	freshAllocs           float64

	// short is the message with little data, which aliasing should take as long to decode.
	short []byte
	// everyWay extends the ratios to the functions of package xdr and to new buffers.
	everyWay bool
}

var wideGoal = goal{encode: 2, decode: 2, fresh: 2, everyWay: true}

func encoded(v any) []byte {
	wire, err := xdr.Marshal(v)
	if err != nil {
		panic(err) // the values are fixed
	}
	return wire
}

// fill returns n values from a seeded source.
func fill[T any](n int, value func(r *rand.Rand) T) []T {
	r := rand.New(rand.NewPCG(1, uint64(n)))
	values := make([]T, n)
	for i := range values {
		values[i] = value(r)
	}
	return values
}

func data(n int) []byte { return fill(n, func(r *rand.Rand) byte { return byte(r.Uint32()) }) }

// word returns between least and most small letters.
func word(r *rand.Rand, least, most int) string {
	letters := make([]byte, least+r.IntN(most-least+1))
	for i := range letters {
		letters[i] = 'a' + byte(r.IntN(26))
	}
	return string(letters)
}

func timestamp(r *rand.Rand) gen.Timestamp {
	return gen.Timestamp{Seconds: r.Uint32(), Nseconds: r.Uint32N(1e9)}
}

func attributes(r *rand.Rand) gen.Fattr3 {
	return gen.Fattr3{
		Kind: gen.FT_REG, Mode: 0o644, Nlink: 1, Uid: 1000, Gid: 100,
		Size: r.Uint64(), Used: r.Uint64(), Rdev: gen.Device{MajorNumber: 8, MinorNumber: 2}, Fsid: 7, Fileid: r.Uint64(),
		Atime: timestamp(r), Mtime: timestamp(r), Ctime: timestamp(r),
	}
}

func ints(n int, g goal) message {
	if n >= 100 {
		g.overGeneric = 3.75
	}
	return message{name: fmt.Sprint("ints", n), typ: "ints", wire: encoded(&gen.Ints{Values: fill(n, (*rand.Rand).Int32)}), goal: g}
}

func write(n int) []byte {
	return encoded(&gen.WriteArgs{File: data(32), Offset: 1 << 33, Count: uint32(n), Stable: 2, Data: data(n)})
}

func mainMessages() []message {
	attr := fill(1, attributes)[0]
	dir := gen.DirReply{Attr: gen.MaybeAttr{Present: true, Attr: attr}, Verifier: [8]byte(data(8)), Eof: true}
	dir.Entries = fill(100, func(r *rand.Rand) gen.DirEntry {
		return gen.DirEntry{
			Fileid: r.Uint64(), Name: word(r, 6, 22), Cookie: r.Uint64(),
			Attr:   gen.MaybeAttr{Present: true, Attr: attributes(r)},
			Handle: gen.MaybeHandle{Present: true, Handle: data(32)},
		}
	})
	compound := gen.Compound{Tag: "read", MinorVersion: 1, Ops: []gen.Operation{
		{Op: gen.OP_SEQUENCE, Sequence: gen.SequenceArgs{Session: [16]byte(data(16)), Sequence: 9, Slot: 1, HighestSlot: 15}},
		{Op: gen.OP_PUTFH, Handle: data(32)},
		{Op: gen.OP_LOOKUP, Name: "report.txt"},
		{Op: gen.OP_GETFH},
		{Op: gen.OP_ACCESS, Access: 0x2d},
		{Op: gen.OP_GETATTR, Bitmap: []uint32{0x0010011a, 0x00b0a23a}},
		{Op: gen.OP_READ, Read: gen.ReadArgs{StateSequence: 1, State: [12]byte(data(12)), Offset: 4096, Count: 65536}},
	}}
	few, many := goal{encode: 6, decode: 6, fresh: 2.5}, goal{encode: 25, decode: 25, fresh: 5, ofCopy: 1.5}
	return []message{
		{"pair", "pair", encoded(&gen.Pair{A: 7, B: -3}), false, goal{encode: 2.5, decode: 2.5, fresh: 2.5}},
		ints(20, few), ints(100, few), ints(250, many), ints(500, many), ints(1000, many), ints(2000, many),
		{"fattr3", "fattr3", encoded(&attr), false, goal{encode: 6, decode: 5, fresh: 5}},
		{"readdirplus", "dir_reply", encoded(&dir), true, goal{encode: 5, decode: 2.5, fresh: 3, freshAllocs: 4}},
		{"compound", "compound", encoded(&compound), true, goal{encode: 2, decode: 2, fresh: 2}},
		{"write64k", "write_args", write(64 << 10), true, goal{ofCopy: 1.1, ofClone: 1.1, short: write(64)}},
	}
}

func reading(r *rand.Rand) gen.Reading {
	return gen.Reading{Sensor: r.Uint32(), Taken: r.Int64(), Value: r.Int32(), Ok: r.IntN(2) == 0, Total: r.Uint64()}
}

func account(r *rand.Rand) gen.Account {
	login := word(r, 3, 12)
	return gen.Account{Login: login, FullName: word(r, 8, 40), Home: "/home/" + login, Shell: "/bin/" + word(r, 2, 5)}
}

// variant fills every arm. Only the chosen one is encoded.
func variant(r *rand.Rand) gen.Variant {
	return gen.Variant{Kind: r.Int32N(5), Small: r.Int32(), Large: r.Int64(), Text: word(r, 1, 20), When: timestamp(r)}
}

func wideMessages() (messages []message) {
	for _, shape := range []struct {
		typ   string
		value func(n int) any
	}{
		{"floats", func(n int) any { return &gen.Floats{Values: fill(n, (*rand.Rand).Float32)} }},
		{"doubles", func(n int) any { return &gen.Doubles{Values: fill(n, (*rand.Rand).Float64)} }},
		{"hypers", func(n int) any { return &gen.Hypers{Values: fill(n, (*rand.Rand).Int64)} }},
		{"readings", func(n int) any { return &gen.Readings{Values: fill(n, reading)} }},
		{"accounts", func(n int) any { return &gen.Accounts{First: fill(n, account)} }},
		{"variants", func(n int) any { return &gen.Variants{Values: fill(n, variant)} }},
	} {
		for _, n := range []int{10, 1000} {
			messages = append(messages, message{name: fmt.Sprint(shape.typ, n), typ: shape.typ, wire: encoded(shape.value(n)), goal: wideGoal})
		}
	}
	return messages
}

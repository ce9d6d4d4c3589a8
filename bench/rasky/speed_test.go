package rasky

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"

	peer "github.com/rasky/go-xdr/xdr2"

	"github.com/oncrpc/oncrpc/xdr"
)

// These are messages of NFS versions 3 and 4, written with the tags that both
// libraries know.
type (
	nfstime struct{ Seconds, Nseconds uint32 }
	fattr3  struct {
		Type                  int32
		Mode, Nlink, UID, GID uint32
		Size, Used            uint64
		Rdev                  struct{ Major, Minor uint32 }
		FSID, FileID          uint64
		Atime, Mtime, Ctime   nfstime
	}
	postOpAttr struct {
		Set  bool   `xdr:"union"`
		Attr fattr3 `xdr:"unioncase=1"`
	}
	entryPlus struct {
		FileID uint64
		Name   string
		Cookie uint64
		Attr   postOpAttr
		Handle struct {
			Set  bool   `xdr:"union"`
			Data []byte `xdr:"unioncase=1"`
		}
		Next *entryPlus `xdr:"optional"`
	}
	readDirPlus struct {
		Status   int32
		Dir      postOpAttr
		Verifier [8]byte
		Entries  *entryPlus `xdr:"optional"`
		EOF      bool
	}
	sequence struct {
		Session                [16]byte
		Seq, Slot, HighestSlot uint32
		Cache                  bool
	}
	read4 struct {
		Seq    uint32
		Other  [12]byte
		Offset uint64
		Count  uint32
	}
	operation struct {
		Op       int32    `xdr:"union"`
		Access   uint32   `xdr:"unioncase=3"`
		Getattr  []uint32 `xdr:"unioncase=9"`
		Lookup   string   `xdr:"unioncase=15"`
		Putfh    []byte   `xdr:"unioncase=22"`
		Read     read4    `xdr:"unioncase=25"`
		Sequence sequence `xdr:"unioncase=53"`
	}
	compound struct {
		Tag   string
		Minor uint32
		Ops   []operation
	}
	write3 struct {
		Handle        []byte
		Offset        uint64
		Count, Stable uint32
		Data          []byte
	}
)

type message struct {
	name  string
	value any
}

func messages() []message {
	now, handle := nfstime{1_700_000_000, 123_456_789}, bytes.Repeat([]byte{7}, 32)
	attr := fattr3{Type: 1, Mode: 0o644, Nlink: 1, UID: 1000, GID: 1000, Size: 1 << 20, Used: 1 << 20, FSID: 9, FileID: 77, Atime: now, Mtime: now, Ctime: now}
	dir := readDirPlus{Dir: postOpAttr{true, attr}, EOF: true}
	for i := range uint64(100) {
		dir.Entries = &entryPlus{FileID: i, Name: fmt.Sprintf("file-%04d.txt", i), Cookie: i, Attr: dir.Dir, Next: dir.Entries}
		dir.Entries.Handle.Set, dir.Entries.Handle.Data = true, handle
	}
	ints := make([]int32, 2000)
	for i := range ints {
		ints[i] = int32(i * 7919)
	}
	table := map[string]uint32{}
	for i := range uint32(100) {
		table[fmt.Sprint("user", i)] = i
	}
	return []message{
		{"pair", &struct{ A, B int32 }{1, 2}},
		{"ints20", new(ints[:20])},
		{"ints2000", &ints},
		{"fixed2000", (*[2000]int32)(ints)},
		{"fattr3", &attr},
		{"readdirplus", &dir},
		{"compound", &compound{Minor: 1, Ops: []operation{
			{Op: 53}, {Op: 22, Putfh: handle}, {Op: 15, Lookup: "report.txt"}, {Op: 10}, {Op: 3, Access: 0x1f},
			{Op: 9, Getattr: []uint32{0x10011a, 0xb0a23a}}, {Op: 25, Read: read4{Count: 1 << 16}},
		}}},
		{"map100", &table},
		{"write64k", &write3{Handle: handle, Count: 1 << 16, Data: make([]byte, 1<<16)}},
	}
}

// BenchmarkReflection reports the time of each library, and their ratio. Both
// encode into a buffer that has room, and decode from memory.
func BenchmarkReflection(b *testing.B) {
	for _, m := range messages() {
		wire, err := xdr.Marshal(m.value)
		if err != nil {
			b.Fatal(err)
		}
		fresh := func() any { return reflect.New(reflect.TypeOf(m.value).Elem()).Interface() }
		room, reader := bytes.NewBuffer(make([]byte, 0, len(wire))), new(bytes.Reader)
		b.Run(m.name+"/encode", func(b *testing.B) {
			race(b, func() error {
				_, err := xdr.Append(room.Bytes()[:0], m.value)
				return err
			}, func() error {
				room.Reset()
				_, err := peer.Marshal(room, m.value)
				return err
			})
		})
		decode := func(target func() any) func(*testing.B) {
			return func(b *testing.B) {
				race(b, func() error { return xdr.Unmarshal(wire, target()) }, func() error {
					reader.Reset(wire)
					_, err := peer.Unmarshal(reader, target())
					return err
				})
			}
		}
		used := fresh()
		b.Run(m.name+"/decode-reused", decode(func() any { return used }))
		b.Run(m.name+"/decode-fresh", decode(fresh))
	}
}

// race runs the two in turns of a few milliseconds, so that both meet the same
// noise, and reports the median turn of each.
func race(b *testing.B, ours, theirs func() error) {
	turn := func(f func() error) float64 {
		start, calls := time.Now(), 0
		for batch := 1; time.Since(start) < 4*time.Millisecond; batch *= 2 {
			for range batch {
				if err := f(); err != nil {
					b.Fatal(err)
				}
			}
			calls += batch
		}
		return float64(time.Since(start)) / float64(calls)
	}
	var ourTimes, theirTimes []float64
	for b.Loop() {
		ourTimes, theirTimes = append(ourTimes, turn(ours)), append(theirTimes, turn(theirs))
	}
	median := func(times []float64) float64 { return slices.Sorted(slices.Values(times))[len(times)/2] }
	b.ReportMetric(median(ourTimes), "ns/op")
	b.ReportMetric(median(theirTimes), "rasky-ns/op")
	b.ReportMetric(median(theirTimes)/median(ourTimes), "times-faster")
}

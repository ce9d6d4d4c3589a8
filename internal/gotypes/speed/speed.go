// Package speed holds Go types whose codecs are timed against those of the .x
// file that describes the same bytes.
package speed

//go:generate go tool rpcgen -specialize -type Attr,Listing,Samples -o speed_xdr.go
//go:generate go tool rpcgen -type Attr,Listing,Samples -o fromx/speed.x
//go:generate go tool rpcgen -specialize -package fromx -o fromx/speed_xdr.go fromx/speed.x

// Attr has the shape of NFSv3's fattr3.
type Attr struct {
	Type, Mode, Links, UID, GID uint32
	Size, Used                  uint64
	Major, Minor                uint32
	System, File                uint64
	Read, Written, Changed      Stamp
}

// A Stamp is a time.
type Stamp struct{ Seconds, Nanoseconds uint32 }

// A Listing has the shape of a READDIRPLUS reply.
type Listing struct {
	Status  int32   `xdr:"union"`
	Entries []Entry `xdr:"unioncase=0,list"`
}

// An Entry is one file of a Listing.
type Entry struct {
	File   uint64
	Name   string
	Cookie uint64
	Attr   MaybeAttr
	Handle []byte `xdr:"max=64"`
}

// MaybeAttr may hold an Attr.
type MaybeAttr struct {
	Known bool `xdr:"union"`
	Attr  Attr `xdr:"unioncase=1"`
}

// Samples is an array of numbers.
type Samples struct{ Values []int32 }

// Package types holds what random types build on, and what they would seldom hit.
package types

import (
	"sync"
	"time"

	"github.com/oncrpc/oncrpc/xdr"

	"scratch/other"
)

// These take the names of packages that generated code imports.
var binary, io, specialized int

type (
	Octet      uint8
	Status     int32
	Wide       int
	Text       string
	Blob       []byte
	Words      []uint32
	Table      map[string]int16
	Label      string
	Counts     []uint32
	Grove      []Grove
	Empty      struct{}
	Alias      = int64
	Pointer    *other.Point
	Forest     []Forest
	Index      map[uint8]Index
	Box[T any] struct {
		Value *T `xdr:"optional"`
	}
	lower struct{ N uint16 }
)

// Half encodes itself, and leaves decoding to reflection.
type Half struct {
	N    int32
	More []Loop
}

func (v *Half) AppendXDR(b []byte) ([]byte, error) {
	return xdr.AppendUint32(xdr.AppendInt32(b, v.N), 0), nil
}

// Loop holds itself by way of reflection.
type Loop struct {
	Half *Half `xdr:"optional"`
}

type Awkward struct {
	mu sync.Mutex
	other.Point
	*Text
	other.Own
	lower
	Named   Pointer
	Maybe   Pointer  `xdr:"optional"`
	Twice   **string `xdr:"optional,max=3"`
	Octets  []Octet  `xdr:"max=4"`
	Old     []byte   `xdropaque:"false"`
	Gaps    []other.Gapped
	Trailer [5]struct {
		N int32
		_ struct{}
	}
	Blank []struct {
		_ int32
		N int32
	}
	Labels  []Label
	Lower   lower
	Nothing []*Empty
	When    time.Time `json:"a%@b"`
	Next    *Awkward  `xdr:"optional"`
}

type Expr struct {
	Op    *other.Level `xdr:"union"`
	Left  *Expr        `xdr:"unioncase=1|2"`
	Note  string
	Right *Expr `xdr:"unioncase=2"`
}

type Huge struct {
	Kind uint64 `xdr:"union"`
	A    int8   `xdr:"unioncase=18446744073709551615|1"`
	B    Empty  `xdr:"unioncase=default"`
}

type Mutual struct {
	Others map[string]Mutual `xdr:"max=2"`
	Forest Forest            `xdr:"max=2"`
	Index  Index
	Any    any
}

type Entry struct {
	Name string
	Next *Entry `xdr:"optional"`
	skip int
}

type Link *Linked

type Linked struct {
	N    int
	Next Link `xdr:"optional"`
}

type Reserved struct {
	EOF   bool
	Flags [6]bool
	Größe uint32
}

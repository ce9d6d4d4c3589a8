// Package other holds types that reach generated code from outside its package.
package other

import "github.com/oncrpc/oncrpc/xdr"

type (
	Level  int16
	Flag   bool
	Digest [6]byte
	Names  []string
	Point  struct{ X, Y int32 }
	Gapped struct {
		A    uint32
		Skip uint32 `xdr:"-"`
		B    uint32
	}
	Private struct {
		A int32
		b int32
		C string
	}
	Tree struct {
		Name string `xdr:"max=5"`
		Kids []Tree
	}
	Node struct {
		N    uint8
		Next *Node `xdr:"optional"`
	}
	Secretive   struct{ Inner hidden }
	hidden      struct{ N int64 }
	Pair[T any] struct{ First, Second T }
	Count       = uint64
)

// Own codes itself as a hyper.
type Own int32

func (v Own) AppendXDR(b []byte) ([]byte, error) { return xdr.AppendInt64(b, int64(v)), nil }

func (v *Own) ConsumeXDR(b []byte, s *xdr.State) ([]byte, error) {
	var n int64
	b, err := xdr.ConsumeInt64(b, s, &n)
	*v = Own(n)
	return b, err
}

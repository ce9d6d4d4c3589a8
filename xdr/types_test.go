package xdr_test

import "github.com/oncrpc/oncrpc/xdr"

// The types here have methods in the manner of generated code, built on the
// primitives. Where one has a tagged twin, the two must behave alike.

// file is the example of RFC 4506, section 7.
type file struct {
	Name  string
	Kind  int32
	Maker string // of kinds 1 and 2
	Owner string
	Data  []byte
}

type taggedFile struct {
	Name  string `xdr:"max=255"`
	Kind  int32  `xdr:"union"`
	Maker string `xdr:"unioncase=1|2,max=255"`
	Owner string `xdr:"max=32"`
	Data  []byte `xdr:"max=65535"`
}

var (
	sillyprog     = file{"sillyprog", 2, "lisp", "john", []byte("(quit)")}
	sillyprogWire = wire("9 73696c6c 7970726f 67000000 2 4 6c697370 4 6a6f686e 6 28717569 74290000")
)

func (v *file) AppendXDR(b []byte) (_ []byte, err error) {
	if b, err = xdr.AppendString(b, v.Name, 255); err != nil {
		return b, xdr.At(err, "Name")
	}
	if b = xdr.AppendInt32(b, v.Kind); v.Kind == 1 || v.Kind == 2 {
		if b, err = xdr.AppendString(b, v.Maker, 255); err != nil {
			return b, xdr.At(err, "Maker")
		}
	}
	if b, err = xdr.AppendString(b, v.Owner, 32); err != nil {
		return b, xdr.At(err, "Owner")
	}
	if b, err = xdr.AppendOpaque(b, v.Data, 65535); err != nil {
		return b, xdr.At(err, "Data")
	}
	return b, nil
}

func (v *file) ConsumeXDR(b []byte, s *xdr.State) (_ []byte, err error) {
	s = s.OrDefault(b)
	if b, err = xdr.ConsumeString(b, s, &v.Name, 255); err != nil {
		return b, xdr.At(err, "Name")
	}
	if b, err = xdr.ConsumeInt32(b, s, &v.Kind); err != nil {
		return b, xdr.At(err, "Kind")
	}
	if v.Maker = ""; v.Kind == 1 || v.Kind == 2 {
		if b, err = xdr.ConsumeString(b, s, &v.Maker, 255); err != nil {
			return b, xdr.At(err, "Maker")
		}
	}
	if b, err = xdr.ConsumeString(b, s, &v.Owner, 32); err != nil {
		return b, xdr.At(err, "Owner")
	}
	if b, err = xdr.ConsumeOpaque(b, s, &v.Data, 65535); err != nil {
		return b, xdr.At(err, "Data")
	}
	return b, nil
}

// color is an enum with the values -1, 0 and 1.
type color int32

func (v color) Valid() bool { return -1 <= v && v <= 1 }

func (v *color) AppendXDR(b []byte) ([]byte, error) { return xdr.AppendInt32(b, int32(*v)), nil }

func (v *color) ConsumeXDR(b []byte, s *xdr.State) ([]byte, error) { return xdr.ConsumeEnum(b, s, v) }

// tree is recursive through an array and an optional, and holds a linked list.
type tree struct {
	Left  *tree
	Kids  []tree
	Marks []int32
}

type taggedTree struct {
	Left  *taggedTree `xdr:"optional"`
	Kids  []taggedTree
	Marks []int32 `xdr:"list"`
}

func (v *tree) AppendXDR(b []byte) ([]byte, error) {
	return v.AppendXDRDepth(b, xdr.NewDepth(xdr.DefaultMaxDepth))
}

func (v *tree) AppendXDRDepth(b []byte, depth xdr.Depth) (_ []byte, err error) {
	if depth, err = xdr.Enter(depth, v); err != nil {
		return b, err
	}
	if b = xdr.AppendBool(b, v.Left != nil); v.Left != nil {
		if b, err = v.Left.AppendXDRDepth(b, depth); err != nil {
			return b, xdr.At(err, "Left")
		}
	}
	if b, err = xdr.AppendCount(b, len(v.Kids), xdr.Unbounded); err != nil {
		return b, xdr.At(err, "Kids")
	}
	for i := range v.Kids {
		if b, err = v.Kids[i].AppendXDRDepth(b, depth); err != nil {
			return b, xdr.At(err, "Kids[]", i)
		}
	}
	for _, mark := range v.Marks {
		b = xdr.AppendInt32(xdr.AppendBool(b, true), mark)
	}
	return xdr.AppendBool(b, false), nil
}

func (v *tree) ConsumeXDR(b []byte, s *xdr.State) (_ []byte, err error) {
	const minSize = 12
	s = s.OrDefault(b)
	if err = s.Enter(); err != nil {
		return b, err
	}
	defer s.Leave()
	if b, err = xdr.ConsumeOptional(b, s, &v.Left, minSize); err == nil && v.Left != nil {
		b, err = v.Left.ConsumeXDR(b, s)
	}
	if err != nil {
		return b, xdr.At(err, "Left")
	}
	if b, err = xdr.ConsumeCount(b, s, &v.Kids, xdr.Unbounded, minSize); err != nil {
		return b, xdr.At(err, "Kids")
	}
	for i := range v.Kids {
		if b, err = v.Kids[i].ConsumeXDR(b, s); err != nil {
			return b, xdr.At(err, "Kids[]", i)
		}
	}
	for i := 0; ; i++ {
		if b, err = xdr.ConsumeLink(b, s, &v.Marks, i, 4); err == nil && i == len(v.Marks) {
			return b, nil
		} else if err == nil {
			b, err = xdr.ConsumeInt32(b, s, &v.Marks[i])
		}
		if err != nil {
			return b, xdr.At(err, "Marks[]", i)
		}
	}
}

// writeArgs ends in an opaque, and knows its size.
type writeArgs struct {
	Offset uint64
	Data   []byte
}

const maxWrite = 1 << 20

func (v *writeArgs) XDRSize() int { return 8 + xdr.SizeBytes(len(v.Data)) }

func (v *writeArgs) AppendXDR(b []byte) (_ []byte, err error) {
	if b, err = xdr.AppendOpaque(xdr.AppendUint64(b, v.Offset), v.Data, maxWrite); err != nil {
		return b, xdr.At(err, "Data")
	}
	return b, nil
}

func (v *writeArgs) AppendXDRHead(b []byte) (head, tail []byte, err error) {
	if _, err = xdr.AppendCount(nil, len(v.Data), maxWrite); err != nil {
		return b, nil, xdr.At(err, "Data")
	}
	return xdr.AppendUint32(xdr.AppendUint64(b, v.Offset), 0), v.Data, nil
}

func (v *writeArgs) ConsumeXDR(b []byte, s *xdr.State) (_ []byte, err error) {
	if b, err = xdr.ConsumeUint64(b, s, &v.Offset); err != nil {
		return b, xdr.At(err, "Offset")
	}
	if b, err = xdr.ConsumeOpaque(b, s, &v.Data, maxWrite); err != nil {
		return b, xdr.At(err, "Data")
	}
	return b, nil
}

// These names make the fields that embed them exported.
type (
	Write = writeArgs
	Tree  = tree
	Color = color
)

type embedsWrite struct {
	Write
	Extra int32
}

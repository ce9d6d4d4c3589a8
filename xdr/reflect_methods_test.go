package xdr_test

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"github.com/oncrpc/oncrpc/xdr"
)

// reversed has an encoding that reflection would not give it.
type reversed []byte

func (v reversed) AppendXDR(b []byte) ([]byte, error) {
	v = slices.Clone(v)
	slices.Reverse(v)
	return xdr.AppendOpaque(b, v, 4)
}

func (v *reversed) ConsumeXDR(b []byte, s *xdr.State) ([]byte, error) {
	b, err := xdr.ConsumeValue(b, s, (*[]byte)(v))
	slices.Reverse(*v)
	return b, err
}

// Doubled is a byte with methods on the pointer that are small enough to inline.
type Doubled uint8

func (v *Doubled) AppendXDR(b []byte) ([]byte, error) { return append(b, 0, 0, 0, 2*byte(*v)), nil }

func (v *Doubled) ConsumeXDR(b []byte, s *xdr.State) ([]byte, error) {
	var n uint32
	b, err := xdr.ConsumeUint32(b, s, &n)
	*v = Doubled(n / 2)
	return b, err
}

// Nothing has methods that need no stack frame.
type Nothing struct{}

func (Nothing) AppendXDR(b []byte) ([]byte, error)                { return b, nil }
func (Nothing) ConsumeXDR(b []byte, _ *xdr.State) ([]byte, error) { return b, nil }

func TestOwnMethodsAreUsedEverywhere(t *testing.T) {
	type pointer *Doubled
	one := Doubled(1)
	for _, c := range []struct {
		v    any
		wire string
	}{
		{reversed{1, 2}, "2 02010000"}, {one, "2"}, {&one, "2"}, {pointer(&one), "2"},
		{[]Doubled{1, 2}, "2 2 4"}, {[2]Doubled{1, 2}, "2 4"}, {make([]Nothing, 3), "3"},
		{map[Doubled]reversed{3: {1, 2}}, "1 6 2 02010000"},
		{withTag(one, ""), "2"}, {withTag(&one, `xdr:"optional"`), "1 2"}, {withTag([]Doubled{1}, `xdr:"list"`), "1 2 0"},
	} {
		roundTrip(t, c.v, wire(c.wire))
	}
	_, err := xdr.Marshal(withTag([]reversed{nil, make(reversed, 5)}, ""))
	wantError(t, err, xdr.ErrBound, "F[1]")
}

type (
	Reversed = reversed

	embedsSecond struct {
		Extra int32
		Doubled
	}
	embedsPointer struct {
		*Doubled
		Extra int32
	}
	embedsValueMethod struct {
		Reversed
		Extra int32
	}
	embedsTree struct {
		Tree
		Extra int32
	}
	embedsNothing struct {
		Nothing
		Extra int32
	}
	embedsTwo struct {
		Doubled
		Color
	}
	EmbedsOnce  = embedsSecond
	embedsTwice struct {
		EmbedsOnce
		More int32
	}
	embedsGeneric[T any] struct {
		Doubled
		Extra T
	}
)

func TestInheritedMethodsLoseNoField(t *testing.T) {
	for _, c := range []struct {
		v    any
		wire string
	}{
		{embedsWrite{Write{1, []byte{2}}, 3}, "0 1 1 02000000 3"},
		{embedsSecond{3, 1}, "3 2"},
		{embedsPointer{new(Doubled(1)), 3}, "2 3"},
		{embedsValueMethod{Reversed{1, 2}, 3}, "2 02010000 3"},
		{embedsTree{Extra: 3}, "0 0 0 3"},
		{embedsNothing{Extra: 3}, "3"},
		{embedsTwo{1, 1}, "2 1"},
		{embedsTwice{EmbedsOnce{3, 1}, 4}, "3 2 4"},
		{embedsGeneric[int32]{1, 3}, "2 3"},
		{[]embedsSecond{{3, 1}}, "1 3 2"},
		{struct {
			Doubled
			Extra int32
		}{1, 3}, "2 3"},
	} {
		roundTrip(t, c.v, wire(c.wire))
	}
	type embedsInterface struct {
		xdr.Marshaler
		Extra int32
	}
	if b := marshal(t, embedsInterface{new(Doubled(1)), 3}); !bytes.Equal(b, wire("2 3")) {
		t.Errorf("an embedded interface gave %x", b)
	}
	_, err := xdr.Marshal(&embedsPointer{})
	wantError(t, err, xdr.ErrNil, "embedsPointer.Doubled")

	type embedsUnexported struct {
		file
		Extra int32
	}
	_, err = xdr.Marshal(&embedsUnexported{file: sillyprog})
	wantError(t, err, xdr.ErrTag, "embedsUnexported.file")
}

// versioned declares the two main methods, and inherits the optional ones.
type versioned struct {
	Write
	Tree
}

func (v *versioned) AppendXDR(b []byte) ([]byte, error) {
	return v.Write.AppendXDR(xdr.AppendInt32(b, 9))
}

func (v *versioned) ConsumeXDR(b []byte, s *xdr.State) ([]byte, error) {
	b, err := xdr.ConsumeInt32(b, s, new(int32))
	if err != nil {
		return b, err
	}
	return v.Write.ConsumeXDR(b, s)
}

// forwards declares methods that are no more than the inherited ones would be.
type forwards struct {
	Nothing
	Cache int32
}

func (v forwards) AppendXDR(b []byte) ([]byte, error) { return v.Nothing.AppendXDR(b) }

func (v *forwards) ConsumeXDR(b []byte, s *xdr.State) ([]byte, error) {
	return v.Nothing.ConsumeXDR(b, s)
}

type forwardsGeneric[T any] struct {
	Doubled
	Cache T
}

func (v forwardsGeneric[T]) AppendXDR(b []byte) ([]byte, error) { return v.Doubled.AppendXDR(b) }

func (v *forwardsGeneric[T]) ConsumeXDR(b []byte, s *xdr.State) ([]byte, error) {
	return v.Doubled.ConsumeXDR(b, s)
}

func TestDeclaredMethodsWinOverInherited(t *testing.T) {
	roundTrip(t, versioned{Write: Write{1, []byte{2}}}, wire("9 0 1 1 02000000"))
	roundTrip(t, []forwards{{}}, wire("1"))
	roundTrip(t, forwardsGeneric[string]{Doubled: 1}, wire("2"))
	v := &versioned{Write: Write{Data: make([]byte, 64<<10)}}
	if head, tail, err := (xdr.Options{}).AppendHead(nil, v); err != nil || tail != nil || !bytes.Equal(head, marshal(t, v)) {
		t.Errorf("AppendHead used the inherited method: %.16x, %v", head, err)
	}
}

func TestStructWithNothingExported(t *testing.T) {
	type point struct{ x, y int32 }
	_, err := xdr.Marshal(&point{1, 2})
	wantError(t, err, xdr.ErrUnsupported, "has no exported fields")
	roundTrip(t, struct {
		_     int32
		cache int32 `xdr:"-"`
	}{}, wire(""))
}

type misdeclared int32

func (misdeclared) AppendXDR(b []byte) []byte { return b }

func TestMethodWithWrongSignature(t *testing.T) {
	_, err := xdr.Marshal(withTag(misdeclared(1), ""))
	wantError(t, err, xdr.ErrUnsupported, "F: unsupported type: xdr_test.misdeclared has the method of xdr.Marshaler")
}

// delegates reaches its own method again by way of reflection.
type delegates struct{ Kids []delegates }

func (v *delegates) ConsumeXDR(b []byte, s *xdr.State) ([]byte, error) {
	return xdr.ConsumeValue(b, s, &v.Kids)
}

func TestConsumeValueCountsDepth(t *testing.T) {
	roundTrip(t, delegates{[]delegates{{}, {}}}, wire("2 0 0"))
	wantError(t, xdr.Unmarshal(bytes.Repeat(wire("1"), 20_000), new(delegates)), xdr.ErrDepth, "at offset 40000")
}

type binaryOnly struct{ N int32 }

var errNotXDR = errors.New("not XDR")

func (binaryOnly) MarshalBinary() ([]byte, error)      { return nil, errNotXDR }
func (binaryOnly) AppendBinary([]byte) ([]byte, error) { return nil, errNotXDR }
func (*binaryOnly) UnmarshalBinary([]byte) error       { return errNotXDR }

func TestBinaryMethodsAreIgnored(t *testing.T) { roundTrip(t, binaryOnly{7}, wire("7")) }

package conformance

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"

	"github.com/oncrpc/oncrpc/internal/conformance/wire"
	"github.com/oncrpc/oncrpc/xdr"
)

const dirt = 0xa5

// checkEncoders requires every encoder of the value in valid to give it back.
func (m *Mode) checkEncoders(valid []byte) error {
	v := m.New()
	if err := v.UnmarshalBinary(valid); err != nil {
		return fmt.Errorf("UnmarshalBinary: %w", err)
	}
	if err := m.New().UnmarshalBinary(append(slices.Clone(valid), 0, 0, 0, 0)); !errors.Is(err, xdr.ErrTrailing) {
		return errors.Join(errors.New("UnmarshalBinary does not report trailing bytes"), err)
	}
	if size := v.XDRSize(); size != len(valid) {
		return fmt.Errorf("XDRSize is %d, want %d", size, len(valid))
	}
	for name, encode := range map[string]func() ([]byte, error){
		"MarshalBinary": v.MarshalBinary,
		"AppendBinary":  func() ([]byte, error) { return v.AppendBinary(nil) },
		"xdr.Marshal":   func() ([]byte, error) { return xdr.Marshal(v) },
		"AppendHead":    func() ([]byte, error) { return joinHeadAndTail(v) },
	} {
		if out, err := encode(); err != nil || !bytes.Equal(out, valid) {
			return errors.Join(fmt.Errorf("%s gives %x", name, out), err)
		}
	}
	if err := checkCapacities(v, valid); err != nil {
		return err
	}
	if err := m.checkFixed(v, valid); err != nil {
		return err
	}
	return checkLongOpaques(v)
}

func joinHeadAndTail(v Value) ([]byte, error) {
	head, tail, err := xdr.Options{}.AppendHead(nil, v)
	return xdr.AppendFixedOpaque(head, tail), err
}

// checkLongOpaques gives each opaque of a message in turn a length at which it
// could be split off, in an unused union arm too. That must change neither the
// encoding nor v.
func checkLongOpaques(v Value) error {
	if !reflect.ValueOf(v).MethodByName("AppendXDRHead").IsValid() {
		return nil
	}
	for _, part := range parts(v, isOpaque) {
		short := part.Bytes()
		for _, n := range []int{20_001, 20_002} {
			part.SetBytes(bytes.Repeat([]byte{dirt}, n))
			got, gotErr := joinHeadAndTail(v)
			want, wantErr := xdr.Marshal(v)
			if !bytes.Equal(got, want) || cause(gotErr) != cause(wantErr) || part.Len() != n {
				return fmt.Errorf("with an opaque of %d bytes, AppendHead gives %d bytes and %w, Marshal %d and %w", n, len(got), gotErr, len(want), wantErr)
			}
		}
		part.SetBytes(short)
	}
	return nil
}

// checkCapacities appends v to dirty buffers with too little, just enough and
// more than enough room.
func checkCapacities(v Value, want []byte) error {
	const slack = 72
	dirty := bytes.Repeat([]byte{dirt}, 4+len(want)+2*slack)
	buf := make([]byte, len(dirty))
	for spare := 0; spare <= len(want)+slack; spare++ {
		if spare > 2*slack && spare < len(want)-2*slack {
			spare = min(spare+len(want)/16, len(want)-2*slack) // the middle of a long value is only sampled
		}
		copy(buf, dirty)
		prefix := 1 + spare%4
		out, err := v.AppendXDR(buf[: prefix : prefix+spare])
		untouched := prefix + min(spare, len(want))
		switch {
		case err != nil:
			return fmt.Errorf("with %d spare bytes: %w", spare, err)
		case !bytes.HasPrefix(out, dirty[:prefix]) || !bytes.Equal(out[prefix:], want):
			return fmt.Errorf("with %d spare bytes after %d: got %x", spare, prefix, out)
		case spare >= len(want) && &out[0] != &buf[0]:
			return fmt.Errorf("with %d spare bytes: the buffer was replaced", spare)
		case !bytes.Equal(buf[untouched:], dirty[untouched:]):
			return fmt.Errorf("with %d spare bytes: wrote past the result", spare)
		}
	}
	return nil
}

// checkFixed requires PutXDR and GetXDR, where they exist, to agree with the
// other methods.
func (m *Mode) checkFixed(v Value, valid []byte) error {
	put := reflect.ValueOf(v).MethodByName("PutXDR")
	if !put.IsValid() {
		return nil
	}
	array := reflect.New(put.Type().In(0).Elem())
	b := array.Elem().Bytes()
	copy(b, bytes.Repeat([]byte{dirt}, len(b)))
	if put.Call([]reflect.Value{array}); !bytes.Equal(b, valid) {
		return fmt.Errorf("PutXDR gives %x", b)
	}
	reflect.ValueOf(m.dirty).MethodByName("GetXDR").Call([]reflect.Value{array})
	if Dump(m.dirty) != Dump(v) {
		return fmt.Errorf("GetXDR gives %.500q, want %.500q", Dump(m.dirty), Dump(v))
	}
	return nil
}

// checkDisturbed changes one part of the value in valid. Both modes must then
// refuse it alike, or write the same valid bytes.
func (t *Type) checkDisturbed(r *rand.Rand, valid []byte) error {
	var outs [len(t.Modes)][]byte
	var errs [len(t.Modes)]error
	choice := int(r.Int32())
	for i, m := range t.Modes {
		v := m.New()
		if err := xdr.Unmarshal(valid, v); err != nil {
			return err
		}
		shaping := parts(v, isShaping)
		if len(shaping) == 0 {
			return nil
		}
		disturb(shaping[choice%len(shaping)])
		if outs[i], errs[i] = xdr.Marshal(v); errs[i] != nil {
			if !slices.Contains([]error{xdr.ErrBound, xdr.ErrDiscriminant, xdr.ErrArm}, cause(errs[i])) {
				return fmt.Errorf("%s: %.500q: %w", m, Dump(v), errs[i])
			}
			continue
		}
		verdict := wire.Judge(t.Schema, outs[i])
		if verdict.Fault != wire.None || !bytes.Equal(verdict.Canonical, outs[i]) || v.XDRSize() != len(outs[i]) {
			return fmt.Errorf("%s: %.500q has XDRSize %d and encodes as %x, with fault %q", m, Dump(v), v.XDRSize(), outs[i], verdict.Fault)
		}
	}
	if !bytes.Equal(outs[0], outs[1]) || fmt.Sprint(errs[0]) != fmt.Sprint(errs[1]) {
		return fmt.Errorf("%s, changed after decoding %x:\ngeneric:     %x, %w\nspecialized: %x, %w", t.Name, valid, outs[0], errs[0], outs[1], errs[1])
	}
	return nil
}

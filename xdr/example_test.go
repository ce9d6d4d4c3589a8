package xdr_test

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"log"
	"net/netip"

	"github.com/oncrpc/oncrpc/xdr"
)

func Example() {
	type Item struct {
		Name  string `xdr:"max=255"`
		Count uint32
		Price *int64 `xdr:"optional"`
	}
	b, err := xdr.Marshal(&Item{Name: "bolt", Count: 3})
	if err != nil {
		log.Fatal(err)
	}
	var item Item
	if err := xdr.Unmarshal(b, &item); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%x\n%+v\n", b, item)
	// Output:
	// 00000004626f6c740000000300000000
	// {Name:bolt Count:3 Price:<nil>}
}

func ExampleMarshal_union() {
	type Listing struct {
		Status  int32    `xdr:"union"`
		Names   []string `xdr:"unioncase=0,list"`
		Retry   uint32   `xdr:"unioncase=11|16"`
		_       struct{} `xdr:"unioncase=2"`
		Message string   `xdr:"unioncase=default,max=80"`
	}
	for _, v := range []Listing{{Names: []string{"a"}}, {Status: 16, Retry: 5}, {Status: 2}, {Status: 13, Message: "no"}} {
		b, err := xdr.Marshal(v)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%x\n", b)
	}
	// Output:
	// 0000000000000001000000016100000000000000
	// 0000001000000005
	// 00000002
	// 0000000d000000026e6f0000
}

func ExampleOptions() {
	b := []byte{0, 0, 0, 2}
	var on bool
	fmt.Println(xdr.Unmarshal(b, &on), on)
	fmt.Println(xdr.Options{Strict: true, MaxMemory: 1 << 20}.Unmarshal(b, &on))
	// Output:
	// <nil> true
	// xdr: bool at offset 0: bool is neither 0 nor 1: 2
}

func ExampleError() {
	type Dir struct{ Names []string }
	b := []byte{0, 0, 0, 2, 0, 0, 0, 0, 0, 0, 0, 5, 'a'}
	err := xdr.Unmarshal(b, new(Dir))
	fmt.Println(err)
	if e, ok := errors.AsType[*xdr.Error](err); ok {
		fmt.Println(e.Path(), e.Offset, errors.Is(err, io.ErrUnexpectedEOF))
	}
	// Output:
	// xdr: Dir.Names[1] at offset 8: unexpected EOF: need 12 bytes, have 5
	// Names[1] 8 true
}

func ExampleDecoder() {
	stream := new(bytes.Buffer)
	encoder := xdr.NewEncoder(stream)
	for _, name := range []string{"one", "two"} {
		if err := encoder.Encode(name); err != nil {
			log.Fatal(err)
		}
	}

	decoder := xdr.NewDecoder(bufio.NewReader(stream))
	for {
		var name string
		if err := decoder.Decode(&name); err == io.EOF {
			break
		} else if err != nil {
			log.Fatal(err)
		}
		fmt.Println(name)
	}
	// Output:
	// one
	// two
}

// IPv4 is four bytes on the wire.
type IPv4 struct{ netip.Addr }

func (v *IPv4) AppendXDR(b []byte) ([]byte, error) {
	if !v.Is4() {
		return b, errors.New("not an IPv4 address")
	}
	return xdr.AppendFixedOpaque(b, v.AsSlice()), nil
}

func (v *IPv4) ConsumeXDR(b []byte, s *xdr.State) ([]byte, error) {
	var raw [4]byte
	b, err := xdr.ConsumeFixedOpaque(b, s, raw[:])
	v.Addr = netip.AddrFrom4(raw)
	return b, err
}

func ExampleMarshaler() {
	type Route struct{ Hops []IPv4 }
	b, err := xdr.Marshal(Route{[]IPv4{{netip.MustParseAddr("192.0.2.1")}}})
	if err != nil {
		log.Fatal(err)
	}
	var route Route
	err = xdr.Unmarshal(b, &route)
	fmt.Printf("%x %v %v\n", b, route.Hops, err)
	// Output: 00000001c0000201 [192.0.2.1] <nil>
}

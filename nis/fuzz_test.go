package nis

import (
	"bytes"
	"net/netip"
	"strings"
	"testing"

	"github.com/oncrpc/oncrpc/nis/yp"
	"github.com/oncrpc/oncrpc/xdr"
)

func FuzzBindingFile(f *testing.F) {
	f.Add([]byte("\xff\xff\x01\x00\x00\x00\x7f\x00\x00\x01\x02\x76\x00\x00"))
	for _, family := range []string{"inet", "inet6"} {
		v3, _ := xdr.Marshal(&yp.Binding3{Transport: &yp.NetConfig{Family: family}, Addr: &yp.NetBuf{Data: make([]byte, 28)}, Server: "s"})
		f.Add(v3)
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		for _, addresses := range [][]string{parseBindingFile2(file), parseBindingFile3(file)} {
			if len(addresses) == 2 && netip.MustParseAddrPort(addresses[1]).Addr().String() != addresses[0] {
				t.Errorf("%q are not of one host", addresses)
			}
		}
	})
}

func FuzzNicknames(f *testing.F) {
	f.Add("passwd\tpasswd.byname # users\r\n\nlonely\n")
	f.Fuzz(func(t *testing.T, text string) {
		table, _ := parseNicknames(text)
		for nickname, name := range table {
			if len(strings.Fields(nickname+" "+name)) != 2 || strings.Contains(nickname+name, "#") {
				t.Errorf("%q stands for %q", nickname, name)
			}
		}
	})
}

// A stream yields the entries that decoding the whole reply would.
func FuzzEntryStream(f *testing.F) {
	reply, _ := xdr.Marshal(&yp.AllReply{Entries: []yp.EntryList{{Entry: yp.EntryReply{Stat: yp.YP_TRUE, Key: []byte("k")}}}})
	f.Add(reply)
	f.Fuzz(func(t *testing.T, reply []byte) {
		var whole yp.AllReply
		_, wholeErr := xdr.Options{}.Consume(reply, &whole)
		s := entryStream{decoder: newItemDecoder(bytes.NewReader(reply))}
		for i := 0; s.next() == nil && s.item.More; i++ {
			if wholeErr == nil && !bytes.Equal(s.item.Entry.Key, whole.Entries[i].Entry.Key) {
				t.Errorf("entry %d has key %q, want %q", i, s.item.Entry.Key, whole.Entries[i].Entry.Key)
			}
		}
	})
}

package nfs4_test

import (
	"bytes"
	"testing"

	"github.com/oncrpc/oncrpc/nfs/nfs4"
	"github.com/oncrpc/oncrpc/xdr"
)

func TestFinalDataIsNotCopied(t *testing.T) {
	data := bytes.Repeat([]byte("data."), 10_001)
	write := nfs4.NewNfsArgop4Opwrite(nfs4.WRITE4args{Offset: 1, Data: data})
	read := func(status nfs4.Nfsstat4) nfs4.NfsResop4 {
		return nfs4.NewNfsResop4Opread(nfs4.READ4res{Status: status, Resok4: nfs4.READ4resok{Eof: true, Data: data}})
	}
	for i, test := range []struct {
		value xdr.Marshaler
		split bool
	}{
		{&nfs4.COMPOUND4args{}, false},
		{&nfs4.COMPOUND4args{Argarray: []nfs4.NfsArgop4{write, write}}, true},
		{&nfs4.COMPOUND4args{Argarray: []nfs4.NfsArgop4{write, {Argop: nfs4.OP_GETFH}}}, false},
		{&nfs4.COMPOUND4res{}, false},
		{&nfs4.COMPOUND4res{Resarray: []nfs4.NfsResop4{read(nfs4.NFS4_OK), read(nfs4.NFS4_OK)}}, true},
		{&nfs4.COMPOUND4res{Resarray: []nfs4.NfsResop4{read(nfs4.NFS4ERR_IO)}}, false},
	} {
		head, tail, err := xdr.Options{}.AppendHead(nil, test.value)
		want, _ := xdr.Marshal(test.value)
		if err != nil || !bytes.Equal(xdr.AppendFixedOpaque(head, tail), want) || (len(tail) > 0 && &tail[0] == &data[0]) != test.split {
			t.Errorf("value %d: %d and %d bytes, %v; want %d in all", i, len(head), len(tail), err, len(want))
		}
	}
}

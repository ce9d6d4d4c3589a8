package main

import (
	"bufio"
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"os"

	"github.com/gopacket/gopacket/layers"

	"github.com/oncrpc/oncrpc/internal/header"
	"github.com/oncrpc/oncrpc/internal/packets"
	"github.com/oncrpc/oncrpc/nfs/nfs3"
	"github.com/oncrpc/oncrpc/rpc"
	"github.com/oncrpc/oncrpc/xdr"
)

const (
	clients     = 16
	segmentSize = 1448
	ioSize      = 1024
)

// writeCapture makes up NFSv3 traffic over TCP, the same on every run.
func writeCapture(name string, messages int) error {
	f, err := os.Create(name)
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(f, 1<<20)
	file := packets.NewFile(out, layers.LinkTypeEthernet)
	send := func(ips [][]byte) {
		for _, ip := range ips {
			file.Add(packets.Ethernet(ip))
		}
	}
	var conns [clients]packets.Conn
	for i := range conns {
		conns[i].Addr = [2]netip.AddrPort{netip.MustParseAddrPort(fmt.Sprintf("192.0.2.%d:900", 10+i)), netip.MustParseAddrPort("192.0.2.1:2049")}
		send(conns[i].Open())
	}
	auth, err := rpc.SysCred{Machine: "client", UID: 1000, GID: 1000}.Auth()
	if err != nil {
		return err
	}
	cred := header.Auth{Flavor: uint32(rpc.AuthSys), Body: auth.(rpc.OpaqueAuth).Body}
	w := workload{rand.New(rand.NewPCG(1, 1))}
	for xid := range uint32(messages / 2) {
		proc, args, result := w.next()
		call, err1 := xdr.Marshal(args)
		reply, err2 := xdr.Marshal(result)
		if err := cmp.Or(err1, err2); err != nil {
			return err
		}
		c := &conns[w.IntN(clients)]
		send(c.Split(packets.Client, segmentSize, packets.Record(packets.Call(xid+1, nfs3.NFS_PROGRAM, nfs3.NFS_V3, proc, cred, call))))
		send(c.Split(packets.Server, segmentSize, packets.Record(packets.Reply(xid+1, reply))))
	}
	return cmp.Or(file.Err, out.Flush(), f.Close())
}

type workload struct{ *rand.Rand }

// next returns one call and its reply.
func (w workload) next() (proc uint32, args, result any) {
	switch share := w.IntN(100); {
	case share < 50:
		return nfs3.NFSPROC3_GETATTR, &nfs3.GETATTR3args{Object: w.handle()},
			&nfs3.GETATTR3res{Resok: nfs3.GETATTR3resok{ObjAttributes: w.attributes().Attributes}}
	case share < 75:
		return nfs3.NFSPROC3_LOOKUP, &nfs3.LOOKUP3args{What: nfs3.Diropargs3{Dir: w.handle(), Name: w.name()}},
			&nfs3.LOOKUP3res{Resok: nfs3.LOOKUP3resok{Object: w.handle(), ObjAttributes: w.attributes(), DirAttributes: w.attributes()}}
	case share < 87:
		return nfs3.NFSPROC3_READ, &nfs3.READ3args{File: w.handle(), Offset: w.Uint64N(1 << 30), Count: ioSize},
			&nfs3.READ3res{Resok: nfs3.READ3resok{FileAttributes: w.attributes(), Count: ioSize, Data: w.bytes(ioSize)}}
	case share < 99:
		return nfs3.NFSPROC3_WRITE, &nfs3.WRITE3args{File: w.handle(), Offset: w.Uint64N(1 << 30), Count: ioSize, Data: w.bytes(ioSize)},
			&nfs3.WRITE3res{Resok: nfs3.WRITE3resok{FileWcc: nfs3.WccData{After: w.attributes()}, Count: ioSize}}
	}
	entries := make([]nfs3.Entryplus3, 20)
	for i := range entries {
		entries[i] = nfs3.Entryplus3{
			Fileid: w.Uint64N(1 << 32), Name: w.name(), Cookie: w.Uint64(),
			NameAttributes: w.attributes(), NameHandle: nfs3.PostOpFh3{HandleFollows: true, Handle: w.handle()},
		}
	}
	return nfs3.NFSPROC3_READDIRPLUS, &nfs3.READDIRPLUS3args{Dir: w.handle(), Dircount: 4096, Maxcount: 4096},
		&nfs3.READDIRPLUS3res{Resok: nfs3.READDIRPLUS3resok{Reply: nfs3.Dirlistplus3{Entries: entries, Eof: true}}}
}

func (w workload) bytes(n int) []byte {
	b := make([]byte, n)
	for i := range b {
		b[i] = byte(w.Uint32())
	}
	return b
}

// handle returns that of one of 10,000 files.
func (w workload) handle() nfs3.NfsFh3 {
	return nfs3.NfsFh3{Data: workload{rand.New(rand.NewPCG(2, w.Uint64N(10_000)))}.bytes(32)}
}

func (w workload) name() string { return fmt.Sprintf("file-%d.txt", w.IntN(10_000)) }

func (w workload) attributes() nfs3.PostOpAttr {
	size, changed := w.Uint64N(1<<30), nfs3.Nfstime3{Seconds: uint32(packets.Epoch.Unix()), Nseconds: w.Uint32N(1e9)}
	return nfs3.PostOpAttr{AttributesFollow: true, Attributes: nfs3.Fattr3{
		Type: nfs3.NF3REG, Mode: 0o644, Nlink: 1, Uid: 1000, Gid: 1000, Size: size, Used: size,
		Fsid: 0x803, Fileid: w.Uint64N(1 << 32), Atime: changed, Mtime: changed, Ctime: changed,
	}}
}

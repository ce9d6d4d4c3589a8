package portmap_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/oncrpc/oncrpc/internal/testnet"
	"github.com/oncrpc/oncrpc/portmap"
	"github.com/oncrpc/oncrpc/portmap/rpcb"
	"github.com/oncrpc/oncrpc/rpc"
)

// Benchmarks cannot isolate themselves, so the whole program moves.
func TestMain(m *testing.M) {
	if flag.Parse(); flag.Lookup("test.bench").Value.String() != "" {
		_ = testnet.Enter() // Require reports a failure
	}
	os.Exit(m.Run())
}

// BenchmarkPortmapper calls Debian's rpcbind and "oncrpc portmap", each in a
// process of its own, for the newest mapping of a small and of a large table.
func BenchmarkPortmapper(b *testing.B) {
	testnet.Require(b)
	command := filepath.Join(testnet.Dir, "oncrpc")
	must(testnet.Output("golang", "go", "build", "-o", command, "../cmd/oncrpc"))(b)
	for _, size := range []uint32{40, 4000} {
		for _, mapper := range []string{"rpcbind", "oncrpc"} {
			daemon := &testnet.Daemon{Program: command, Args: []string{"portmap"}, Ready: testnet.Answers("tcp", 100000, 4)}
			if mapper == "rpcbind" {
				daemon = must(testnet.RPCBind())(b)
			} else {
				testnet.Check(b, daemon.Start())
			}
			ctx, tcp, udp := b.Context(), dial(b, "tcp", "127.0.0.1:111"), dial(b, "udp", "127.0.0.1:111")
			last := rpcb.Rpcb{Vers: 1, Netid: "udp", Addr: "0.0.0.0.8.1"}
			for i := range size {
				last.Prog = prog + i
				must(rpcb.Rpcbvers4Set.Call(ctx, tcp, &last))(b)
			}
			old := rpcb.Mapping{Prog: last.Prog, Vers: 1, Prot: rpcb.IPPROTO_UDP}
			run := func(name string, f func() bool) {
				b.Run(fmt.Sprintf("%s/%d/%s", name, size, mapper), func(b *testing.B) {
					for b.Loop() {
						if !f() {
							b.Fatal("wrong answer")
						}
					}
				})
			}
			run("NULL", func() bool { return must(rpcb.PmapVersNull.Call(ctx, udp, nil))(b) != nil })
			run("GETPORT", func() bool { return *must(rpcb.PmapVersGetport.Call(ctx, udp, &old))(b) == 2049 })
			run("GETADDR", func() bool { return *must(rpcb.Rpcbvers4Getaddr.Call(ctx, udp, &last))(b) == "127.0.0.1.8.1" })
			run("DUMP", func() bool { return len(*must(rpcb.Rpcbvers4Dump.Call(ctx, tcp, nil))(b)) > int(size) })
			run("Lookup", func() bool { return must(portmap.Lookup(ctx, "udp", "127.0.0.1", last.Prog, 1))(b).Port() == 2049 })
			b.Run(fmt.Sprintf("GETPORTx16/%d/%s", size, mapper), func(b *testing.B) {
				b.SetParallelism(max(1, 16/runtime.GOMAXPROCS(0)))
				b.RunParallel(func(pb *testing.PB) {
					for pb.Next() {
						if port, err := rpc.Value(rpcb.PmapVersGetport.Call(ctx, udp, &old)); port != 2049 {
							b.Error(port, err)
						}
					}
				})
			})
			daemon.Kill()
		}
	}
}

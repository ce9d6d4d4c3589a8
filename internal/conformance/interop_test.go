package conformance_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"reflect"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/oncrpc/oncrpc/internal/conformance"
	g "github.com/oncrpc/oncrpc/internal/conformance/generic"
	s "github.com/oncrpc/oncrpc/internal/conformance/special"
	"github.com/oncrpc/oncrpc/rpc"
	"github.com/oncrpc/oncrpc/xdr"
)

// ports maps "tcp" and "udp" to the loopback ports of a server.
type ports map[string]int

// stubs holds the generated server and client of each mode.
var stubs = map[string]struct {
	register func(*rpc.Server)
	call     func(t *testing.T, c rpc.Caller, network string)
}{
	"generic": {
		func(server *rpc.Server) {
			g.RegisterConformV1Server(server, version1{})
			g.RegisterConformV2Server(server, version2[g.Ints, g.Directory, g.Pair, g.Identity, g.IntList, g.IntNode]{})
		},
		func(t *testing.T, c rpc.Caller, network string) {
			checkResults(t, network, g.NewConformV1Client(c), g.NewConformV2Client(c))
			checkCredentials(t, g.NewConformV2Client(c), g.NewConformV2Client(withCredentials(t, c)))
		},
	},
	"specialized": {
		func(server *rpc.Server) {
			s.RegisterConformV1Server(server, version1{})
			s.RegisterConformV2Server(server, version2[s.Ints, s.Directory, s.Pair, s.Identity, s.IntList, s.IntNode]{})
		},
		func(t *testing.T, c rpc.Caller, network string) {
			checkResults(t, network, s.NewConformV1Client(c), s.NewConformV2Client(c))
			checkCredentials(t, s.NewConformV2Client(c), s.NewConformV2Client(withCredentials(t, c)))
		},
	},
}

func serveGo(t *testing.T, register func(*rpc.Server)) ports {
	l, tcpErr := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	pc, udpErr := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err := cmp.Or(tcpErr, udpErr); err != nil {
		t.Fatal(err)
	}
	server := new(rpc.Server)
	register(server)
	go func() { _ = server.Serve(l) }()
	go func() { _ = server.ServePacket(pc) }()
	t.Cleanup(func() { _ = server.Close() })
	return ports{"tcp": l.Addr().(*net.TCPAddr).Port, "udp": pc.LocalAddr().(*net.UDPAddr).Port}
}

func serveC(t *testing.T, program string) ports {
	cmd := exec.CommandContext(t.Context(), program)
	_, stdinErr := cmd.StdinPipe() // the server lives while this is open
	stdout, stdoutErr := cmd.StdoutPipe()
	if err := cmp.Or(stdinErr, stdoutErr, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() })
	var tcp, udp int
	if _, err := fmt.Fscan(stdout, &tcp, &udp); err != nil {
		t.Fatalf("the C server printed no ports: %v", err)
	}
	return ports{"tcp": tcp, "udp": udp}
}

// callFromGo calls a server with the clients of both modes, on both transports.
func callFromGo(t *testing.T, server ports) {
	for network, port := range server {
		for mode, stub := range stubs {
			t.Run(mode+" client/"+network, func(t *testing.T) {
				c, err := rpc.Dial(t.Context(), network, "127.0.0.1:"+strconv.Itoa(port))
				if err != nil {
					t.Fatal(err)
				}
				defer c.Close()
				patient := rpc.CallerFunc(func(ctx context.Context, call rpc.Call) error {
					ctx, cancel := context.WithTimeout(ctx, time.Minute)
					defer cancel()
					return c.Invoke(ctx, call)
				})
				checkStatuses(t, patient)
				stub.call(t, patient, network)
			})
		}
	}
}

func TestGoClientCallsGoServer(t *testing.T) {
	for mode, stub := range stubs {
		t.Run(mode+" server", func(t *testing.T) { callFromGo(t, serveGo(t, stub.register)) })
	}
}

func TestGoClientCallsCServer(t *testing.T) {
	t.Parallel()
	program, err := buildC(ownC(t), "server", "spec_svc.c")
	if err != nil {
		t.Fatal(err)
	}
	callFromGo(t, serveC(t, program))
}

func TestCClientCallsGoServer(t *testing.T) {
	t.Parallel()
	program, err := buildC(ownC(t), "client", "spec_clnt.c")
	if err != nil {
		t.Fatal(err)
	}
	for mode, stub := range stubs {
		for network, port := range serveGo(t, stub.register) {
			t.Run(mode+" server/"+network, func(t *testing.T) {
				if out, err := exec.CommandContext(t.Context(), program, network, strconv.Itoa(port)).CombinedOutput(); err != nil {
					t.Errorf("%v\n%s", err, out)
				}
			})
		}
	}
}

type subtracter interface {
	Subtract(context.Context, int32, int32) (int32, error)
}

type client2[Ints, Dir, Pair, List any] interface {
	subtracter
	Nothing(context.Context) error
	Reverse(context.Context, *Ints) (*Ints, error)
	EchoDirectory(context.Context, *Dir) (*Dir, error)
	Describe(context.Context, string, int64, Pair) (string, error)
	CountTo(context.Context, uint32) (*List, error)
	Fail(context.Context) error
}

func checkResults[Ints ~[]int32, Dir any, Pair ~pair, List ~[]Node, Node ~node](t *testing.T, network string, v1 subtracter, v2 client2[Ints, Dir, Pair, List]) {
	ctx := t.Context()
	if err := v2.Fail(ctx); !errors.Is(err, rpc.ErrSystem) {
		t.Errorf("Fail: %v, want ErrSystem", err)
	}
	if err := v2.Nothing(ctx); err != nil {
		t.Error(err)
	}
	for want, version := range map[int32]subtracter{-7: v1, 7: v2} {
		if got, err := version.Subtract(ctx, 3, 10); err != nil || got != want {
			t.Errorf("Subtract = %d, %v; want %d", got, err, want)
		}
	}
	if got, err := v2.Describe(ctx, "odd", -5000000000, Pair{1, 2}); err != nil || got != "odd -5000000000 1 2" {
		t.Errorf("Describe = %q, %v", got, err)
	}
	for _, n := range []int{0, 21, map[string]int{"tcp": 300_000, "udp": 2000}[network]} {
		numbers := make(Ints, n)
		for i := range numbers {
			numbers[i] = int32(i*1001 - 7)
		}
		got, err := v2.Reverse(ctx, &numbers)
		if slices.Reverse(numbers); err != nil || !slices.Equal(*got, numbers) {
			t.Errorf("Reverse of %d numbers is wrong; error: %v", n, err)
		}
	}
	list, err := v2.CountTo(ctx, 1000)
	if err != nil || len(*list) != 1000 || node((*list)[0]).Value != 1 || node((*list)[999]).Value != 1000 {
		t.Errorf("CountTo(1000) is wrong; error: %v", err)
	}
	for sample := range ownType(t, "Directory").Samples(10) {
		dir := new(Dir)
		if err := xdr.Unmarshal(sample.Bytes, dir); err != nil {
			t.Fatal(err)
		}
		if got, err := v2.EchoDirectory(ctx, dir); err != nil || conformance.Dump(got) != conformance.Dump(dir) {
			t.Errorf("EchoDirectory = %+v, %v; want %+v", got, err, dir)
		}
	}
}

var me = identity{Uid: 1000, Gid: 100, Gids: []uint32{4, 27}, Machine: "machine"}

func withCredentials(t *testing.T, c rpc.Caller) rpc.Caller {
	auth, err := rpc.SysCred{UID: me.Uid, GID: me.Gid, Groups: me.Gids, Machine: me.Machine}.Auth()
	if err != nil {
		t.Fatal(err)
	}
	return rpc.WithAuth(c, auth)
}

func checkCredentials[Identity ~identity](t *testing.T, anonymous, named interface {
	WhoAmI(context.Context) (*Identity, error)
}) {
	if _, err := anonymous.WhoAmI(t.Context()); !errors.Is(err, rpc.AuthTooWeak) {
		t.Errorf("WhoAmI with AUTH_NONE: %v, want AuthTooWeak", err)
	}
	if got, err := named.WhoAmI(t.Context()); err != nil || !reflect.DeepEqual(identity(*got), me) {
		t.Errorf("WhoAmI = %+v, %v; want %+v", got, err, me)
	}
}

func checkStatuses(t *testing.T, c rpc.Caller) {
	call := func(prog, vers, num uint32) error {
		// As a length, this is more than any message holds.
		proc := rpc.Proc[uint32, rpc.Void]{Prog: prog, Vers: vers, Num: num}
		return proc.CallInto(t.Context(), c, new(uint32(1<<20)), nil)
	}
	for _, test := range []struct {
		prog, vers, num uint32
		want            error
	}{
		{g.CONFORM_PROG, g.CONFORM_V1, 0, nil},
		{g.CONFORM_PROG, g.CONFORM_V2, 99, rpc.ErrProcUnavail},
		{g.CONFORM_PROG, g.CONFORM_V2, g.REVERSE, rpc.ErrGarbageArgs},
		{g.CONFORM_PROG + 1, g.CONFORM_V1, 0, rpc.ErrProgUnavail},
	} {
		if err := call(test.prog, test.vers, test.num); !errors.Is(err, test.want) {
			t.Errorf("program %#x, version %d, procedure %d: %v, want %v", test.prog, test.vers, test.num, err, test.want)
		}
	}
	var versions *rpc.VersionError
	if err := call(g.CONFORM_PROG, 3, 0); !errors.As(err, &versions) || *versions != (rpc.VersionError{Low: 1, High: 2}) {
		t.Errorf("version 3: %v, want versions 1 to 2", err)
	}
}

package rpc

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/oncrpc/oncrpc/internal/header"
	"github.com/oncrpc/oncrpc/internal/record"
	"github.com/oncrpc/oncrpc/xdr"
)

const (
	testProg = 0x20000042
	patience = 20 * time.Second // for what must happen, on a loaded machine
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	if addr := os.Getenv(childEnv); addr != "" {
		runChild(addr)
		return
	}
	// Many tests wait for a timer, but the large ones need the whole machine.
	must(0, flag.Set("test.parallel", fmt.Sprint(scale(4, 1))))
	code := m.Run()
	if leaked := leakedGoroutines(); code == 0 && leaked != "" {
		fmt.Fprintln(os.Stderr, "leaked goroutines:\n"+leaked)
		code = 1
	}
	os.Exit(code)
}

// leakedGoroutines returns the stacks that stay in this module's code.
func leakedGoroutines() (leaked string) {
	buf := make([]byte, 1<<20)
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		leaked = ""
		for stack := range strings.SplitSeq(string(buf[:runtime.Stack(buf, true)]), "\n\n") {
			if strings.Contains(stack, "/oncrpc/") && !strings.Contains(stack, "TestMain") {
				leaked += stack + "\n\n"
			}
		}
		if leaked == "" {
			break
		}
	}
	return leaked
}

type number uint32

func (n *number) AppendXDR(b []byte) ([]byte, error) { return xdr.AppendUint32(b, uint32(*n)), nil }

func (n *number) ConsumeXDR(b []byte, s *xdr.State) ([]byte, error) {
	return xdr.ConsumeUint32(b, s, (*uint32)(n))
}

// A blob ends in an opaque, like the arguments of a write.
type blob struct{ Data []byte }

func (v *blob) AppendXDR(b []byte) ([]byte, error) { return xdr.AppendOpaque(b, v.Data, xdr.Unbounded) }

func (v *blob) AppendXDRHead(b []byte) (head, tail []byte, err error) {
	return xdr.AppendUint32(b, 0), v.Data, nil
}

func (v *blob) ConsumeXDR(b []byte, s *xdr.State) ([]byte, error) {
	return xdr.ConsumeOpaque(b, s, &v.Data, xdr.Unbounded)
}

//go:norace
func pattern(size, seed int) *blob {
	b := make([]byte, size)
	for i := range b {
		b[i] = byte(i ^ i>>8 ^ i>>16 + seed)
	}
	return &blob{b}
}

var (
	null   = &Proc[Void, Void]{Prog: testProg, Vers: 1, Num: 0, Name: "NULL"}
	double = &Proc[number, number]{Prog: testProg, Vers: 1, Num: 1, Name: "DOUBLE"}
	echo   = &Proc[blob, blob]{Prog: testProg, Vers: 1, Num: 2, Name: "ECHO"}
	custom = &Proc[number, number]{Prog: testProg, Vers: 1, Num: 3, Name: "CUSTOM"} // each test has its own handler
	fetch  = &Proc[number, blob]{Prog: testProg, Vers: 1, Num: 4, Name: "FETCH"}
)

func withBasics(s *Server) *Server {
	double.Handle(s, func(_ context.Context, n *number) (*number, error) { *n *= 2; return n, nil })
	echo.Handle(s, func(_ context.Context, b *blob) (*blob, error) { return b, nil })
	fetch.Handle(s, func(_ context.Context, n *number) (*blob, error) { return pattern(int(*n), 0), nil })
	return s
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func testContext(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 3*patience)
	t.Cleanup(cancel)
	return ctx
}

// The "plain" transports hide the socket, so that the portable code runs.
var (
	streams    = []string{"tcp", "plain-tcp"}
	datagrams  = []string{"udp", "plain-udp"}
	transports = []string{"tcp", "plain-tcp", "udp", "plain-udp"}
)

func forEach(t *testing.T, networks []string, f func(t *testing.T, network string)) {
	for _, network := range networks {
		t.Run(network, func(t *testing.T) { f(t, network) })
	}
}

type (
	plainConn     struct{ net.Conn }
	plainPackets  struct{ net.PacketConn }
	plainListener struct{ net.Listener }
)

func (l plainListener) Accept() (net.Conn, error) {
	nc, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return plainConn{nc}, nil
}

// serve runs s with the basic procedures on a new loopback address.
func serve(t testing.TB, s *Server, network string) string {
	switch network {
	case "unix":
		dir := must(os.MkdirTemp("", "rpc")) // shorter than t.TempDir
		t.Cleanup(func() { os.RemoveAll(dir) })
		return serveAt(t, s, network, filepath.Join(dir, "s"))
	case "tcp6", "udp6":
		needIPv6(t)
		return serveAt(t, s, network, "[::1]:0")
	}
	return serveAt(t, s, network, "127.0.0.1:0")
}

func needIPv6(t testing.TB) {
	l, err := net.Listen("tcp6", "[::1]:0")
	if err != nil {
		t.Skip("no IPv6:", err)
	}
	l.Close()
}

func serveAt(t testing.TB, s *Server, network, addr string) string {
	withBasics(s).init() // before the test looks inside
	network, plain := strings.CutPrefix(network, "plain-")
	ended := make(chan error, 1)
	if strings.HasPrefix(network, "udp") {
		pc := must(net.ListenPacket(network, addr))
		if addr = pc.LocalAddr().String(); plain {
			pc = plainPackets{pc}
		}
		go func() { ended <- s.ServePacket(pc) }()
	} else {
		l := must(net.Listen(network, addr))
		if addr = l.Addr().String(); plain {
			l = plainListener{l}
		}
		go func() { ended <- s.Serve(l) }()
	}
	t.Cleanup(func() {
		s.Close()
		if err := <-ended; err != ErrServerClosed {
			t.Errorf("serving ended with %v", err)
		}
	})
	return addr
}

func dial(t testing.TB, d Dialer, network, addr string) *Client {
	t.Helper()
	network, plain := strings.CutPrefix(network, "plain-")
	connect := d.Connector()
	c, err := d.DialFunc(t.Context(), func(ctx context.Context) (net.Conn, error) {
		nc, err := connect(ctx, network, addr)
		if err == nil && plain {
			nc = plainConn{nc}
		}
		return nc, err
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Close() })
	return c
}

// connectTo serves s and returns a client of it.
func connectTo(t testing.TB, s *Server, network string) *Client {
	return dial(t, Dialer{Retransmit: 50 * time.Millisecond}, network, serve(t, s, network))
}

func checkDouble(t testing.TB, c Caller, n number) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	if got, err := Value(double.Call(ctx, c, &n)); err != nil || got != 2*n {
		t.Errorf("DOUBLE(%d) = %d, %v", n, got, err)
	}
}

func checkError(t testing.TB, err error, want ...error) {
	t.Helper()
	for _, w := range want {
		if !errors.Is(err, w) {
			t.Errorf("got error %v, want %v", err, w)
		}
	}
}

func eventually(t testing.TB, what string, cond func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !cond(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("timed out waiting until " + what)
		}
	}
}

func awaitLoss(t testing.TB, c *Client) {
	t.Helper()
	eventually(t, "the client sees the connection end", func() bool { return c.conn.Load().closed.Load() })
}

func parallel(n int, f func(i int)) {
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() { f(i) })
	}
	wg.Wait()
}

// A gate is a handler for CUSTOM that blocks until it is opened.
type gate struct {
	entered chan number
	open    chan struct{}
}

func newGate(s *Server) *gate {
	g := &gate{make(chan number, 10000), make(chan struct{})}
	custom.Handle(s, func(ctx context.Context, n *number) (*number, error) {
		g.entered <- *n
		select {
		case <-g.open:
			return n, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	})
	return g
}

// A logBook collects what a server logs at the default level.
type logBook struct {
	mu  sync.Mutex
	buf bytes.Buffer
}

func (l *logBook) logger() *slog.Logger { return slog.New(slog.NewTextHandler(l, nil)) }

func (l *logBook) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.buf.Write(p)
}

func (l *logBook) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.buf.String()
}

func words(ws ...uint32) (b []byte) {
	for _, w := range ws {
		b = binary.BigEndian.AppendUint32(b, w)
	}
	return b
}

func rawCall(xid, proc uint32, args ...uint32) []byte {
	return append(words(xid, 0, 2, testProg, 1, proc, 0, 0, 0, 0), words(args...)...)
}

func rawReply(xid uint32, result ...uint32) []byte {
	return append(words(xid, 1, 0, 0, 0, 0), words(result...)...)
}

func framed(msg []byte) []byte { return append(words(1<<31|uint32(len(msg))), msg...) }

// A rawPeer speaks the protocol by hand, over TCP or UDP.
type rawPeer struct {
	net.Conn
	t testing.TB
}

func dialRaw(t testing.TB, network, addr string) rawPeer {
	nc := must(net.Dial(strings.TrimPrefix(network, "plain-"), addr))
	t.Cleanup(func() { nc.Close() })
	_ = nc.SetDeadline(time.Now().Add(patience))
	return rawPeer{nc, t}
}

func (p rawPeer) write(b []byte) { _, _ = p.Write(b) } // a failure shows in what is received

func (p rawPeer) send(msg []byte) {
	if !carriesDatagrams(p.Conn) {
		msg = framed(msg)
	}
	p.write(msg)
}

// receive returns nil at the end of the connection.
func (p rawPeer) receive() []byte {
	if carriesDatagrams(p.Conn) {
		buf := make([]byte, datagramBuffer)
		n, _ := p.Read(buf)
		return buf[:n]
	}
	var mark [record.MarkSize]byte
	if _, err := io.ReadFull(p, mark[:]); err != nil {
		return nil
	}
	size := binary.BigEndian.Uint32(mark[:])
	if size <= 1<<31 {
		p.t.Errorf("got mark %#x, want one fragment that is not empty", size)
	}
	msg := make([]byte, size&^(1<<31))
	if _, err := io.ReadFull(p, msg); err != nil {
		return nil
	}
	return msg
}

func (p rawPeer) expect(want []byte) {
	p.t.Helper()
	if got := p.receive(); !bytes.Equal(got, want) {
		p.t.Errorf("received %x, want %x", got, want)
	}
}

func (p rawPeer) expectHangUp() {
	p.t.Helper()
	if _, err := io.Copy(io.Discard, p.Conn); errors.Is(err, os.ErrDeadlineExceeded) {
		p.t.Error("the connection is still open")
	}
}

// fakeServer runs script on each connection, and returns its TCP address.
func fakeServer(t testing.TB, script func(p rawPeer)) string {
	l := must(net.Listen("tcp", "127.0.0.1:0"))
	ctx, cancel := context.WithCancel(context.Background())
	var wg sync.WaitGroup
	wg.Go(func() {
		for nc, err := l.Accept(); err == nil; nc, err = l.Accept() {
			context.AfterFunc(ctx, func() { nc.Close() })
			wg.Go(func() {
				defer nc.Close()
				script(rawPeer{nc, t})
			})
		}
	})
	t.Cleanup(func() {
		l.Close()
		cancel()
		wg.Wait()
	})
	return l.Addr().String()
}

// answering makes a script that runs f for each call.
func answering(f func(p rawPeer, call header.Call)) func(rawPeer) {
	return func(p rawPeer) {
		var call header.Call
		for call.Parse(p.receive()) == nil {
			f(p, call)
		}
	}
}

// fakeUDPServer runs f for each call, and returns its socket.
func fakeUDPServer(t testing.TB, f func(call header.Call, reply func([]byte), from net.Addr)) net.PacketConn {
	pc := must(net.ListenPacket("udp", "127.0.0.1:0"))
	var wg sync.WaitGroup
	wg.Go(func() {
		buf := make([]byte, datagramBuffer)
		for n, from, err := pc.ReadFrom(buf); err == nil; n, from, err = pc.ReadFrom(buf) {
			var call header.Call
			if call.Parse(buf[:n]) == nil {
				f(call, func(b []byte) { _, _ = pc.WriteTo(b, from) }, from)
			}
		}
	})
	t.Cleanup(func() {
		pc.Close()
		wg.Wait()
	})
	return pc
}

package main

import (
	"bytes"
	"context"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/oncrpc/oncrpc/rpc"
)

const calcSpec = `
struct sum { hyper total; string note<>; };
program CALC {
	version CALC_V1 { sum ADD(hyper a, hyper b) = 1; int MISSING(void) = 2; sum SHORT(void) = 3; } = 1;
} = 0x20000099;
`

func scratchFile(t *testing.T, name string, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// piped runs the command with the given standard input.
func piped(t *testing.T, stdin string, args ...string) outcome {
	var stdout, stderr bytes.Buffer
	status := run(t.Context(), args, strings.NewReader(stdin), &stdout, &stderr)
	return outcome{stdout.String(), stderr.String(), status}
}

// serveCalc serves calcSpec.
func serveCalc(t *testing.T) (tcp, udp string) {
	type sum struct {
		Total int64
		Note  string
	}
	server := new(rpc.Server)
	add := rpc.Proc[[2]int64, sum]{Prog: 0x20000099, Vers: 1, Num: 1}
	add.Handle(server, func(ctx context.Context, terms *[2]int64) (*sum, error) {
		if _, sys := rpc.RequestFrom(ctx).Cred.Sys(); sys {
			return &sum{terms[0] + terms[1], "sys"}, nil
		}
		return &sum{terms[0] + terms[1], "\x1b[2J"}, nil
	})
	short := rpc.Proc[rpc.Void, int64]{Prog: 0x20000099, Vers: 1, Num: 3}
	short.Handle(server, func(context.Context, *rpc.Void) (*int64, error) { return new(int64), nil })
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	pc, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	go func() { _ = server.Serve(l) }()
	go func() { _ = server.ServePacket(pc) }()
	t.Cleanup(func() { server.Close() })
	return l.Addr().String(), pc.LocalAddr().String()
}

func TestCall(t *testing.T) {
	spec := scratchFile(t, "calc.x", []byte(calcSpec))
	tcp, udp := serveCalc(t)
	const args = `{"a": 9007199254740992, "b": "1"}`
	for want, command := range map[string][]string{
		`{"total":"9007199254740993","note":"\u001b[2J"}`: {tcp, "add", args},
		`{"total":"9007199254740993","note":"sys"}`:       {"--udp", "--auth", "sys", udp, "calc.1.1", "-"},
		`{"a":0,"b":0}`: {"--template", "0x20000099.ADD"},
		`null`:          {tcp, "calc.null"},
	} {
		if o := piped(t, args, append([]string{"call", "--json", "-x", spec}, command...)...); o.stdout != want+"\n" || o.status != 0 {
			t.Errorf("%q: %+v, want %s", command, o, want)
		}
	}
	fails(t, exitFailure, "PROC_UNAVAIL", "call", "-x", spec, tcp, "missing")
	fails(t, exitFailure, "PROG_UNAVAIL", "call", tcp, "nfs.null")
	fails(t, exitFailure, "sum.note at offset 8", "call", "-x", spec, tcp, "short")
	fails(t, exitUsage, `such as '{"a":0,"b":0}'`, "call", "-x", spec, tcp, "add")
	fails(t, exitUsage, `field "b" is missing`, "call", "-x", spec, tcp, "add", `{"a":1}`)
	fails(t, exitUsage, "mountd.3.DUMP", "call", tcp, "dump")
	fails(t, exitUsage, "unknown procedure", "call", tcp, "nfs.4.read")
}

func TestEveryListedProcedureHasATemplate(t *testing.T) {
	specs, err := new(app).loadSpecs(new(specFlags))
	if err != nil {
		t.Fatal(err)
	}
	list := succeeds(t, "call", "--list")
	for line := range strings.Lines(list) {
		names := strings.Fields(line)
		if p, err := findProc(specs, names[0]); err != nil || p.Name != names[1] {
			t.Fatalf("%q: %+v, %v", line, p, err)
		} else if err := (&app{stdout: new(bytes.Buffer)}).printTemplate(p.Args); err != nil {
			t.Errorf("%q: %v", line, err)
		}
	}
	for _, name := range []string{"PMAPPROC_DUMP", "RPCBPROC_GETADDR", "MOUNTPROC3_MNT", "NFSPROC3_READ", "YPPROC_ALL"} {
		if !strings.Contains(list, name) {
			t.Errorf("%s is not built in", name)
		}
	}
}

func TestDecodeAndEncode(t *testing.T) {
	spec := scratchFile(t, "calc.x", []byte(calcSpec))
	const value = `{"total":"-9223372036854775808","note":{"hex":"ff"}}` + "\n"
	for flag, encoded := range map[string]string{
		"--json":   "\x80\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x01\xff\x00\x00\x00",
		"--hex":    "800000000000000000000001ff000000\n",
		"--base64": "gAAAAAAAAAAAAAAB/wAAAA==\n",
	} {
		if o := piped(t, value, "encode", "-x", spec, flag, "sum"); o.stdout != encoded {
			t.Errorf("encode %s: %+v", flag, o)
		}
		if got := succeeds(t, "decode", "-x", spec, "--json", flag, "sum", scratchFile(t, "value", []byte(encoded))); got != value {
			t.Errorf("decode %s: %s", flag, got)
		}
	}
	if o := piped(t, "\ufeff0x00000002\r\n68:69:00:00\r\n", "decode", "--hex", "--text", "nfs_fh3"); o.stdout != "{\n  \"data\": {\n    \"text\": \"hi\"\n  }\n}\n" {
		t.Errorf("typed hex: %+v", o)
	}
	for input, message := range map[string]string{
		"00000001":            "nfs_fh3.data at offset 0: unexpected EOF",
		"00000000 00":         "at offset 4: trailing bytes: 1",
		"00000001 ff0000 01":  "at offset 5: padding is not zero",
		"0000000g":            "invalid byte",
		"0x00000000, 0x0 0x0": `"0x0" is not two hexadecimal digits`,
		"00000000: 0000":      "looks like an offset",
	} {
		if o := piped(t, input, "decode", "--hex", "--strict", "nfs_fh3"); o.status != exitFailure || o.stdout != "" || !strings.Contains(o.stderr, message) {
			t.Errorf("%s: %+v, want %s", input, o, message)
		}
	}
	fails(t, exitUsage, "write rpcb.stat or yp.stat", "decode", "stat")
	fails(t, exitUsage, "did you mean fattr3", "decode", "FATTR")
	fails(t, exitFailure, "bad.x:1:", "decode", "-x", scratchFile(t, "bad.x", []byte("struct {")), "t")
}

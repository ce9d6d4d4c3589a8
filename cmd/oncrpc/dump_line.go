package main

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/oncrpc/oncrpc/capture"
	"github.com/oncrpc/oncrpc/internal/catalog"
	"github.com/oncrpc/oncrpc/internal/xdrjson"
	"github.com/oncrpc/oncrpc/rpc"
)

// maxProcs bounds what dump remembers by procedure, since a capture can name any
// number of them.
const maxProcs = 1024

// A linePrinter formats one line for each message. The plain line and the JSON
// object hold the same fields.
type linePrinter struct {
	specs  *catalog.Catalog
	bodies xdrjson.Decoder
	json   bool

	line   []byte // and those before it
	procs  map[procKey]*shownProc
	second int64 // of the latest message
	stamp  []byte
	cred   string // the latest AUTH_SYS credential, without its stamp
	user   rpc.SysCred
	ops    []string
	addrs  [256]shownAddr // by a hash
}

type shownAddr struct {
	netip.AddrPort
	text []byte
}

type procKey struct {
	catalog.ID
	unpaired bool
}

type shownProc struct {
	*catalog.Proc        // nil if it is unknown
	label         string // ready for the line
}

func (p *linePrinter) print(m *capture.Message) {
	p.begin(m)
	if m.Kind != capture.TLS {
		proc := p.proc(m)
		p.add(proc.label)
		if proc.Proc != nil && proc.Compound {
			p.operations(m, proc.Proc)
		}
		if m.Kind == capture.Call {
			p.credential(m)
		} else {
			p.outcome(m, proc.Proc)
		}
		p.number("size", uint64(m.Size))
		p.flag("repeated", m.Repeated)
		p.flag("truncated", m.Truncated)
		if m.Protection != capture.Plain {
			p.word("protection", m.Protection.String())
		}
		p.body(m, proc.Proc)
	}
	if p.json {
		p.add("}")
	}
	p.add("\n")
}

func (p *linePrinter) add(s string) { p.line = append(p.line, s...) }

func (p *linePrinter) either(plain, json string) {
	if p.json {
		plain = json
	}
	p.add(plain)
}

func (p *linePrinter) key(name string) {
	p.either(" ", `,"`)
	p.add(name)
	p.either("=", `":`)
}

func (p *linePrinter) number(name string, n uint64) {
	p.key(name)
	p.line = xdrjson.AppendUint(p.line, n)
}

// word adds a value that needs no escapes.
func (p *linePrinter) word(name, value string) {
	p.key(name)
	p.either("", `"`)
	p.add(value)
	p.either("", `"`)
}

func (p *linePrinter) flag(name string, set bool) {
	if set {
		p.either(" ", `,"`)
		p.add(name)
		p.either("", `":true`)
	}
}

// fraction adds n/scale, where scale is a power of ten, from the point on.
func (p *linePrinter) fraction(n, scale int64) {
	point := len(p.line)
	p.line = xdrjson.AppendUint(p.line, uint64(scale+n))
	p.line[point] = '.'
}

func (p *linePrinter) address(ap netip.AddrPort) {
	shown := &p.addrs[ap.Addr().As16()[15]+byte(ap.Port())]
	if shown.AddrPort != ap {
		shown.AddrPort, shown.text = ap, ap.AppendTo(shown.text[:0])
	}
	p.line = append(p.line, shown.text...)
}

func (p *linePrinter) begin(m *capture.Message) {
	if second := m.Time.Unix(); second != p.second || p.stamp == nil {
		p.second, p.stamp = second, m.Time.UTC().AppendFormat(p.stamp[:0], "2006-01-02T15:04:05")
	}
	p.either("", `{"time":"`)
	p.line = append(p.line, p.stamp...)
	if nanos := int64(m.Time.Nanosecond()); p.json {
		p.fraction(nanos, 1e9)
	} else {
		p.fraction(nanos/1000, 1e6)
	}
	if m.TCP {
		p.either("Z tcp ", `Z","network":"tcp","src":"`)
	} else {
		p.either("Z udp ", `Z","network":"udp","src":"`)
	}
	p.address(m.Src)
	p.either(" > ", `","dst":"`)
	p.address(m.Dst)
	p.either(" ", `","kind":"`)
	p.add(m.Kind.String())
	p.either("", `"`)
	switch {
	case m.Kind == capture.TLS:
		p.word("protection", capture.Encrypted.String())
	case p.json:
		p.number("xid", uint64(m.XID))
	default:
		var xid [4]byte
		binary.BigEndian.PutUint32(xid[:], m.XID)
		p.line = hex.AppendEncode(append(p.line, " 0x"...), xid[:])
	}
}

func (p *linePrinter) proc(m *capture.Message) *shownProc {
	key := procKey{catalog.ID{Prog: m.Prog, Vers: m.Vers, Proc: m.Num}, m.Kind == capture.Reply && !m.Paired}
	if shown := p.procs[key]; shown != nil {
		return shown
	}
	if p.procs == nil || len(p.procs) == maxProcs {
		p.procs = map[procKey]*shownProc{}
	}
	shown, name := new(shownProc), nameProc(p.specs, key.ID)
	if key.unpaired {
		name.Name = "?"
	} else {
		shown.Proc = p.specs.Proc(key.ID)
	}
	switch {
	case key.unpaired && key.Prog == 0 && p.json:
	case key.unpaired && key.Prog == 0:
		shown.label = " ?"
	case p.json:
		fields, _ := json.Marshal(name) // numbers and strings
		shown.label = "," + string(fields[1:len(fields)-1])
		if key.unpaired {
			shown.label = strings.NewReplacer(`,"procedure":0`, "", `,"name":"?"`, "").Replace(shown.label)
		}
	default:
		shown.label = " " + name.String()
	}
	p.procs[key] = shown
	return shown
}

func (p *linePrinter) operations(m *capture.Message, proc *catalog.Proc) {
	if p.ops = appendOps(p.ops[:0], &p.bodies, m, proc); len(p.ops) == 0 {
		return
	}
	p.key("ops")
	p.either("", `["`)
	for i, name := range p.ops {
		if i > 0 {
			p.either(",", `","`)
		}
		p.add(name)
	}
	p.either("", `"]`)
}

var flavorNames = [...]string{"none", "sys", "short", "dh", "4", "5", "gss", "tls"}

func (p *linePrinter) credential(m *capture.Message) {
	switch flavor := m.Cred.Flavor; {
	case m.Err != nil && m.Cred.Body == nil:
	case flavor < rpc.Flavor(len(flavorNames)):
		p.word("auth", flavorNames[flavor])
	default:
		p.word("auth", strconv.FormatUint(uint64(flavor), 10))
	}
	if m.Cred.Flavor != rpc.AuthSys || len(m.Cred.Body) <= 4 {
		return
	}
	if string(m.Cred.Body[4:]) != p.cred {
		user, ok := m.Cred.Sys()
		if !ok {
			return
		}
		p.cred, p.user = string(m.Cred.Body[4:]), user
	}
	p.number("uid", uint64(p.user.UID))
	p.number("gid", uint64(p.user.GID))
}

func (p *linePrinter) outcome(m *capture.Message, proc *catalog.Proc) {
	if status := m.Status(); status != "" {
		p.word("status", status)
	}
	switch refusal := m.Refusal.(type) { //nolint:errorlint // it is never wrapped
	case rpc.AuthStat:
		p.number("auth_stat", uint64(refusal))
		p.fault(refusal)
	case *rpc.VersionError:
		p.number("low", uint64(refusal.Low))
		p.number("high", uint64(refusal.High))
	}
	if t := bodyType(m, proc); t != nil {
		if name, failed := t.Status(m.Body); failed {
			p.word("failure", cmp.Or(name, "other"))
		}
	}
	if p.flag("unpaired", !m.Paired); !m.Paired {
		return
	}
	p.either(" latency=", `,"latency_ms":`)
	if m.Latency < 0 {
		p.add("-")
	}
	whole, nanos := m.Latency.Abs()/time.Millisecond, int64(m.Latency.Abs()%time.Millisecond)
	if p.line = xdrjson.AppendUint(p.line, uint64(whole)); p.json {
		p.fraction(nanos, 1e6)
	} else {
		p.fraction(nanos/1000, 1e3)
		p.add("ms")
	}
}

func (p *linePrinter) body(m *capture.Message, proc *catalog.Proc) {
	err := m.Err
	switch t := bodyType(m, proc); {
	case err != nil && m.Truncated:
		return
	case err != nil, m.Refusal != nil, m.Protection == capture.Encrypted && !p.json:
	case t == nil:
		p.raw("raw", m.Body)
	default:
		rest := m.Body
		if !t.IsVoid() {
			p.either(" ", `,"body":`)
			p.line, rest, err = p.bodies.Append(p.line, t, m.Body)
		}
		if err == nil {
			p.raw("trailing", rest)
		}
	}
	if err != nil && (!m.Truncated || !errors.Is(err, io.ErrUnexpectedEOF)) {
		p.fault(err)
	}
}

func (p *linePrinter) raw(name string, b []byte) {
	if len(b) > 0 {
		p.key(name)
		p.line = p.bodies.AppendOpaque(p.line, b)
	}
}

func (p *linePrinter) fault(err error) {
	p.key("error")
	p.line = xdrjson.AppendString(p.line, []byte(err.Error()))
}

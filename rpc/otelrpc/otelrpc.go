// Package otelrpc reports ONC RPC calls to OpenTelemetry, as spans and duration
// histograms that follow its semantic conventions for RPC and ONC RPC.
//
// ONC RPC has no place for a trace context, so a server's span starts a new
// trace. Both ends' spans carry the XID. Payloads, credentials and the text of
// errors are not recorded.
package otelrpc

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net"
	"strconv"
	"strings"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"
	"go.opentelemetry.io/otel/semconv/v1.45.0/rpcconv"
	"go.opentelemetry.io/otel/trace"

	"github.com/oncrpc/oncrpc/rpc"
)

const (
	scope       = "github.com/oncrpc/oncrpc/rpc/otelrpc"
	system      = "onc_rpc"
	otherMethod = "_OTHER"
)

// The conventions have no names for these.
const (
	xidKey         = attribute.Key("oncrpc.xid")
	callSizeKey    = attribute.Key("oncrpc.call.size")
	replySizeKey   = attribute.Key("oncrpc.reply.size")
	retransmitsKey = attribute.Key("oncrpc.retransmits")
)

// Options configure a probe. The zero value works.
type Options struct {
	// The providers default to the global ones.
	TracerProvider trace.TracerProvider
	MeterProvider  metric.MeterProvider
	// Programs gives names to program numbers. The portmapper, NFS, MOUNT and NIS
	// have theirs already.
	Programs map[uint32]string
}

type reporter struct {
	tracer   trace.Tracer
	client   rpcconv.ClientCallDuration
	server   rpcconv.ServerCallDuration
	programs map[uint32]string

	starts  cache[spanStart]
	samples cache[[]metric.RecordOption]
}

type spanStart struct {
	name        string
	kind, attrs trace.SpanStartOption
}

// NewProbe returns a probe to attach to any number of clients and servers. Its
// Procs and When may be set first.
func NewProbe(o Options) (rpc.Probe, error) {
	r := &reporter{
		tracer:   cmp.Or(o.TracerProvider, otel.GetTracerProvider()).Tracer(scope, trace.WithSchemaURL(semconv.SchemaURL)),
		programs: map[uint32]string{100000: "portmapper", 100003: "nfs", 100004: "ypserv", 100005: "mountd", 100007: "ypbind"},
	}
	maps.Copy(r.programs, o.Programs)
	meter := cmp.Or(o.MeterProvider, otel.GetMeterProvider()).Meter(scope, metric.WithSchemaURL(semconv.SchemaURL))
	var err error
	if r.client, err = rpcconv.NewClientCallDuration(meter); err == nil {
		r.server, err = rpcconv.NewServerCallDuration(meter)
	}
	if err != nil {
		return rpc.Probe{}, fmt.Errorf("otelrpc: %w", err)
	}
	return rpc.Probe{Begin: r.begin, Retransmit: retransmit, End: r.end}, nil
}

func (r *reporter) begin(ctx context.Context, e *rpc.Event) context.Context {
	start := r.starts.get(e, r.spanStart)
	ctx, _ = r.tracer.Start(ctx, start.name, start.kind, start.attrs, trace.WithTimestamp(e.Start))
	return ctx
}

func (r *reporter) spanStart(e *rpc.Event) spanStart {
	name, kind := r.method(e), trace.SpanKindClient
	attrs := r.describe(e, name)
	if name == otherMethod {
		name = system
		attrs = append(attrs, semconv.RPCMethodOriginal(r.spell(e)))
		attrs = r.appendProcedure(attrs, e)
	}
	if e.Incoming {
		kind = trace.SpanKindServer
	}
	return spanStart{name, trace.WithSpanKind(kind), trace.WithAttributes(attrs...)}
}

func retransmit(ctx context.Context, e *rpc.Event) {
	if !e.Incoming {
		trace.SpanFromContext(ctx).AddEvent("retransmit")
	}
}

// failed does not count silence, which is the handler's choice.
func failed(e *rpc.Event) bool { return e.Err != nil && e.Status != "NO_REPLY" }

func appendOutcome(attrs []attribute.KeyValue, e *rpc.Event) []attribute.KeyValue {
	if attrs = append(attrs, semconv.RPCStatusCode(e.Status)); failed(e) {
		attrs = append(attrs, semconv.ErrorTypeKey.String(e.Status))
	}
	return attrs
}

func (r *reporter) end(ctx context.Context, e *rpc.Event) {
	if span := trace.SpanFromContext(ctx); span.IsRecording() {
		span.SetAttributes(appendOutcome(details(e), e)...)
		if failed(e) {
			span.SetStatus(codes.Error, "")
		}
		span.End(trace.WithTimestamp(e.Start.Add(e.Duration)))
	}
	histogram := r.client.Inst()
	if e.Incoming {
		histogram = r.server.Inst()
	}
	if histogram.Enabled(ctx) {
		histogram.Record(ctx, e.Duration.Seconds(), r.samples.get(e, r.sample)...)
	}
}

func (r *reporter) sample(e *rpc.Event) []metric.RecordOption {
	return []metric.RecordOption{metric.WithAttributes(appendOutcome(r.describe(e, r.method(e)), e)...)}
}

// method returns the call's rpc.method. Callers choose the numbers, so a server
// must not make a time series of those it does not know.
func (r *reporter) method(e *rpc.Event) string {
	if e.Incoming && !e.Known {
		return otherMethod
	}
	return r.spell(e)
}

// spell returns PROGRAM/PROCEDURE, with numbers where there are no names.
func (r *reporter) spell(e *rpc.Event) string {
	return nameOr(r.programs[e.Prog], e.Prog) + "/" + nameOr(e.Name, e.Num)
}

func nameOr(name string, n uint32) string {
	if name != "" {
		return name
	}
	return strconv.FormatUint(uint64(n), 10)
}

// describe returns the attributes that spans and metrics share.
func (r *reporter) describe(e *rpc.Event, method string) []attribute.KeyValue {
	attrs := append(make([]attribute.KeyValue, 0, 10), semconv.RPCSystemNameKey.String(system), semconv.RPCMethod(method))
	if method != otherMethod {
		attrs = r.appendProcedure(attrs, e)
	}
	// A callback goes to the client's address, which is new for each connection.
	if !e.Incoming && !e.Callback {
		attrs = appendAddr(attrs, e.RemoteAddr(), semconv.ServerAddressKey, semconv.ServerPortKey)
	}
	return attrs
}

func (r *reporter) appendProcedure(attrs []attribute.KeyValue, e *rpc.Event) []attribute.KeyValue {
	attrs = append(attrs, semconv.OncRPCVersionKey.Int64(int64(e.Vers)), semconv.OncRPCProcedureNumberKey.Int64(int64(e.Num)))
	if name := r.programs[e.Prog]; name != "" {
		attrs = append(attrs, semconv.OncRPCProgramName(name))
	}
	if e.Name != "" {
		attrs = append(attrs, semconv.OncRPCProcedureName(e.Name))
	}
	return attrs
}

// details returns the attributes that only spans get.
func details(e *rpc.Event) []attribute.KeyValue {
	attrs := append(make([]attribute.KeyValue, 0, 11), xidKey.Int64(int64(e.XID)), callSizeKey.Int(e.CallSize), replySizeKey.Int(e.ReplySize))
	if e.Retransmits > 0 {
		attrs = append(attrs, retransmitsKey.Int(e.Retransmits))
	}
	if local := e.LocalAddr(); local != nil {
		attrs = append(attrs, semconv.NetworkTransportKey.String(transport(local)))
		if e.Incoming {
			attrs = appendAddr(attrs, local, semconv.ServerAddressKey, semconv.ServerPortKey)
		}
	}
	return appendAddr(attrs, e.RemoteAddr(), semconv.NetworkPeerAddressKey, semconv.NetworkPeerPortKey)
}

func transport(addr net.Addr) string {
	if strings.HasPrefix(addr.Network(), "unix") {
		return "unix"
	}
	return addr.Network()
}

func appendAddr(attrs []attribute.KeyValue, addr net.Addr, host, port attribute.Key) []attribute.KeyValue {
	switch addr := addr.(type) {
	case nil:
		return attrs
	case ipAddr:
		ap := addr.AddrPort()
		return append(attrs, host.String(ap.Addr().Unmap().String()), port.Int(int(ap.Port())))
	default: // exporters reject a whole batch over one string that is not UTF-8
		return append(attrs, host.String(strings.ToValidUTF8(addr.String(), "\uFFFD")))
	}
}

package otelrpc_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/oncrpc/oncrpc/rpc"
	"github.com/oncrpc/oncrpc/rpc/otelrpc"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// A rig is a client and a server that report to one SDK.
type rig struct {
	server  *rpc.Server
	client  *rpc.Client
	tracer  trace.Tracer
	spans   *tracetest.SpanRecorder
	metrics *metric.ManualReader
}

func newRig(t *testing.T, d rpc.Dialer) *rig {
	r := &rig{server: &rpc.Server{Logger: slog.New(slog.DiscardHandler)}, spans: tracetest.NewSpanRecorder(), metrics: metric.NewManualReader()}
	provider := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(r.spans))
	r.tracer = provider.Tracer("test")
	probe := must(otelrpc.NewProbe(otelrpc.Options{
		TracerProvider: provider,
		MeterProvider:  metric.NewMeterProvider(metric.WithReader(r.metrics)),
		Programs:       map[uint32]string{upper.Prog: "text"},
	}))
	socket := must(net.ListenPacket("udp", "127.0.0.1:0"))
	go func() { _ = r.server.ServePacket(socket) }()
	r.client = must(d.Dial(t.Context(), "udp", socket.LocalAddr().String()))
	t.Cleanup(func() {
		r.client.Close()
		r.server.Close()
	})
	r.server.Attach(probe)
	r.client.Attach(probe)
	return r
}

func (r *rig) points(t *testing.T, name string) []metricdata.HistogramDataPoint[float64] {
	var all metricdata.ResourceMetrics
	must(0, r.metrics.Collect(t.Context(), &all))
	for _, m := range all.ScopeMetrics[0].Metrics {
		if m.Name == name && m.Unit == "s" {
			return m.Data.(metricdata.Histogram[float64]).DataPoints
		}
	}
	t.Fatal("no metric " + name)
	return nil
}

func text(attrs ...attribute.KeyValue) string {
	set := attribute.NewSet(attrs...)
	return set.Encoded(attribute.DefaultEncoder())
}

func TestSpansAndMetrics(t *testing.T) {
	r := newRig(t, rpc.Dialer{Retransmit: time.Minute})
	var xid uint32
	var inHandler trace.SpanContext
	done := make(chan struct{})
	upper.Handle(r.server, func(ctx context.Context, s *string) (*string, error) {
		defer close(done)
		xid, inHandler = rpc.RequestFrom(ctx).XID, trace.SpanContextFromContext(ctx)
		return s, nil
	})
	ctx, parent := r.tracer.Start(t.Context(), "parent")
	must(upper.Call(ctx, r.client, new("word")))
	<-done
	served, called := r.spans.Ended()[0], r.spans.Ended()[1]
	if served.SpanKind() != trace.SpanKindServer || !served.SpanContext().Equal(inHandler) ||
		called.SpanKind() != trace.SpanKindClient || !called.Parent().Equal(parent.SpanContext()) {
		t.Error("wrong kinds or parents")
	}

	port, clientPort := r.client.RemoteAddr().(*net.UDPAddr).Port, r.client.LocalAddr().(*net.UDPAddr).Port
	const procedure = "onc_rpc.procedure.name=UPPER,onc_rpc.procedure.number=1,onc_rpc.program.name=text,onc_rpc.version=1,"
	const call = "rpc.method=text/UPPER,rpc.status_code=SUCCESS,rpc.system.name=onc_rpc"
	server := fmt.Sprint(",server.address=127.0.0.1,server.port=", port)
	for _, end := range []struct {
		span          sdktrace.ReadOnlySpan
		peer          int
		metric, attrs string
	}{
		{served, clientPort, "rpc.server.call.duration", procedure + call},
		{called, port, "rpc.client.call.duration", procedure + call + server},
	} {
		want := fmt.Sprintf("network.peer.address=127.0.0.1,network.peer.port=%d,network.transport=udp,%soncrpc.call.size=48,oncrpc.reply.size=32,oncrpc.xid=%d,%s",
			end.peer, procedure, xid, call+server)
		if got := text(end.span.Attributes()...); got != want || end.span.Name() != "text/UPPER" || end.span.Status().Code != codes.Unset {
			t.Errorf("span %s has\n%s, want\n%s", end.span.Name(), got, want)
		}
		p := r.points(t, end.metric)[0]
		if got := text(p.Attributes.ToSlice()...); got != end.attrs || p.Count != 1 || p.Sum != end.span.EndTime().Sub(end.span.StartTime()).Seconds() {
			t.Errorf("%s has %d calls in %g s with %s", end.metric, p.Count, p.Sum, got)
		}
	}
}

func TestFailureKeepsItsText(t *testing.T) {
	r := newRig(t, rpc.Dialer{})
	upper.Handle(r.server, func(_ context.Context, s *string) (*string, error) { return nil, errors.New(*s) })
	if _, err := upper.Call(t.Context(), r.client, new("secret")); err == nil || len(r.spans.Ended()) != 2 {
		t.Fatal(err, r.spans.Ended())
	}
	for _, span := range r.spans.Ended() {
		got := fmt.Sprint(text(span.Attributes()...), span.Status(), span.Events())
		if span.Status().Code != codes.Error || !strings.Contains(got, "error.type=SYSTEM_ERR") || strings.Contains(got, "secret") {
			t.Error(got)
		}
	}
}

func TestUnknownProceduresShareASeries(t *testing.T) {
	r := newRig(t, rpc.Dialer{Retransmit: time.Minute})
	for n := range uint32(20) {
		if err := r.client.Invoke(t.Context(), rpc.Call{Prog: n, Vers: n, Num: n}); !errors.Is(err, rpc.ErrProgUnavail) {
			t.Fatal(err)
		}
	}
	const want = "error.type=PROG_UNAVAIL,rpc.method=_OTHER,rpc.status_code=PROG_UNAVAIL,rpc.system.name=onc_rpc"
	if points := r.points(t, "rpc.server.call.duration"); len(points) != 1 || text(points[0].Attributes.ToSlice()...) != want {
		t.Errorf("got %v", points)
	}
	if span := r.spans.Ended()[2]; span.Name() != "onc_rpc" || !strings.Contains(text(span.Attributes()...), "rpc.method_original=1/1") {
		t.Error(span.Name(), span.Attributes())
	}
}

func TestRetransmissions(t *testing.T) {
	r := newRig(t, rpc.Dialer{Retransmit: time.Millisecond, RetryFor: 7 * time.Millisecond})
	upper.Handle(r.server, func(context.Context, *string) (*string, error) { return nil, rpc.ErrNoReply })
	_, _ = upper.Call(t.Context(), r.client, nil)
	for _, span := range r.spans.Ended() {
		got := text(span.Attributes()...)
		if span.SpanKind() == trace.SpanKindClient && len(span.Events()) == 2 && strings.Contains(got, "oncrpc.retransmits=2") && strings.Contains(got, "error.type=TIMEOUT") {
			return
		}
	}
	t.Error("no span tells of two retransmissions and a timeout")
}

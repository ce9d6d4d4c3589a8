package otelrpc_test

import (
	"testing"

	"go.opentelemetry.io/otel/sdk/metric"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/oncrpc/oncrpc/rpc"
	"github.com/oncrpc/oncrpc/rpc/otelrpc"
)

// BenchmarkProbe times what one call costs a server, without any export.
func BenchmarkProbe(b *testing.B) {
	for name, options := range map[string]otelrpc.Options{
		"no SDK":  {},
		"metrics": {MeterProvider: metric.NewMeterProvider(metric.WithReader(metric.NewManualReader()))},
		"spans":   {TracerProvider: sdktrace.NewTracerProvider()},
	} {
		b.Run(name, func(b *testing.B) {
			probe := must(otelrpc.NewProbe(options))
			e := &rpc.Event{Prog: 100003, Vers: 3, Num: 1, Name: "GETATTR", Incoming: true, Known: true, Status: "SUCCESS"}
			b.ReportAllocs()
			for b.Loop() {
				probe.End(probe.Begin(b.Context(), e), e)
			}
		})
	}
}

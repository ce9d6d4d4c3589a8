package rpc

import (
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// BenchmarkSlowHandler measures how long a quick call takes just behind a slow one
// on its connection, when the slow handler has been quick for hundreds of runs.
func BenchmarkSlowHandler(b *testing.B) {
	for name, p := range map[string]*Proc[number, Void]{"computes": compute, "sleeps": doze} {
		for _, gap := range []time.Duration{0, 150 * time.Microsecond, 5 * time.Millisecond} {
			b.Run(name+"/gap="+gap.String(), func(b *testing.B) {
				peer := dialRaw(b, "tcp", startChild(b).tcp)
				quick := func() {
					peer.send(rawCall(1, p.Num, 0))
					peer.expect(rawReply(1))
				}
				var delays []time.Duration
				for b.Loop() {
					_ = peer.SetDeadline(time.Now().Add(patience))
					for range 500 {
						quick()
					}
					for range 3 { // calls that are this far apart
						quick()
						spin(gap)
					}
					start := now()
					peer.write(append(framed(rawCall(2, p.Num, 30_000)), framed(rawCall(3, double.Num, 21))...))
					peer.receive()
					delays = append(delays, now()-start)
					peer.receive()
				}
				slices.Sort(delays)
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(delays[len(delays)/2].Seconds()*1000, "median-ms")
				b.ReportMetric(delays[len(delays)-1].Seconds()*1000, "worst-ms")
			})
		}
	}
}

// BenchmarkIdleConnection measures what a server spends on each of 500 connections
// that have carried a large call and then fall silent. An operation is a second.
func BenchmarkIdleConnection(b *testing.B) {
	const conns = 500
	server := startChild(b)
	c := dial(b, Dialer{}, "tcp", server.tcp)
	before := usageOf(b, c)
	for range conns {
		must(echo.Call(b.Context(), dial(b, Dialer{}, "tcp", server.tcp), pattern(100_000, 0)))
	}
	after := usageOf(b, c)
	time.Sleep(2 * time.Second) // the runtime gives memory back
	began := cpuTime(b, server.pid)
	for b.Loop() {
		time.Sleep(time.Second)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(cpuTime(b, server.pid)-began)/conns/b.Elapsed().Seconds(), "CPU-ns/s")
	b.ReportMetric(float64(after.Live-before.Live)/conns/1024, "KiB")
}

func cpuTime(b *testing.B, pid int) time.Duration {
	var t unix.Timespec
	if err := unix.ClockGettime(int32(^pid<<3|2), &t); err != nil { // as clock_getcpuclockid does
		b.Fatal(err)
	}
	return time.Duration(t.Nano())
}

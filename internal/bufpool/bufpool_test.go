package bufpool

import "testing"

func TestSizes(t *testing.T) {
	for n := 0; n < 5<<20; n += 1 + n/50 {
		b := Get(n)
		if size := len(b.Bytes); size != Size(n) || size < n || size > max(2*n, smallest) || Size(size) != size {
			t.Fatalf("Get(%d) has %d bytes, and Size says %d", n, size, Size(n))
		}
		b.Release()
	}
	if Size(1<<20+1000) != Size(1<<20) {
		t.Error("headers push a round payload into the next class")
	}
}

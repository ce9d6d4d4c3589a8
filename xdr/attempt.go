package xdr

// An Attempt holds what [State.Settle] needs to undo a try at decoding.
type Attempt struct {
	depth  int
	memory int64
	stream *Decoder
}

// Try reports whether to decode from b with a quick decoder, one that is never
// strict and may give up without saying why. If so, no stream is read until
// [State.Settle]. The State must come from [State.OrDefault].
func (s *State) Try(b []byte) (a Attempt, ok bool) {
	if s.wary || len(b) == 0 {
		return a, false
	}
	a = Attempt{s.depth, s.memory, s.stream}
	if s.stream != nil { // a write of a pointer costs more than this test
		s.stream = nil
	}
	return a, true
}

// Settle ends an attempt, and returns succeeded. A failure gives back what it
// used of the limits. It is also the last try until a buffered stream brings more,
// or each level of nesting would repeat it.
func (s *State) Settle(a Attempt, succeeded bool) bool {
	if a.stream != nil {
		s.stream = a.stream
	}
	if !succeeded {
		s.wary, s.depth, s.memory = true, a.depth, a.memory
	}
	return succeeded
}

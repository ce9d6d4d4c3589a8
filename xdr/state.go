package xdr

// A State carries the options and what is left of the limits while one value
// is decoded. A nil or zero State stands for the default options, and can be
// used any number of times.
type State struct {
	ready  bool
	wary   bool // Try is to refuse
	strict bool
	alias  bool
	repeat bool  // the value has an array or a list, so expect many small fields
	sized  bool  // a list was given its capacity by guessing
	depth  int   // levels left
	memory int64 // bytes left
	carved int   // bytes of slab in use
	slabAt int   // bytes of input that were left when slab was made
	slab   []byte
	stream *Decoder
}

// State returns a State for decoding one value from input with a direct call
// of its ConsumeXDR method.
func (o Options) State(input []byte) *State {
	return &State{ready: true, wary: o.Strict, strict: o.Strict, alias: o.Alias, depth: o.maxDepth(), memory: o.maxMemory(int64(len(input)))}
}

// OrDefault returns s, or if s is nil or zero, a State with the default limits
// for input. A decoder that allocates calls it first, so that all parts of a
// value count against one limit.
func (s *State) OrDefault(input []byte) *State {
	if s == nil || !s.ready {
		return &State{ready: true, depth: DefaultMaxDepth, memory: defaultMemory(int64(len(input)))}
	}
	return s
}

// Strict reports whether [Options.Strict] is set.
func (s *State) Strict() bool { return s != nil && s.strict }

// Need returns the input b with at least n bytes in it. A stream reads exactly
// what is missing; any other input that is too short is an error.
func (s *State) Need(b []byte, n uint64) ([]byte, error) {
	switch {
	case n <= uint64(len(b)):
		return b, nil
	case s == nil || s.stream == nil:
		return b, truncatedError(n, len(b))
	}
	return s.stream.fill(b, n)
}

// Enter counts one level of a recursive type, and fails at the depth limit.
// The State must come from [State.OrDefault].
func (s *State) Enter() error {
	if s.depth == 0 {
		return asError(ErrDepth)
	}
	s.depth--
	return nil
}

// Leave undoes [State.Enter].
func (s *State) Leave() { s.depth++ }

// Spend counts n bytes against the memory limit, and reports whether they fit.
// A nil or zero State keeps no count, and grants what any input is allowed.
func (s *State) Spend(n uint64) bool {
	if s == nil || !s.ready {
		return n <= minMemoryLimit
	}
	if n > uint64(s.memory) {
		return false
	}
	s.memory -= int64(n)
	return true
}

// SpendEach is [State.Spend] for n elements of the given size, within
// [State.Try]. It counts them even if they do not fit.
func (s *State) SpendEach(n uint64, size uintptr) bool {
	if n > 1 {
		s.repeat = true
	}
	s.memory -= int64(n) * int64(max(size, 1))
	return s.memory >= 0
}

// take reports whether b holds the next wire bytes and the memory that they
// decode to is within the limit, and if so counts it. Memory that is reused
// counts too, so that the same inputs are accepted whatever they are decoded
// into.
func (s *State) take(b []byte, wire, memory uint64) bool {
	return wire <= uint64(len(b)) && s.Spend(memory)
}

// reserve is take for any State and input, with an error that says what is wrong.
func (s *State) reserve(b []byte, wire, memory uint64) (_ []byte, err error) {
	s = s.OrDefault(b)
	if wire > uint64(len(b)) {
		if s.stream != nil && s.stream.refuses(memory) {
			return b, asError(ErrMemory)
		}
		if b, err = s.Need(b, wire); err != nil {
			return b, err
		}
	}
	if !s.take(b, wire, memory) {
		return b, asError(ErrMemory)
	}
	return b, nil
}

// Alias reports whether [Options.Alias] is set.
func (s *State) Alias() bool { return s != nil && s.alias }

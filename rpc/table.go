package rpc

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
)

// A ProgramVersion is one version of one program.
type ProgramVersion struct{ Prog, Vers uint32 }

// A table is a server's handlers. It never changes, and is replaced instead.
type table struct {
	handlers map[procKey]*handler
	versions []ProgramVersion // sorted
}

// A handler is a typed handler function behind an untyped face.
type handler struct {
	name       string
	newRequest func(credential bool) (r *Request, args any)
	newArgs    func() any
	run        func(ctx context.Context, args any) (result any, err error)
	newResult  func() any
	setResult  func(dst, src any)

	endsInOpaque bool // its arguments do
	pace         pace
	spareArgs    sync.Pool // with Server.ReuseArgs
}

// Each slice in a reused value keeps the largest capacity that it has had, and a
// peer can make a different one grow with each call. So a value is given up once
// calls of this many bytes have been decoded into it.
const maxReuse = 64 << 20

// reusedArgs are arguments that serve one call after another.
type reusedArgs struct {
	args    any
	decoded int
}

func (h *handler) takeArgs() *reusedArgs {
	if r, ok := h.spareArgs.Get().(*reusedArgs); ok {
		return r
	}
	return &reusedArgs{args: h.newArgs()}
}

// returnArgs takes back arguments that a call of the given size has used.
func (h *handler) returnArgs(r *reusedArgs, size int) {
	if r.decoded += size; r.decoded < maxReuse {
		h.spareArgs.Put(r)
	}
}

var noHandlers table

func (s *Server) handlers() *table { return cmp.Or(s.table.Load(), &noHandlers) }

func (s *Server) register(key procKey, h *handler) {
	h.endsInOpaque = isMarked(h.newArgs())
	h.pace.doubted.Store(quickRunsToTrust)
	s.mu.Lock()
	defer s.mu.Unlock()
	old := s.handlers()
	t := &table{handlers: make(map[procKey]*handler, len(old.handlers)+1)}
	maps.Copy(t.handlers, old.handlers)
	t.handlers[key] = h
	t.versions = append(slices.Clone(old.versions), ProgramVersion{key.prog, key.vers})
	slices.SortFunc(t.versions, func(a, b ProgramVersion) int {
		return cmp.Or(cmp.Compare(a.Prog, b.Prog), cmp.Compare(a.Vers, b.Vers))
	})
	t.versions = slices.Compact(t.versions)
	s.table.Store(t)
}

// Programs returns the versions that have a handler, in ascending order.
func (s *Server) Programs() []ProgramVersion { return slices.Clone(s.handlers().versions) }

// find returns a procedure's handler, or the refusal to send. For the built-in
// procedure 0 it returns neither.
func (t *table) find(key procKey) (*handler, error) {
	if h := t.handlers[key]; h != nil {
		return h, nil
	}
	if slices.Contains(t.versions, ProgramVersion{key.prog, key.vers}) {
		if key.num == 0 {
			return nil, nil
		}
		return nil, ErrProcUnavail
	}
	var mismatch *VersionError
	for _, v := range t.versions {
		if v.Prog == key.prog {
			if mismatch == nil {
				mismatch = &VersionError{Low: v.Vers}
			}
			mismatch.High = v.Vers
		}
	}
	if mismatch == nil {
		return nil, ErrProgUnavail
	}
	return nil, mismatch
}

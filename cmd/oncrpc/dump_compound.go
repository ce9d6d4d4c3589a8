package main

import (
	"cmp"
	"strings"

	"github.com/oncrpc/oncrpc/capture"
	"github.com/oncrpc/oncrpc/internal/catalog"
	"github.com/oncrpc/oncrpc/internal/xdrjson"
)

// maxOps is how many operations of a COMPOUND are named.
const maxOps = 32

// bodyType returns the type of m's body, or nil if it has none that can be read.
func bodyType(m *capture.Message, proc *catalog.Proc) *xdrjson.Type {
	switch {
	case proc == nil || m.Err != nil || m.Refusal != nil || m.Protection == capture.Encrypted || m.Protection == capture.Control:
		return nil
	case m.Kind == capture.Reply:
		return proc.Result
	}
	return proc.Args
}

// appendOps appends the names of the operations in m, if it is a COMPOUND.
func appendOps(ops []string, d *xdrjson.Decoder, m *capture.Message, proc *catalog.Proc) []string {
	t := bodyType(m, proc)
	if t == nil || !proc.Compound {
		return ops
	}
	d.Operations(t, m.Body, func(name string) bool {
		if len(ops) == maxOps {
			name = "..."
		}
		ops = append(ops, cmp.Or(strings.TrimPrefix(name, "OP_"), "?"))
		return len(ops) <= maxOps
	})
	return ops
}

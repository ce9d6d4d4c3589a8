package codec

import (
	"errors"
	"fmt"

	"github.com/oncrpc/oncrpc/bench/internal/result"
	"github.com/oncrpc/oncrpc/bench/internal/tirpc"
	"github.com/oncrpc/oncrpc/internal/peer"
)

// startC adds libtirpc's codecs for the messages, if this machine can build
// them. generate runs C rpcgen.
func (s *session) startC(dir string, generate func(*peer.C) error, messages []message) error {
	c := tirpc.Open(s.ctx, s.plan, dir)
	if c == nil {
		return nil
	}
	var types []byte
	seen := map[string]bool{}
	for _, m := range messages {
		if !seen[m.typ] {
			types, seen[m.typ] = fmt.Appendf(types, "TYPE(%s)\n", m.typ), true
		}
	}
	if err := errors.Join(generate(c), c.WriteFile("types.inc", types)); err != nil {
		return err
	}
	programs, err := tirpc.Build(s.plan, c, "codec")
	for _, program := range programs {
		err = errors.Join(err, s.start(tirpc.Name, result.Peer, program))
	}
	return err
}

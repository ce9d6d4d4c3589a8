package conformance_test

import (
	"context"
	"fmt"
	"slices"

	"github.com/oncrpc/oncrpc/rpc"
)

// The structs of service.x, whichever mode generated them.
type (
	pair     = struct{ A, B int32 }
	node     = struct{ Value int32 }
	identity = struct {
		Uid, Gid uint32
		Gids     []uint32
		Machine  string
	}
)

// version1 and version2 do in Go what testdata/server.c does in C.
type version1 struct{}

func (version1) Subtract(_ context.Context, a, b int32) (int32, error) { return a - b, nil }

type version2[Ints ~[]int32, Dir any, Pair ~pair, Identity ~identity, List ~[]Node, Node ~node] struct{}

func (version2[_, _, _, _, _, _]) Nothing(context.Context) error { return nil }

func (version2[_, _, _, _, _, _]) Subtract(_ context.Context, a, b int32) (int32, error) {
	return b - a, nil
}

func (version2[Ints, _, _, _, _, _]) Reverse(_ context.Context, numbers *Ints) (*Ints, error) {
	slices.Reverse(*numbers)
	return numbers, nil
}

func (version2[_, Dir, _, _, _, _]) EchoDirectory(_ context.Context, dir *Dir) (*Dir, error) {
	return dir, nil
}

func (version2[_, _, Pair, _, _, _]) Describe(_ context.Context, name string, size int64, p Pair) (string, error) {
	return fmt.Sprintf("%s %d %d %d", name, size, pair(p).A, pair(p).B), nil
}

func (version2[_, _, _, Identity, _, _]) WhoAmI(ctx context.Context) (*Identity, error) {
	cred, ok := rpc.RequestFrom(ctx).Cred.Sys()
	if !ok {
		return nil, rpc.AuthTooWeak
	}
	return &Identity{Uid: cred.UID, Gid: cred.GID, Gids: cred.Groups, Machine: cred.Machine}, nil
}

func (version2[_, _, _, _, List, Node]) CountTo(_ context.Context, n uint32) (*List, error) {
	var list List
	for i := range int32(n) {
		list = append(list, Node{Value: i + 1})
	}
	return &list, nil
}

func (version2[_, _, _, _, _, _]) Fail(context.Context) error { return rpc.ErrSystem }

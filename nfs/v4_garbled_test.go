package nfs_test

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"sync"
	"testing"

	"github.com/oncrpc/oncrpc/internal/testnet"
	"github.com/oncrpc/oncrpc/nfs"
	"github.com/oncrpc/oncrpc/nfs/nfs4"
	"github.com/oncrpc/oncrpc/rpc"
)

// garble changes a word of one reply in seven.
func garble() rpc.Interceptor {
	var mu sync.Mutex
	random := rand.New(rand.NewPCG(1, 2))
	return func(ctx context.Context, call rpc.Call, next rpc.Caller) error {
		err := next.Invoke(ctx, call)
		mu.Lock()
		defer mu.Unlock()
		if err != nil || random.IntN(7) != 0 {
			return err
		}
		res := call.Result.(*nfs4.COMPOUND4res)
		b, _ := res.AppendXDR(nil)
		switch word, status := b[4*random.IntN(min(len(b)/4, 100)):], []byte{0, 0, 0x27, byte(0x11 + random.IntN(86))}; random.IntN(4) {
		case 0:
			word[3] = byte(random.IntN(60))
		case 1:
			word[random.IntN(4)] ^= 1 << random.IntN(8)
		case 2:
			copy(word, status)
		case 3: // a failure, after fewer results
			copy(b, status)
			b[11] = byte(random.IntN(int(b[11]) + 1))
		}
		_, err = res.ConsumeXDR(b, nil)
		return err
	}
}

// Calls may fail, but must neither panic nor hang.
func TestV4GarbledReplies(t *testing.T) {
	withOwnGanesha(t, testnet.GaneshaConfig{}, func(*testnet.Ganesha, *testnet.Daemon) {
		d := nfs.Dialer{RPC: rpc.Dialer{Interceptors: []rpc.Interceptor{garble()}}}
		var dialed, noticed int
		for range 100 {
			_, _ = d.Exports(t.Context(), urlOf(t, "/"))
			fsys, err := d.Dial(t.Context(), urlOf(t, export))
			if err != nil {
				continue
			}
			dialed++
			err = errors.Join(fsys.MkdirAll("a/b", 0o777), fsys.WriteFile("a/b/f", []byte("f"), 0o666), fsys.Symlink("b/f", "a/l"),
				errOf(fsys.ReadFile("a/l")), errOf(fsys.ReadDir("a")), fsys.Link("a/l", "a/m"), errOf(fsys.Space(".")))
			for name, flag := range map[string]int{"a/b/f": os.O_RDWR, "a/e": os.O_RDWR | os.O_CREATE | os.O_EXCL} {
				if f, e := fsys.OpenFile(name, flag, 0o666); e == nil {
					err = errors.Join(err, errOf(f.WriteString("f")), errOf(io.ReadFull(f, make([]byte, 1))), f.Close())
				}
			}
			if errors.Is(errors.Join(err, fsys.RemoveAll("a"), fsys.Close()), rpc.ErrBadReply) {
				noticed++
			}
		}
		if dialed < 10 || noticed == 0 {
			t.Errorf("%d dials succeeded, and %d of those met a bad reply", dialed, noticed)
		}
	})
}

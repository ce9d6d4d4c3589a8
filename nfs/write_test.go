package nfs_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/iotest"
	"time"

	"github.com/oncrpc/oncrpc/nfs"
	"github.com/oncrpc/oncrpc/nfs/nfs3"
	"github.com/oncrpc/oncrpc/rpc"
)

// A forgetfulDisk keeps unstable writes from Ganesha until COMMIT, and discards
// them when it crashes. Killing Ganesha would leave them in the kernel's cache.
type forgetfulDisk struct {
	crashIf  func() bool // asked before each WRITE and COMMIT
	pending  []*nfs3.WRITE3args
	verifier [8]byte
	held     int
	mostHeld int
	lost     int
}

func newForgetfulDisk(r *relay) *forgetfulDisk {
	d := &forgetfulDisk{crashIf: func() bool { return false }}
	flush := func(ctx context.Context, c rpc.Caller) {
		for _, args := range d.pending {
			_, _ = nfs3.NfsV3Write.Call(context.WithoutCancel(ctx), c, args) // a failure shows in the data
		}
		d.pending, d.held = nil, 0
	}
	mayCrash := func() {
		if d.crashIf() {
			d.lost, d.held, d.pending = d.lost+d.held, 0, nil
			d.verifier[0]++
		}
	}
	tamper(r, nfs3.NfsV3Write, func(c *writeCall) {
		if mayCrash(); c.args.Stable != nfs3.UNSTABLE {
			flush(c.ctx, c.real)
			c.pass().Resok.Verf = d.verifier
			return
		}
		d.pending, d.held = append(d.pending, c.args), d.held+len(c.args.Data)
		d.mostHeld = max(d.mostHeld, d.held)
		c.res = &nfs3.WRITE3res{Resok: nfs3.WRITE3resok{Count: c.args.Count, Verf: d.verifier}}
	})
	tamper(r, nfs3.NfsV3Commit, func(c *commitCall) {
		mayCrash()
		flush(c.ctx, c.real)
		c.pass().Resok.Verf = d.verifier
	})
	return d
}

// onCall returns a function that is true at its nth calls.
func onCall(n ...int) func() bool {
	calls := 0
	return func() bool {
		if calls++; len(n) == 0 || calls != n[0] {
			return false
		}
		n = n[1:]
		return true
	}
}

func TestLostWritesAreSentAgain(t *testing.T) {
	if onBoth(t, TestLostWritesAreSentAgain) {
		return
	}
	r := newRelay(t)
	disk := newForgetfulDisk(r)
	disk.crashIf = onCall(5, 30, 60)
	data := noise(72<<20 + 3)
	check(t, r.mount(t).WriteFile("f", data, 0o666))
	wantStored(t, r.dir, "f", data)
	if r.counted(); disk.lost == 0 || disk.mostHeld > 34<<20 {
		t.Errorf("%d bytes were discarded, and up to %d were left uncommitted", disk.lost, disk.mostHeld)
	}
}

func TestReplayKeepsTheOrderOfOverlappingWrites(t *testing.T) {
	if onBoth(t, TestReplayKeepsTheOrderOfOverlappingWrites) {
		return
	}
	r := newRelay(t)
	r.limit(1024)
	random := rand.New(rand.NewPCG(1, 1))
	newForgetfulDisk(r).crashIf = onCall(40, 90, 200, 320, 500, 501, 700)
	f := get(r.mount(t).Create("f"))(t)
	want, source := make([]byte, 20_000), noise(30_000)
	get(f.Write(want))(t)
	for i := range 300 {
		data, off := source[i:][:1+random.IntN(3000)], random.IntN(17_000)
		copy(want[off:], data)
		get(f.WriteAt(data, int64(off)))(t)
	}
	check(t, f.Close())
	wantStored(t, r.dir, "f", want)
}

func TestRestartOfGaneshaDuringAWrite(t *testing.T) {
	if aloneOnBoth(t, TestRestartOfGaneshaDuringAWrite) {
		return
	}
	fsys, dir := mounted(t)
	f, sum := get(fsys.Create("f"))(t), sha256.New()
	source := io.TeeReader(rand.NewChaCha8([32]byte{}), sum)
	get(io.CopyN(f, source, 40<<20))(t)
	ganesha(t).Kill()
	restarted := make(chan error, 1)
	time.AfterFunc(100*time.Millisecond, func() { restarted <- ganesha(t).Start() })
	_, err := io.CopyN(f, source, 40<<20)
	check(t, <-restarted)
	check(t, err)
	check(t, f.Close())
	stored := sha256.Sum256(get(os.ReadFile(dir + "/f"))(t))
	wantBytes(t, stored[:], sum.Sum(nil))
}

func TestShortWrites(t *testing.T) {
	if onBoth(t, TestShortWrites) {
		return
	}
	r := newRelay(t)
	// The verifier also changes between the parts of one chunk, losing the first.
	calls := 0
	tamper(r, nfs3.NfsV3Write, func(c *writeCall) {
		c.args.Count = min(c.args.Count, 100_001)
		c.args.Data = c.args.Data[:c.args.Count]
		if calls++; calls == 1 {
			c.res = &nfs3.WRITE3res{Resok: nfs3.WRITE3resok{Count: c.args.Count, Verf: [8]byte{'o', 'l', 'd'}}}
		}
	})
	data := noise(3<<20 + 5)
	check(t, r.mount(t).WriteFile("f", data, 0o666))
	wantStored(t, r.dir, "f", data)
}

func TestStabilityOfAWriteIsChecked(t *testing.T) {
	if onBoth(t, TestStabilityOfAWriteIsChecked) {
		return
	}
	r := newRelay(t)
	fsys := r.mount(t)
	for stability, commits := range map[nfs3.StableHow]bool{nfs3.UNSTABLE: true, nfs3.DATA_SYNC: true, nfs3.FILE_SYNC: false} {
		tamper(r, nfs3.NfsV3Write, func(c *writeCall) { c.pass().Resok.Committed = stability })
		for _, size := range []int{10, 3 << 20} {
			check(t, fsys.WriteFile("f", noise(size), 0o666))
			if got := r.counted()["COMMIT"]; got > 0 != commits {
				t.Errorf("%d COMMITs after %d bytes that were %v", got, size, stability)
			}
		}
	}
}

func TestFailedWritesAreReported(t *testing.T) {
	if onBoth(t, TestFailedWritesAreReported) {
		return
	}
	answer := func(change func(*nfs3.WRITE3resok)) func(*relay) {
		return func(r *relay) { tamper(r, nfs3.NfsV3Write, func(c *writeCall) { change(&c.pass().Resok) }) }
	}
	refuse := func(p *rpc.Proc[rpc.Raw, rpc.Raw], status nfs3.Nfsstat3) func(*relay) {
		return func(r *relay) { tamper(r, p, func(c *rawCall) { c.res = refusal(status) }) }
	}
	for message, fault := range map[string]func(*relay){
		syscall.ENOSPC.Error(): refuse(raw(nfs3.NfsV3Write), nfs3.NFS3ERR_NOSPC),
		syscall.EDQUOT.Error(): refuse(raw(nfs3.NfsV3Commit), nfs3.NFS3ERR_DQUOT),
		"took no data":         answer(func(ok *nfs3.WRITE3resok) { ok.Count = 0 }),
		"bad reply":            answer(func(ok *nfs3.WRITE3resok) { ok.Count++ }),
		"keeps losing":         answer(func(ok *nfs3.WRITE3resok) { ok.Committed, ok.Verf = nfs3.UNSTABLE, [8]byte{1} }),
	} {
		r := newRelay(t)
		fault(r)
		f := get(r.mount(t).Create("f"))(t)
		_, _ = f.Write(noise(2<<20 + 1)) // which may or may not know yet
		wantMessage(t, f.Sync(), message)
		wantMessage(t, errOf(f.Write([]byte("more"))), message)
		wantMessage(t, f.Close(), message)
		wantError(t, f.Close(), fs.ErrClosed)
	}
}

func TestSmallWritesAreGathered(t *testing.T) {
	if onBoth(t, TestSmallWritesAreGathered) {
		return
	}
	r := newRelay(t)
	f := get(r.mount(t).Create("f"))(t)
	data := noise(2<<20 + 500)
	get(io.Copy(f, iotest.HalfReader(bytes.NewReader(data))))(t)
	for range 1000 {
		get(f.WriteString("line\n"))(t)
	}
	check(t, f.Close())
	wantStored(t, r.dir, "f", append(data, strings.Repeat("line\n", 1000)...))
	if calls := r.counted(); calls["WRITE"] > 10 { // 3, unless this machine stalls
		t.Errorf("calls: %v", calls)
	}
}

func TestAnIdleFileSendsItsData(t *testing.T) {
	if onBoth(t, TestAnIdleFileSendsItsData) {
		return
	}
	fsys, dir := mounted(t)
	f := get(fsys.Create("log"))(t)
	defer f.Close()
	get(f.WriteString("started\n"))(t)
	for deadline := time.Now().Add(20 * time.Second); get(os.Stat(dir+"/log"))(t).Size() == 0; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the data never left")
		}
	}
}

func TestClosingTheFSSyncsItsFiles(t *testing.T) {
	if onBoth(t, TestClosingTheFSSyncsItsFiles) {
		return
	}
	fsys, dir := mounted(t)
	f := get(fsys.Create("f"))(t)
	get(f.WriteString("kept"))(t)
	check(t, fsys.Close())
	wantStored(t, dir, "f", []byte("kept"))
	wantError(t, errOf(f.WriteString("late")), fs.ErrClosed)
	wantError(t, errOf(fsys.Stat("f")), fs.ErrClosed)
	check(t, f.Close())
}

func TestRenameSendsWhatWasWritten(t *testing.T) {
	if onBoth(t, TestRenameSendsWhatWasWritten) {
		return
	}
	fsys, dir := mounted(t)
	f := get(fsys.Create("draft"))(t)
	get(f.WriteString("whole"))(t)
	check(t, fsys.Rename("draft", "final"))
	wantStored(t, dir, "final", []byte("whole"))
	check(t, f.Close())
}

// Here the file is closed while the reply with its old size is on its way.
func TestLookRacingClose(t *testing.T) {
	if onBoth(t, TestLookRacingClose) {
		return
	}
	var closing atomic.Pointer[nfs.File]
	d := nfs.Dialer{RPC: rpc.Dialer{Interceptors: []rpc.Interceptor{func(ctx context.Context, call rpc.Call, next rpc.Caller) error {
		err := next.Invoke(ctx, call)
		if f := closing.Swap(nil); f != nil {
			return errors.Join(err, f.Close())
		}
		return err
	}}}}
	fsys := get(d.Dial(t.Context(), urlOf(t, scratch(t))))(t)
	defer fsys.Close()
	dir := open(t, fsys, ".")
	for name, look := range map[string]func() (fs.FileInfo, error){
		"Stat":    func() (fs.FileInfo, error) { return fsys.Stat("f") },
		"ReadDir": func() (fs.FileInfo, error) { return get(dir.ReadDir(-1))(t)[0].Info() },
	} {
		f := get(fsys.Create("f"))(t)
		get(f.WriteString("data"))(t)
		closing.Store(f)
		if size := get(look())(t).Size(); size != 4 {
			t.Errorf("%s shows %d bytes", name, size)
		}
	}
}

func TestContextThatCannotBeCompared(t *testing.T) {
	if onBoth(t, TestContextThatCannotBeCompared) {
		return
	}
	type tagged struct {
		context.Context
		tags []string
	}
	fsys, dir := mounted(t)
	check(t, fsys.WithContext(tagged{t.Context(), nil}).WriteFile("f", []byte("data"), 0o666))
	wantStored(t, dir, "f", []byte("data"))
}

func TestConcurrentUse(t *testing.T) {
	if onBoth(t, TestConcurrentUse) {
		return
	}
	fsys, dir := mounted(t)
	const workers, part = 8, 1<<20 + 11
	data := noise(workers * part)
	shared := get(fsys.Create("shared"))(t)
	work := func(i int) error {
		mine, name := data[i*part:][:part], fmt.Sprint("deep/er/", i)
		log, err := fsys.OpenFile("log", os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
		if err != nil {
			return err
		}
		for range 20 {
			fmt.Fprintln(log, i)
		}
		back := make([]byte, part)
		err = errors.Join(log.Close(), fsys.MkdirAll("deep/er", 0o777), fsys.WriteFile(name, mine, 0o666), errOf(fsys.ReadDir("deep/er")),
			fsys.Remove(name), errOf(shared.WriteAt(mine, int64(i*part))), errOf(shared.ReadAt(back, int64(i*part))))
		if err == nil && !bytes.Equal(back, mine) {
			return errors.New("read back other data")
		}
		return err
	}
	errs := make([]error, workers)
	var all sync.WaitGroup
	for i := range workers {
		all.Go(func() { errs[i] = work(i) })
	}
	all.Wait()
	check(t, errors.Join(errors.Join(errs...), shared.Close()))
	wantStored(t, dir, "shared", data)
	for i := range workers {
		if n := bytes.Count(get(fsys.ReadFile("log"))(t), fmt.Appendln(nil, i)); n != 20 {
			t.Errorf("the log has %d lines of worker %d", n, i)
		}
	}
}

func TestManyFilesShareOneBudget(t *testing.T) {
	if onBoth(t, TestManyFilesShareOneBudget) {
		return
	}
	r := newRelay(t)
	disk := newForgetfulDisk(r)
	fsys, data := r.mount(t), noise(10<<20)
	var files []*nfs.File
	for i := range 8 {
		files = append(files, get(fsys.Create(fmt.Sprint(i)))(t))
		get(files[i].Write(data))(t)
	}
	for i, f := range files {
		check(t, f.Close())
		wantStored(t, r.dir, fmt.Sprint(i), data)
	}
	if r.counted(); disk.mostHeld > 48<<20 {
		t.Errorf("up to %d MiB were left uncommitted", disk.mostHeld>>20)
	}
}

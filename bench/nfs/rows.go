//go:build linux

package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/oncrpc/oncrpc/internal/testnet"
	"github.com/oncrpc/oncrpc/nfs"
)

const (
	export  = testnet.Dir + "/export"
	local   = testnet.Dir + "/local"
	baseURL = "nfs://127.0.0.1" + export

	bigSize, hugeSize     = 256 << 20, 4 << 30
	smallSize, smallCount = 4 << 10, 5000
	listCount             = 20_000
	delay                 = 2 * time.Millisecond
)

// The clients.
const (
	library       = "package nfs"
	library4      = "package nfs, v4.1"
	libnfs4       = "libnfs, v4.0"
	oncrpcCommand = "oncrpc nfs"
	libnfs        = "libnfs"
	willscott     = "willscott"
	willscottMany = "willscott, 32 at once"
	willscottCopy = "willscott, io.Copy"
	floor         = "dd, without NFS"
)

// A job is what a client does with a name, which is the same on both sides.
type job string

const (
	put     job = "put"
	get     job = "get"
	send    job = "send"  // put, from memory
	fetch   job = "fetch" // get, to memory
	putTree job = "put-tree"
	getTree job = "get-tree"
	list    job = "list"
)

type row struct {
	name     string
	job      job
	file     string
	port     int  // of NFS
	once     bool // one sample is enough
	prepare  func() error
	entrants []entrant
}

// An entrant is a client, and how many times faster than it package nfs should be
// over the same major version. For library4, that is how many times slower than
// over NFSv3 it may be.
type entrant struct {
	client string
	target float64
}

func allRows() ([]row, error) {
	slowCalls, err := startRelay(delay, 0)
	if err != nil {
		return nil, err
	}
	slowReplies, err := startRelay(0, delay)
	if err != nil {
		return nil, err
	}
	big := func(side, name string) func() error {
		return sync.OnceValue(func() error {
			data := bytes.Repeat(pattern(), bigSize/len(pattern()))
			bigSum = crc32.Checksum(data, castagnoli)
			return os.WriteFile(side+"/"+name, data, 0o644)
		})
	}
	small := func(side, name string) func() error {
		return func() error { return makeTree(side+"/"+name, smallCount, smallSize) }
	}
	up, down := big(local, "up"), big(export, "down")
	against := func(peers ...entrant) []entrant { return append([]entrant{{library, 0}, {oncrpcCommand, 0}}, peers...) }
	bulk4, any4 := entrant{library4, 1.1}, entrant{library4, 0}
	const direct = testnet.NFSPort
	return []row{
		{"write 256 MiB", put, "up", direct, false, up, against(bulk4, entrant{willscott, 2.5}, entrant{willscottCopy, 0}, entrant{libnfs, 1}, entrant{floor, 0})},
		{"read 256 MiB", get, "down", direct, false, down, against(bulk4, entrant{libnfs4, 1}, entrant{willscott, 2.5}, entrant{willscottCopy, 0}, entrant{libnfs, 1}, entrant{floor, 0})},
		{"write 256 MiB from memory", send, "up", direct, false, up, []entrant{{library, 0}, bulk4, {willscott, 2.5}}},
		{"read 256 MiB to memory", fetch, "down", direct, false, down, []entrant{{library, 0}, bulk4, {willscott, 2.5}}},
		{"write 256 MiB, 2 ms delay", put, "up", slowReplies, false, up, against(bulk4, entrant{willscott, 3}, entrant{libnfs, 3})},
		{"read 256 MiB, 2 ms delay", get, "down", slowCalls, false, down, against(bulk4, entrant{libnfs4, 1}, entrant{willscott, 3}, entrant{libnfs, 3})},
		{
			"list 20,000 entries", list, "wide", direct, false, func() error { return makeTree(export+"/wide", listCount, 0) },
			against(any4, entrant{libnfs4, 0}, entrant{willscott, 0}, entrant{libnfs, 1}),
		},
		{"write 5,000 small files", putTree, "ups", direct, false, small(local, "ups"), against(any4, entrant{willscott, 3}, entrant{willscottMany, 0})},
		{"read 5,000 small files", getTree, "downs", direct, false, small(export, "downs"), against(any4, entrant{willscott, 3}, entrant{willscottMany, 0})},
		{"write 4 GiB", put, "huge-up", direct, true, func() error { return makeHole(local + "/huge-up") }, []entrant{{library, 0}, any4, {floor, 0}}},
		{"read 4 GiB", get, "huge-down", direct, true, func() error { return makeHole(export + "/huge-down") }, []entrant{{library, 0}, any4, {floor, 0}}},
	}, os.Mkdir(local, 0o777)
}

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	bigSum     uint32
)

// pattern is what the large files repeat.
var pattern = sync.OnceValue(func() []byte {
	data := make([]byte, 1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
})

func makeFile(name string, size int) error {
	return os.WriteFile(name, pattern()[rand.N(len(pattern())-size+1):][:size], 0o644)
}

func makeHole(name string) error { return cmp.Or(makeFile(name, 1<<20), os.Truncate(name, hugeSize)) }

func makeTree(dir string, count, size int) error {
	err := os.Mkdir(dir, 0o777)
	for i := 0; i < count && err == nil; i++ {
		err = makeFile(fmt.Sprintf("%s/file-%05d", dir, i), size)
	}
	return err
}

func (r *row) argv(client string) []string {
	url, here := fmt.Sprintf("%s/%s?nfsport=%d", baseURL, r.file, r.port), local+"/"+r.file
	if client == libnfs4 {
		url, client = url+"&version=4", libnfs
	}
	args := []string{url, here}
	switch r.job {
	case put, putTree:
		args = []string{here, url}
	case list:
		args = []string{url}
	}
	switch {
	case client == floor && r.job == put:
		return []string{"dd", "bs=1M", "if=" + here, "of=" + export + "/" + r.file}
	case client == floor:
		return []string{"dd", "bs=1M", "if=" + export + "/" + r.file, "of=" + here}
	case client == libnfs && r.job == list:
		return append([]string{"nfs-ls"}, args...)
	case client == libnfs:
		return append([]string{"nfs-cp"}, args...)
	case client == oncrpcCommand && r.job == list:
		return append([]string{*command, "nfs", "ls", "-l"}, args...)
	case client == oncrpcCommand:
		return append([]string{*command, "nfs", "cp", "-r"}, args...)
	}
	return []string{"/proc/self/exe", "-cpuprofile", *profile, client, string(r.job), r.file, strconv.Itoa(r.port)}
}

// runOnce returns a client's time, and its peak memory in KiB if it tells.
func (r *row) runOnce(e entrant) (took time.Duration, memory int, err error) {
	out, err := os.Create(local + "/stdout")
	if err != nil {
		return 0, 0, err
	}
	defer out.Close()
	argv := r.argv(e.client)
	cmd := exec.Command(argv[0], argv[1:]...)
	var messages strings.Builder
	cmd.Stdout, cmd.Stderr = out, &messages
	start := time.Now()
	if err := cmd.Run(); err != nil {
		return 0, 0, fmt.Errorf("%w: %s", err, &messages)
	}
	took = time.Since(start)
	_, _ = fmt.Sscanf(messages.String(), "VmHWM: %d", &memory)
	return took, memory, r.checkAndClean(out.Name())
}

func (r *row) checkAndClean(stdout string) error {
	text, err := os.ReadFile(stdout)
	switch {
	case err != nil:
		return err
	case r.job == list && bytes.Count(text, []byte(" file-")) != listCount:
		return errors.New("the listing is incomplete")
	case r.job == fetch && string(text) != fmt.Sprintln(bigSum):
		return errors.New("the checksum differs")
	case r.job == list || r.job == fetch:
		return nil
	}
	here, there := filepath.Join(local, r.file), filepath.Join(export, r.file)
	if exec.Command("diff", "-rq", here, there).Run() != nil {
		return errors.New("the copy differs")
	}
	if r.job == get || r.job == getTree {
		return os.RemoveAll(here)
	}
	fsys, err := nfs.Dial(context.Background(), baseURL) // so that the server's cache knows
	if err != nil {
		return err
	}
	defer fsys.Close()
	return fsys.RemoveAll(r.file)
}

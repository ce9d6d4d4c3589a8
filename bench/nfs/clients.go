//go:build linux

package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path"
	"runtime/pprof"
	"strconv"
	"strings"
	"sync"

	peer "github.com/willscott/go-nfs-client/nfs"
	peerrpc "github.com/willscott/go-nfs-client/nfs/rpc"

	"github.com/oncrpc/oncrpc/nfs"
)

const filesAtOnce = 32

// A client is a Go library, mounted.
type client struct {
	create func(name string) (io.WriteCloser, error)
	open   func(name string) (io.ReadCloser, error)
	mkdir  func(name string) error
	list   func(name string, each func(fs.FileInfo)) error
	enter  func(name string) (*client, string, error) // a directory, for many files in it
	copy   func(dst io.Writer, src io.Reader) (int64, error)
}

func ours(fsys *nfs.FS) *client {
	return &client{
		create: func(name string) (io.WriteCloser, error) { return fsys.Create(name) },
		open:   func(name string) (io.ReadCloser, error) { return fsys.Open(name) },
		mkdir:  func(name string) error { return fsys.Mkdir(name, 0o777) },
		list: func(name string, each func(fs.FileInfo)) error {
			for e, err := range fsys.Entries(name) {
				if err != nil {
					return err
				}
				info, err := e.Info()
				if err != nil {
					return err
				}
				each(info)
			}
			return nil
		},
		enter: func(name string) (*client, string, error) {
			dir, err := fsys.OpenRoot(name)
			return ours(dir), "", err
		},
		copy: io.Copy,
	}
}

func mountPeer(port int) (*client, error) {
	mount, err := peer.DialMount("127.0.0.1", 0)
	if err != nil {
		return nil, err
	}
	target, err := mount.Mount(export, peerrpc.NewAuthUnix("localhost", 0, 0).Auth())
	if err != nil {
		return nil, err
	}
	if target.Client, err = peer.DialServiceAtPort("127.0.0.1", port); err != nil {
		return nil, err
	}
	// It makes one call for each Read or Write, so it gets nfs-cp's large buffer.
	buffers := sync.Pool{New: func() any { return new([1 << 20]byte) }}
	c := &client{
		create: func(name string) (io.WriteCloser, error) { return target.OpenFile(name, 0o644) },
		open: func(name string) (io.ReadCloser, error) {
			f, err := target.Open(name)
			return io.NopCloser(f), err // its Close only sends a COMMIT
		},
		mkdir: func(name string) error {
			_, err := target.Mkdir(name, 0o755)
			return err
		},
		list: func(name string, each func(fs.FileInfo)) error {
			entries, err := target.ReadDirPlus(name)
			for _, e := range entries {
				if e.FileName != "." && e.FileName != ".." {
					each(e)
				}
			}
			return err
		},
		copy: func(dst io.Writer, src io.Reader) (int64, error) {
			buf := buffers.Get().(*[1 << 20]byte)
			defer buffers.Put(buf)
			return io.CopyBuffer(struct{ io.Writer }{dst}, struct{ io.Reader }{src}, buf[:])
		},
	}
	c.enter = func(name string) (*client, string, error) { return c, name, nil }
	return c, nil
}

// work is one run of a Go client. It ends by printing its peak memory.
func work(args []string) error {
	if len(args) != 4 {
		return errors.New("this command takes only flags")
	}
	who, what, name := args[0], job(args[1]), args[2]
	port, err := strconv.Atoi(args[3])
	if err != nil {
		return err
	}
	var c *client
	if version := map[string]int{library: 3, library4: 4}[who]; version != 0 {
		if *profile != "" {
			out, err := os.Create(*profile)
			if err := cmp.Or(err, pprof.StartCPUProfile(out)); err != nil {
				return err
			}
			defer pprof.StopCPUProfile()
		}
		fsys, err := nfs.Dial(context.Background(), fmt.Sprintf("%s?nfsport=%d&version=%d", baseURL, port, version))
		if err != nil {
			return err
		}
		defer fsys.Close()
		c = ours(fsys)
	} else if c, err = mountPeer(port); err != nil {
		return err
	}
	width := filesAtOnce
	switch who {
	case willscott:
		width = 1
	case willscottCopy:
		c.copy = io.Copy
	}
	if err := c.do(what, name, width); err != nil {
		return err
	}
	status, err := os.ReadFile("/proc/self/status")
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	fmt.Fprintln(os.Stderr, "VmHWM:", peak)
	return err
}

func (c *client) do(what job, name string, width int) error {
	here := path.Join(local, name)
	var names []string
	switch what {
	case put:
		return c.put(here, name)
	case get:
		return c.get(here, name)
	case send:
		dst, err := c.create(name)
		if err != nil {
			return err
		}
		for n := 0; n < bigSize && err == nil; n += len(pattern()) {
			_, err = dst.Write(pattern())
		}
		return cmp.Or(err, dst.Close())
	case fetch:
		src, err := c.open(name)
		if err != nil {
			return err
		}
		defer src.Close()
		sum := crc32.New(castagnoli)
		_, err = c.copy(sum, src)
		fmt.Println(sum.Sum32())
		return err
	case list:
		out := bufio.NewWriter(os.Stdout)
		err := c.list(name, func(info fs.FileInfo) { fmt.Fprintf(out, "%v %12d %s\n", info.Mode(), info.Size(), info.Name()) })
		return cmp.Or(err, out.Flush())
	case putTree:
		entries, err := os.ReadDir(here)
		for _, e := range entries {
			names = append(names, e.Name())
		}
		return cmp.Or(err, c.mkdir(name), c.copyAll((*client).put, here, name, names, width))
	}
	err := c.list(name, func(info fs.FileInfo) { names = append(names, info.Name()) })
	return cmp.Or(err, os.Mkdir(here, 0o777), c.copyAll((*client).get, here, name, names, width))
}

func (c *client) copyAll(copyOne func(c *client, here, there string) error, here, there string, names []string, width int) error {
	c, there, err := c.enter(there)
	if err != nil {
		return err
	}
	errs := make([]error, width)
	var workers sync.WaitGroup
	for w := range width {
		workers.Go(func() {
			for i := w; i < len(names) && errs[w] == nil; i += width {
				errs[w] = copyOne(c, path.Join(here, names[i]), path.Join(there, names[i]))
			}
		})
	}
	workers.Wait()
	return cmp.Or(errs...)
}

func (c *client) put(here, there string) error {
	src, err := os.Open(here)
	if err != nil {
		return err
	}
	defer src.Close()
	dst, err := c.create(there)
	if err != nil {
		return err
	}
	_, err = c.copy(dst, src)
	return cmp.Or(err, dst.Close())
}

func (c *client) get(here, there string) error {
	src, err := c.open(there)
	if err != nil {
		return err
	}
	defer src.Close()
	dst, err := os.Create(here)
	if err != nil {
		return err
	}
	_, err = c.copy(dst, src)
	return cmp.Or(err, dst.Close())
}

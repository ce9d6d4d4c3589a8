//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/oncrpc/oncrpc/internal/testnet"
	"github.com/oncrpc/oncrpc/nfs/mount"
	"github.com/oncrpc/oncrpc/nfs/nfs3"
	"github.com/oncrpc/oncrpc/rpc"
)

// A lie is a file of a server that lists what no real file system could hold.
type lie struct {
	name    string
	kind    nfs3.Ftype3
	text    string // the contents, or the target of a link
	entries []*lie
}

func lieFile(name string) *lie         { return &lie{name: name, kind: nfs3.NF3REG, text: "planted"} }
func lieLink(name, target string) *lie { return &lie{name: name, kind: nfs3.NF3LNK, text: target} }
func lieDir(name string, entries ...*lie) *lie {
	return &lie{name: name, kind: nfs3.NF3DIR, entries: entries}
}

// A liar serves files by their index. The first is the export.
type liar struct {
	nfs3.UnimplementedNfsV3Server
	files []*lie
}

func (l *liar) add(f *lie) {
	if !slices.Contains(l.files, f) {
		l.files = append(l.files, f)
		for _, entry := range f.entries {
			l.add(entry)
		}
	}
}

func (l *liar) file(h nfs3.NfsFh3) *lie { return l.files[h.Data[0]] }

func (l *liar) describe(f *lie) (nfs3.NfsFh3, nfs3.PostOpAttr) {
	id := slices.Index(l.files, f)
	attr := nfs3.Fattr3{Type: f.kind, Mode: 0o777, Size: uint64(len(f.text)), Fileid: uint64(id)}
	return nfs3.NfsFh3{Data: []byte{byte(id)}}, nfs3.PostOpAttr{AttributesFollow: true, Attributes: attr}
}

func (l *liar) Getattr(_ context.Context, args *nfs3.GETATTR3args) (*nfs3.GETATTR3res, error) {
	_, attr := l.describe(l.file(args.Object))
	return &nfs3.GETATTR3res{Resok: nfs3.GETATTR3resok{ObjAttributes: attr.Attributes}}, nil
}

// Lookup finds the last entry of a name, while listings show all.
func (l *liar) Lookup(_ context.Context, args *nfs3.LOOKUP3args) (*nfs3.LOOKUP3res, error) {
	for _, f := range slices.Backward(l.file(args.What.Dir).entries) {
		if f.name == args.What.Name {
			h, attr := l.describe(f)
			return &nfs3.LOOKUP3res{Resok: nfs3.LOOKUP3resok{Object: h, ObjAttributes: attr}}, nil
		}
	}
	return &nfs3.LOOKUP3res{Status: nfs3.NFS3ERR_NOENT}, nil
}

func (l *liar) Access(_ context.Context, args *nfs3.ACCESS3args) (*nfs3.ACCESS3res, error) {
	return &nfs3.ACCESS3res{Resok: nfs3.ACCESS3resok{Access: args.Access}}, nil
}

func (l *liar) Readlink(_ context.Context, args *nfs3.READLINK3args) (*nfs3.READLINK3res, error) {
	return &nfs3.READLINK3res{Resok: nfs3.READLINK3resok{Data: l.file(args.Symlink).text}}, nil
}

func (l *liar) Read(_ context.Context, args *nfs3.READ3args) (*nfs3.READ3res, error) {
	data := []byte(l.file(args.File).text)
	return &nfs3.READ3res{Resok: nfs3.READ3resok{Count: uint32(len(data)), Eof: true, Data: data}}, nil
}

func (l *liar) Readdirplus(_ context.Context, args *nfs3.READDIRPLUS3args) (*nfs3.READDIRPLUS3res, error) {
	list := nfs3.Dirlistplus3{Eof: true}
	for _, f := range l.file(args.Dir).entries {
		h, attr := l.describe(f)
		list.Entries = append(list.Entries, nfs3.Entryplus3{Name: f.name, NameAttributes: attr, NameHandle: nfs3.PostOpFh3{HandleFollows: true, Handle: h}})
	}
	return &nfs3.READDIRPLUS3res{Resok: nfs3.READDIRPLUS3resok{Reply: list}}, nil
}

// serveLies returns the URL of a directory with those entries.
func serveLies(t *testing.T, entries ...*lie) string {
	var l liar
	l.add(lieDir("", lieDir("tree", entries...)))
	s := new(rpc.Server)
	nfs3.RegisterNfsV3Server(s, &l)
	mount.MountV3Mnt.Handle(s, func(context.Context, *mount.Dirpath) (*mount.Mountres3, error) {
		return &mount.Mountres3{Mountinfo: mount.Mountres3Ok{Fhandle: []byte{0}}}, nil
	})
	mount.MountV3Export.Handle(s, func(context.Context, *rpc.Void) (*mount.Exports, error) {
		return &mount.Exports{{ExDir: "/"}, {ExDir: "/" + controlCodes, ExGroups: mount.Groups{{GrName: controlCodes}}}}, nil
	})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testnet.Check(t, err)
	go s.Serve(listener) //nolint:errcheck // it ends with Close
	t.Cleanup(func() { s.Close() })
	return fmt.Sprintf("nfs://%s/tree?mountport=%d", listener.Addr(), listener.Addr().(*net.TCPAddr).Port)
}

const controlCodes = "\x1b[2J\r\u009b\u202e\x07"

func TestNFSServerCannotWriteOutside(t *testing.T) {
	top := t.TempDir()
	outside, dst := filepath.Join(top, "outside"), filepath.Join(top, "dst")
	testnet.Check(t, errors.Join(os.Mkdir(outside, 0o700), os.Mkdir(dst, 0o700), os.WriteFile(outside+"/victim", []byte("safe"), 0o600)))
	state := func() (text string) {
		testnet.Check(t, filepath.Walk(top, func(path string, info fs.FileInfo, err error) error {
			if path == dst {
				return filepath.SkipDir
			}
			text += fmt.Sprintln(path, info.Mode(), info.Size(), info.ModTime())
			return err
		}))
		return text
	}
	before := state()
	attack := func(message string, entries ...*lie) {
		t.Helper()
		url := serveLies(t, entries...)
		for _, flags := range []string{"-r", "-af"} {
			if o := oncrpc(t.Context(), "nfs", "cp", flags, url, dst); !strings.Contains(o.stderr, message) || message == "" && o.status != 0 {
				t.Errorf("cp %s of %q gave %+v, want %q", flags, entries[0].name, o, message)
			}
			if after := state(); after != before {
				t.Fatalf("cp %s of %q changed\n%s\ninto\n%s", flags, entries[0].name, before, after)
			}
		}
	}
	for _, name := range []string{"../../outside/victim", outside + "/victim", "a\x00b", ""} {
		attack("impossible name", lieFile(name))
	}
	attack("", lieDir("..", lieDir("..", lieFile("new"))), lieFile("."))

	// One copy plants links, and the next would write through them.
	for _, target := range []string{outside, "../../outside"} {
		attack("", lieLink("dir", target), lieLink("file", target+"/victim"), lieLink("new", target+"/new"))
		attack("is not a directory", lieDir("dir", lieFile("victim")))
		attack("", lieFile("file"), lieFile("new"))
		if data, err := os.ReadFile(dst + "/tree/file"); string(data) != "planted" {
			t.Errorf("the link was not replaced: %q, %v", data, err)
		}
		// Or one listing holds both.
		attack("oncrpc:", lieLink("twice", target), lieDir("twice", lieFile("victim")))
		attack("oncrpc:", lieDir("again", lieFile("victim")), lieLink("again", target))
	}
}

func TestNFSServerWithEndlessDirectories(t *testing.T) {
	loop := lieDir("a")
	loop.entries = []*lie{loop}
	url := serveLies(t, loop)
	fails(t, exitFailure, "nested more than", "nfs", "cp", "-r", url, t.TempDir())
	fails(t, exitFailure, "longer than", "nfs", "ls", "-R", url)
}

func TestNFSServerCannotSendControlCodes(t *testing.T) {
	url := serveLies(t,
		lieFile("f"+controlCodes), lieLink("l", controlCodes), &lie{name: "p" + controlCodes, kind: nfs3.NF3FIFO},
		lieDir("d"+controlCodes, lieFile("/"+controlCodes)))
	link := strings.Replace(url, "?", "/l?", 1)
	for _, args := range [][]string{
		{"exports", url}, {"ls", url}, {"ls", "-lR", url}, {"stat", link}, {"cp", "-rv", url, t.TempDir()}, {"rm", "-r", url},
	} {
		for _, format := range []string{"--json=false", "--json"} {
			o := oncrpc(t.Context(), append([]string{"nfs", format}, args...)...)
			shown := o.stdout + o.stderr
			if args[0] != "rm" && !strings.Contains(shown, "[2J") || strings.ContainsFunc(shown, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }) {
				t.Errorf("%s %s shows %q", args[0], format, shown)
			}
		}
	}
}

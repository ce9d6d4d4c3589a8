package main

import (
	"cmp"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/oncrpc/oncrpc/internal/fscopy"
	"github.com/oncrpc/oncrpc/nfs"
)

// A fileRow describes a file, for "oncrpc nfs ls" and "oncrpc nfs stat".
type fileRow struct {
	Name      string `json:"name"`
	Type      string `json:"type"`
	Size      int64  `json:"size"`
	Used      uint64 `json:"used"`
	Mode      string `json:"mode"`
	Links     uint32 `json:"links"`
	UID       uint32 `json:"uid"`
	GID       uint32 `json:"gid"`
	Owner     string `json:"owner,omitzero"`
	Group     string `json:"group,omitzero"`
	FSID      uint64 `json:"fsid,string"`
	FileID    uint64 `json:"fileid,string"`
	Device    string `json:"device,omitzero"`
	Target    string `json:"target,omitzero"`
	Atime     string `json:"atime"`
	Mtime     string `json:"mtime"`
	Ctime     string `json:"ctime"`
	RawName   []byte `json:"name_base64,omitzero"`
	RawTarget []byte `json:"target_base64,omitzero"`
}

// A listed file has all that is printed about it.
type listed struct {
	name string
	*nfs.Attr
	target string // of a symbolic link
}

// describe reads the target of f if it is a symbolic link.
func describe(f func() *remoteFile, name string, info fs.FileInfo) (l listed, err error) {
	l = listed{name: name, Attr: info.Sys().(*nfs.Attr)}
	if l.Mode.Type() == fs.ModeSymlink {
		link := f()
		l.target, err = link.fsys.ReadLink(link.name)
		err = link.fail("read", err)
	}
	return l, err
}

// kind returns the type of a file as a word, and as the letter that ls shows.
func kind(mode fs.FileMode) (word string, letter byte) {
	switch mode.Type() {
	case 0:
		return "file", '-'
	case fs.ModeDir:
		return "directory", 'd'
	case fs.ModeSymlink:
		return "symlink", 'l'
	case fs.ModeDevice:
		return "block-device", 'b'
	case fs.ModeDevice | fs.ModeCharDevice:
		return "char-device", 'c'
	case fs.ModeNamedPipe:
		return "pipe", 'p'
	case fs.ModeSocket:
		return "socket", 's'
	}
	return "unknown", '?'
}

// specialModes are the bits that ls shows in place of an x.
var specialModes = [...]struct {
	bit     fs.FileMode
	octal   uint32
	column  int
	letters string // with and without the x
}{{fs.ModeSetuid, 0o4000, 3, "sS"}, {fs.ModeSetgid, 0o2000, 6, "sS"}, {fs.ModeSticky, 0o1000, 9, "tT"}}

// unixMode returns a mode as ls and chmod write it.
func unixMode(mode fs.FileMode) (text string, octal uint32) {
	letters, octal := []byte(mode.Perm().String()), uint32(mode.Perm())
	_, letters[0] = kind(mode)
	for _, s := range specialModes {
		if mode&s.bit != 0 {
			letters[s.column], octal = s.letters[strings.IndexByte("x-", letters[s.column])], octal|s.octal
		}
	}
	return string(letters), octal
}

func (l listed) device() string {
	if l.Mode&fs.ModeDevice == 0 {
		return ""
	}
	return fmt.Sprintf("%d,%d", l.Major, l.Minor)
}

func (l listed) row() fileRow {
	word, _ := kind(l.Mode)
	_, octal := unixMode(l.Mode)
	stamp := func(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) }
	return fileRow{
		l.name, word, l.Size, l.Used, fmt.Sprintf("%04o", octal), l.Nlink, l.UID, l.GID, l.Owner, l.Group, l.FSID, l.FileID, l.device(), l.target,
		stamp(l.Atime), stamp(l.Mtime), stamp(l.Ctime), unlessUTF8(l.name), unlessUTF8(l.target),
	}
}

func (l listed) nameAndTarget() string {
	if l.target == "" {
		return printable(l.name)
	}
	return printable(l.name + " -> " + l.target)
}

// A lister holds the flags of "oncrpc nfs ls".
type lister struct {
	long, human, recursive, itself bool
	headings, started              bool
}

func (a *app) nfsLsCommand() *cobra.Command {
	var l lister
	cmd := &cobra.Command{
		Use:   "ls URL...",
		Short: "List directories",
		Long:  "List directories, sorted by name. Names that start with a dot are included.",
		Example: `  oncrpc nfs ls -lh nfs://fileserver/srv/share
  oncrpc nfs ls -R --json nfs://fileserver/srv/share | jq -r 'select(.size > 1e9).name'`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			l.headings = len(args) > 1
			return a.eachURL(l.list)(cmd, args)
		},
	}
	flags := cmd.Flags()
	flags.BoolVarP(&l.long, "long", "l", false, "show mode, links, owner, group, size and modification time")
	flags.BoolVarP(&l.human, "human-readable", "h", false, "with -l, show sizes such as 1.5M")
	flags.BoolVarP(&l.recursive, "recursive", "R", false, "also list what lies beneath, by its path")
	flags.BoolVarP(&l.itself, "directory", "d", false, "list a directory itself, not its entries")
	flags.BoolP("all", "a", true, "accepted, and always on")
	flags.Bool("help", false, "help for ls") // without -h
	return cmd
}

func (l *lister) list(a *app, f *remoteFile) error {
	info, err := f.lstat()
	if err != nil {
		return f.fail("list", err)
	}
	isDir := info.IsDir()
	if !l.long && info.Mode().Type() == fs.ModeSymlink {
		target, err := f.fsys.Stat(f.name)
		isDir = err == nil && target.IsDir()
	}
	if l.itself || !isDir {
		file, err := describe(func() *remoteFile { return f }, f.String(), info)
		return cmp.Or(l.print(a, []listed{file}), err)
	}
	var prefix string
	switch {
	case l.headings && a.json:
		prefix = f.child("").String()
	case l.headings && l.started:
		fmt.Fprintln(a.stdout)
		fallthrough
	case l.headings:
		fmt.Fprintf(a.stdout, "%s:\n", printable(f.String()))
	}
	return l.listDir(a, f, f.fsys, f.name, prefix)
}

// listDir lists dir, which is name in parent. It goes on after the server's
// refusals, and puts prefix before each name.
func (l *lister) listDir(a *app, dir *remoteFile, parent *nfs.FS, name, prefix string) (first error) {
	const maxPrefix = 4096 // ends the listing of a server whose directories never do
	if len(prefix) > maxPrefix {
		return dir.fail("list", fmt.Errorf("the path is longer than %d bytes", maxPrefix))
	}
	root, err := parent.OpenRoot(name)
	if err != nil {
		return dir.fail("list", err)
	}
	dir = &remoteFile{root, ".", dir.url}
	entries, err := root.ReadDir(".")
	if err != nil {
		return dir.fail("list", err)
	}
	files := make([]listed, 0, len(entries))
	for _, entry := range entries {
		file := listed{name: prefix + entry.Name()}
		if l.long || a.json {
			child := func() *remoteFile { return dir.child(entry.Name()) }
			info, err := entry.Info()
			if err != nil {
				first = cmp.Or(first, a.report(child().fail("list", err)))
				continue
			}
			if file, err = describe(child, file.name, info); fscopy.IsOutage(err) {
				return err
			}
			first = cmp.Or(first, a.report(err))
		}
		files = append(files, file)
	}
	if err := l.print(a, files); err != nil || !l.recursive {
		return cmp.Or(err, first)
	}
	for _, entry := range slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return !e.IsDir() }) {
		err := l.listDir(a, dir.child(entry.Name()), root, entry.Name(), prefix+entry.Name()+"/")
		if fscopy.IsOutage(err) {
			return err
		}
		first = cmp.Or(first, a.report(err))
	}
	return first
}

func (l *lister) print(a *app, files []listed) error {
	l.started = true
	if l.long && !a.json {
		return l.printLong(a, files)
	}
	for _, file := range files {
		var err error
		if a.json {
			err = a.printJSON(file.row())
		} else {
			_, err = fmt.Fprintln(a.stdout, printable(file.name))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// account returns an owner's name if the server gave one, and else its number.
func account(label string, id uint32, name string) string {
	if name != "" {
		return printable(name)
	}
	return label + strconv.FormatUint(uint64(id), 10)
}

func (l *lister) printLong(a *app, files []listed) error {
	numbers := func(f listed) [4]string {
		size := strconv.FormatInt(f.Size, 10)
		if l.human {
			size = humanSize(uint64(f.Size))
		}
		return [4]string{strconv.FormatUint(uint64(f.Nlink), 10), account("", f.UID, f.Owner), account("", f.GID, f.Group), cmp.Or(f.device(), size)}
	}
	var widths [4]int
	for _, f := range files {
		for i, number := range numbers(f) {
			widths[i] = max(widths[i], len(number))
		}
	}
	var line []byte
	for _, f := range files {
		mode, _ := unixMode(f.Mode)
		line = append(line[:0], mode...)
		for i, number := range numbers(f) {
			line = append(append(line, strings.Repeat(" ", 1+widths[i]-len(number))...), number...)
		}
		line = f.Mtime.AppendFormat(line, " 2006-01-02 15:04 ")
		if _, err := a.stdout.Write(append(append(line, f.nameAndTarget()...), '\n')); err != nil {
			return err
		}
	}
	return nil
}

// humanSize writes a number of bytes in powers of 1024.
func humanSize(bytes uint64) string {
	if bytes < 1000 {
		return strconv.FormatUint(bytes, 10)
	}
	size, units := float64(bytes)/1024, "KMGTPE"
	for ; size >= 999.5; units = units[1:] {
		size /= 1024
	}
	if size < 9.95 {
		return fmt.Sprintf("%.1f%c", size, units[0])
	}
	return fmt.Sprintf("%.0f%c", size, units[0])
}

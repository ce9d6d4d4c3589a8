package main

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"strconv"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/oncrpc/oncrpc/internal/fscopy"
	"github.com/oncrpc/oncrpc/nfs"
)

// entry describes a name that is to be moved or removed.
func (f *remoteFile) entry() (fs.FileInfo, error) {
	switch {
	case f.endsInDots():
		return nil, errors.New(`the path ends in "." or ".."`)
	case f.name == ".":
		return nil, errors.New("it is the export itself")
	}
	info, err := f.fsys.Lstat(f.name)
	if err == nil && f.endsInSlash() && !info.IsDir() {
		err = syscall.ENOTDIR
	}
	return info, err
}

func (a *app) nfsRmCommand() *cobra.Command {
	var recursive, force, emptyDirs bool
	cmd := &cobra.Command{
		Use:   "rm URL...",
		Short: "Remove files and directories",
		Example: `  oncrpc nfs rm nfs://fileserver/srv/share/old.log
  oncrpc nfs rm -rf nfs://fileserver/srv/share/build`,
		Args: cobra.MinimumNArgs(1),
		RunE: a.eachURL(func(_ *app, f *remoteFile) error {
			info, err := f.entry()
			switch {
			case err != nil:
			case info.IsDir() && recursive:
				err = f.fsys.RemoveAll(f.name)
				if inner, ok := errors.AsType[*fs.PathError](err); ok {
					if rest, ok := strings.CutPrefix(inner.Path, f.name+"/"); ok {
						f = f.child(rest)
					}
				}
			case info.IsDir() && !emptyDirs:
				err = errors.New("is a directory, and -r was not given")
			default:
				err = f.fsys.Remove(f.name)
			}
			if force && errors.Is(err, fs.ErrNotExist) {
				return nil
			}
			return f.fail("remove", err)
		}),
	}
	addRecursiveFlags(cmd, &recursive, "remove directories with all in them")
	cmd.Flags().BoolVarP(&force, "force", "f", false, "ignore files that do not exist")
	cmd.Flags().BoolVarP(&emptyDirs, "dir", "d", false, "remove empty directories")
	return cmd
}

// addRecursiveFlags adds -r, and -R with the same meaning.
func addRecursiveFlags(cmd *cobra.Command, recursive *bool, usage string) {
	cmd.Flags().BoolVarP(recursive, "recursive", "r", false, usage)
	cmd.Flags().BoolVarP(recursive, "recurse", "R", false, usage)
	cmd.Flags().Lookup("recurse").Hidden = true
}

func (a *app) nfsMkdirCommand() *cobra.Command {
	var parents bool
	var mode modeFlag
	cmd := &cobra.Command{
		Use:     "mkdir URL...",
		Short:   "Make directories",
		Example: "  oncrpc nfs mkdir -p nfs://fileserver/srv/share/reports/q1",
		Args:    cobra.MinimumNArgs(1),
		RunE: a.eachURL(func(_ *app, f *remoteFile) error {
			if parents {
				if err := f.fsys.MkdirAll(path.Dir(f.name), fs.ModePerm); err != nil {
					return f.fail("mkdir", err)
				}
			}
			perm := fs.ModePerm
			if mode.text != "" {
				perm = mode.mode.Perm()
			}
			err := f.fsys.Mkdir(f.name, perm)
			if err == nil && mode.text != "" {
				err = f.fsys.Chmod(f.name, mode.mode)
			} else if parents && errors.Is(err, fs.ErrExist) {
				err = f.fsys.MkdirAll(f.name, perm) // fails unless it is a directory
			}
			return f.fail("mkdir", err)
		}),
	}
	cmd.Flags().BoolVarP(&parents, "parents", "p", false, "make missing parents, and accept a directory that exists")
	cmd.Flags().VarP(&mode, "mode", "m", "set the mode, such as 750, whatever the umask")
	return cmd
}

// A modeFlag is a mode in octal.
type modeFlag struct {
	text string
	mode fs.FileMode
}

func (m *modeFlag) String() string { return m.text }
func (m *modeFlag) Type() string   { return "OCTAL" }

func (m *modeFlag) Set(text string) error {
	octal, err := strconv.ParseUint(text, 8, 12)
	if err != nil {
		return errors.New("not an octal number up to 7777")
	}
	m.text, m.mode = text, fs.FileMode(octal).Perm()
	for _, s := range specialModes {
		if uint32(octal)&s.octal != 0 {
			m.mode |= s.bit
		}
	}
	return nil
}

// A mover holds the flags and the state of "oncrpc nfs mv".
type mover struct {
	noClobber, noTargetDir bool

	dst   *remoteFile
	into  bool
	taken map[string]bool
}

func (a *app) nfsMvCommand() *cobra.Command {
	m := mover{taken: map[string]bool{}}
	cmd := &cobra.Command{
		Use:   "mv URL... URL",
		Short: "Rename a file, or move files into a directory",
		Long:  "Rename a file, or move files into a directory, within one export.",
		Example: `  oncrpc nfs mv nfs://fileserver/srv/share/draft.txt nfs://fileserver/srv/share/final.txt
  oncrpc nfs mv nfs://fileserver/srv/share/{a,b}.log nfs://fileserver/srv/share/old/`,
		Args: cobra.MinimumNArgs(2),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if err := cmp.Or(checkURLs(args), checkNoTargetDir(m.noTargetDir, args)); err != nil {
				return err
			}
			sources := args[:len(args)-1]
			if m.dst, err = a.mount(cmd.Context(), cmd.Context(), args[len(args)-1]); err != nil {
				return err
			}
			defer m.dst.fsys.Close()
			info, err := m.dst.fsys.Stat(m.dst.name)
			if m.into = err == nil && info.IsDir() && !m.noTargetDir; fscopy.IsOutage(err) || !m.into && len(sources) > 1 {
				return m.dst.fail("move to", cmp.Or(err, error(syscall.ENOTDIR)))
			}
			return a.eachURL(func(_ *app, src *remoteFile) error { return m.move(src) })(cmd, sources)
		},
	}
	cmd.Flags().BoolVarP(&m.noClobber, "no-clobber", "n", false, "replace nothing")
	cmd.Flags().BoolVarP(&m.noTargetDir, "no-target-directory", "T", false, "take the last URL as the new name, even if it is a directory")
	return cmd
}

func checkNoTargetDir(set bool, args []string) error {
	if set && len(args) > 2 {
		return usagef("-T takes one source")
	}
	return nil
}

func (m *mover) move(src *remoteFile) error {
	info, err := src.entry()
	if err != nil {
		return src.fail("move", err)
	}
	dst := m.dst
	if m.into {
		dst = dst.child(path.Base(src.name))
	}
	op := "move " + src.String() + " to"
	if src.export() != dst.export() {
		return dst.fail(op, errors.New("they lie in different exports: use cp, then rm"))
	}
	leadsTo := func(file fs.FileInfo) bool {
		target, err := src.fsys.Stat(src.name)
		return err == nil && nfs.SameFile(target, file)
	}
	switch old, err := src.fsys.Lstat(dst.name); {
	case err == nil && m.noClobber:
		return nil
	case err == nil && (nfs.SameFile(info, old) || leadsTo(old)):
		return dst.fail(op, errors.New("they are the same file"))
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return dst.fail(op, err)
	case m.taken[dst.name]:
		return dst.fail(op, errors.New("an earlier source has the same name"))
	case (dst.endsInSlash() || dst.endsInDots()) && !info.IsDir():
		return dst.fail(op, syscall.ENOTDIR)
	}
	m.taken[dst.name] = true
	return dst.fail(op, src.fsys.Rename(src.name, dst.name))
}

package main

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/oncrpc/oncrpc/internal/peer"
	"github.com/oncrpc/oncrpc/internal/testnet"
)

// sampleTree has sources under s, and what they may meet under d.
const sampleTree = `mkdir -p s/dir/sub/empty s/locked s/twin d/dir/sub d/file.d/file d/mixed
echo one >s/file; echo two >s/twin/file; : >s/empty; echo run >s/dir/script; echo deep >s/dir/sub/deep; echo in >s/locked/in
ln -s file s/link; ln -s dir s/dirlink; ln -s nowhere s/dir/dangling; ln -s /etc/passwd s/dir/absolute
echo old >d/old; echo kept >d/dir/sub/kept; echo old >d/dir/sub/deep; echo clash >d/mixed/dir
ln -s ../old d/dir/link; ln -s dir/sub d/dirlink; ln -s ../../old d/dir/sub/up; ln -s nowhere d/dangling
chown 1000:20 s/dir/script s/dir/sub d/old; chmod 6777 s/dir/script; chmod 555 s/locked; chmod 775 s/dir/sub; chmod 660 d/old
find . -type f -o -type d | xargs touch -d 2001-02-03T04:05:06.5`

// snapshot describes a tree, with the modification times that are not recent.
func snapshot(t *testing.T, root string) string {
	var b strings.Builder
	testnet.Check(t, filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		stat := info.Sys().(*syscall.Stat_t)
		fmt.Fprintf(&b, "%s %v %d:%d", path[len(root):], info.Mode(), stat.Uid, stat.Gid)
		if target, err := os.Readlink(path); err == nil {
			fmt.Fprint(&b, " -> ", target)
		} else if data, err := os.ReadFile(path); err == nil {
			fmt.Fprintf(&b, " %q", data)
		}
		// Replacing a file by renaming touches its directory, where cp need not.
		if time.Since(info.ModTime()) > time.Hour && (!info.IsDir() || strings.Contains(path, "/new")) {
			fmt.Fprint(&b, " ", info.ModTime())
		}
		b.WriteByte('\n')
		return nil
	}))
	return b.String()
}

// likeCoreutils runs each command line with GNU's tool and with ours, and compares
// their success and the trees that they leave. remote lists the sets of top
// directories that are reached through NFS.
func likeCoreutils(t *testing.T, remote []string, lines ...string) {
	for i, line := range lines {
		words := strings.Fields(line)
		model := fmt.Sprint(localDir, "/", i)
		shell(t, model, sampleTree)
		for _, tops := range remote {
			shell(t, exportDir, fmt.Sprint("cp -a ", model, " ", i, tops))
		}
		gnu := exec.Command(peer.Program(t, words[0], "coreutils"), words[1:]...)
		gnu.Dir = model
		said, err := gnu.CombinedOutput()
		want := snapshot(t, model)
		for _, tops := range remote {
			dir, args := fmt.Sprint(exportDir, "/", i, tops), []string{"nfs", words[0]}
			for _, word := range words[1:] {
				if strings.Contains(tops, word[:1]) {
					word = nfsServer + dir + "/" + word
				} else if word[0] != '-' {
					word = dir + "/" + word
				}
				args = append(args, word)
			}
			o := oncrpc(t.Context(), args...)
			if (o.status == 0) != (err == nil) || (o.stderr == "") != (o.status == 0) {
				t.Errorf("%s (%s remote) gave %+v; GNU's gave %v: %s", line, tops, o, err, said)
			}
			if got := snapshot(t, dir); got != want {
				t.Errorf("%s (%s remote) left\n%s\nwhere GNU's left\n%s", line, tops, linesNotIn(got, want), linesNotIn(want, got))
			}
		}
	}
}

func linesNotIn(text, other string) (lines string) {
	for line := range strings.Lines(text) {
		if !strings.Contains(other, line) {
			lines += line
		}
	}
	return lines
}

func TestNFSCopyIsLikeCp(t *testing.T) {
	withGanesha(t, func(t *testing.T, _ *testnet.Ganesha) {
		likeCoreutils(t, []string{"s", "d", "sd"},
			"cp s/file d/new", "cp s/file d/old", "cp s/file d", "cp s/file d/new/", "cp s/file d/old/", "cp s/file/ d",
			"cp s/file d/no/new", "cp s/nope s/file s/empty s/link s/dir d/", "cp s/file s/empty d/old", "cp s/file s/empty d/new",
			"cp s/file s/twin/file d", "cp s/file d/file.d", "cp -T s/file d/dir", "cp s/dir/script d/new", "cp -p s/dir/script d/old",
			"cp s/file d/dir/link", "cp s/file d/dirlink/up", "cp s/file d/dirlink", "cp s/file d/dangling",
			"cp -r s/dir d/new", "cp -R s/dir/ d/new/", "cp -r s/dir d", "cp -r s/dir/. d", "cp -r s/dir/sub/.. d", "cp -rT s/dir d/dirlink/",
			"cp -r s/dir d/old", "cp -r s/dir d/mixed", "cp -r s/link s/dirlink d", "cp -r s/dirlink/ d/new", "cp -r s/link d/old",
			"cp -r s/locked d/new", "cp -a s d/new", "cp -rn s/dir d", "cp -r s/dir/. s/twin/. d/dir",
		)
	})
}

func TestNFSChangesAreLikeCoreutils(t *testing.T) {
	withGanesha(t, func(t *testing.T, _ *testnet.Ganesha) {
		likeCoreutils(t, []string{"sd"},
			"cp s/file s/file", "cp s/file s/link", "cp -r s/link s/file", "cp -r s/dir s",
			"mv s/file d/new", "mv s/file d/old", "mv s/file s/dir s/nope s/link d/file.d/file", "mv s/file d/new/", "mv s/dir d/new/",
			"mv s/dir d/old", "mv s/dir d", "mv s/dir s/dir/sub", "mv s/file s/empty d/old", "mv s/file s/twin/file d", "mv s/file s",
			"mv s/link s/file", "mv s/file d/dirlink", "mv -T s/file d/dir", "mv -T s/file d/dirlink", "mv s/dir/. d/new", "mv -n s/file d/old",
			"rm s/file s/nope s/link", "rm -f s/nope s/file", "rm s/dir", "rm -r s/dir s/dirlink", "rm -r s/dir/.", "rm -r s/dir/sub/..",
			"rm s/file/", "rm -d s/dir/sub/empty s/dir",
			"mkdir d/new", "mkdir d/dir d/new", "mkdir d/no/new", "mkdir -p d/dir d/new/a/b d/dirlink", "mkdir -p d/old", "mkdir -pm1777 d/new/a",
		)
		fails(t, exitFailure, "the export itself", nfsArgs("rm -rf @/")...)
		fails(t, exitFailure, "different exports", "nfs", "mv", exportURL+"/0sd", nfsServer+otherDir)
		fails(t, exitFailure, "into itself", nfsArgs("cp -r @/0sd/s @/0sd/s/dir")...)
		fails(t, exitUsage, "octal", nfsArgs("mkdir -m u+x @/new")...)
	})
}

package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/oncrpc/oncrpc/internal/testnet"
)

const (
	exportDir = testnet.Dir + "/export"
	otherDir  = testnet.Dir + "/other"
	localDir  = testnet.Dir + "/local"
	nfsServer = "nfs://127.0.0.1"
	exportURL = nfsServer + exportDir
)

// withGanesha runs f in localDir, with two exports served: once over NFSv3, and once
// by a server that has only NFSv4.
func withGanesha(t *testing.T, f func(*testing.T, *testnet.Ganesha)) {
	t.Parallel()
	for name, config := range map[string]testnet.GaneshaConfig{"v3": {}, "v4": {Port: testnet.NFSPort}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if !testnet.Isolate(t) {
				return
			}
			_, err := testnet.RPCBind()
			testnet.Check(t, err)
			g, err := config.Start(testnet.Export{Dir: exportDir, Options: testnet.Uncached}, testnet.Export{Dir: otherDir})
			testnet.Check(t, err)
			unix.Umask(0o022)
			testnet.Check(t, os.Mkdir(localDir, 0o755))
			testnet.Check(t, os.Chdir(localDir))
			f(t, g)
		})
	}
}

// onVersion returns the value for the server that withGanesha has started.
func onVersion(t *testing.T, v3, v4 string) string {
	if strings.HasSuffix(t.Name(), "/v4") {
		return v4
	}
	return v3
}

// shell runs a script in dir, which it makes, and returns its output.
func shell(t *testing.T, dir, script string) string {
	t.Helper()
	testnet.Check(t, os.MkdirAll(dir, 0o755))
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

func wantText(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s gave\n%s\nwant\n%s", what, got, want)
	}
}

func wantPattern(t *testing.T, got, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(got) {
		t.Errorf("got\n%.1000q\nwant a match of %s", got, pattern)
	}
}

func TestNFSReading(t *testing.T) {
	withGanesha(t, func(t *testing.T, _ *testnet.Ganesha) {
		shell(t, exportDir, `mkdir -p d/sub odd; printf hello >d/file; head -c 1536000 /dev/zero >d/.big; ln -s file d/link
			mkfifo d/pipe; mknod d/null c 1 3; echo deep >d/sub/deep; chown 1000:20 d/file; chmod 4654 d/file; chmod 1777 d/sub
			ln -s d dirlink; ln -s /etc absolute
			printf 'a\033[2J\tb\r\n\377\r' >"$(printf 'odd/e\033[2J\n\377')"; ln -s "$(printf '\033]0;x\007')" odd/link; echo x >'odd/50% #1?'`)
		want := shell(t, exportDir, `LC_ALL=C ls -lAn --time-style=long-iso d | tail -n +2 | sed 's/1, *3/1,3/' | tr -s ' '`)
		wantText(t, "ls -l", regexp.MustCompile(" +").ReplaceAllString(succeeds(t, "nfs", "ls", "-l", exportURL+"/d"), " "), want)

		const names = ".big\nfile\nlink\nnull\npipe\nsub\n"
		for args, want := range map[string]string{
			"ls @/d":                    names,
			"ls @/dirlink":              names,
			"ls -R @/d":                 names + "sub/deep\n",
			"ls -d @/d":                 exportURL + "/d\n",
			"ls @/absolute":             exportURL + "/absolute\n",
			"ls @/d/sub @/d/sub/":       exportURL + "/d/sub:\ndeep\n\n" + exportURL + "/d/sub/:\ndeep\n",
			"ls @/odd":                  "50% #1?\n" + `e\x1b[2J\n\xff` + "\nlink\n",
			"cat @/d/link @/d/file":     "hellohello",
			"cat @/odd/50%25%20%231%3F": "x\n",
			"cat @/odd/e%1b[2J%0a%ff":   "a\x1b[2J\tb\r\n\xff\r",
		} {
			wantText(t, args, succeeds(t, nfsArgs(args)...), want)
		}
		wantText(t, "cat on a terminal", onTerminal(t, nfsArgs("cat @/odd/e%1b[2J%0a%ff")...), `a\x1b[2J`+"\tb\n"+`\xff\r`)
		for args, pattern := range map[string]string{
			"ls -lh @/d":             ` 1\.5M .* \.big\n`,
			"ls -l @/odd":            ` link -> \\x1b]0;x\\a\n`,
			"ls -l @/dirlink":        `^l.*/dirlink -> d\n$`,
			"ls --json @/odd":        `"name_base64":"ZRtbMkoK/w=="`,
			"stat @/d/link":          `link -> file\n  Type: symlink\n`,
			"stat -L @/d/link":       `Size: 5 .*\n  Mode: 4654 \(-rwSr-xr--\)\n Owner: uid 1000, gid 20\n`,
			"df @ @/d":               `^  Size   Used  Avail Use%  URL\n( +[\d.]+[KMGT]?){3} +\d+%  nfs://.*\n.*/d\n$`,
			"exports ::1":            `(?m)^` + otherDir + onVersion(t, ` +\(everyone\)$`, ` +\(unknown\)$`),
			"exports --json @":       `{"path":"` + exportDir + onVersion(t, `","clients":\[\]}`, `","clients":null}`),
			"exports localhost:2049": exportDir,
		} {
			wantPattern(t, succeeds(t, nfsArgs(args)...), pattern)
		}

		var file fileRow
		testnet.Check(t, json.Unmarshal([]byte(succeeds(t, nfsArgs("stat --json @/d/file")...)), &file))
		var stat unix.Stat_t
		testnet.Check(t, unix.Stat(exportDir+"/d/file", &stat))
		if file.Type != "file" || file.Size != 5 || file.Mode != "4654" || file.UID != 1000 || file.FileID != stat.Ino {
			t.Errorf("stat --json gave %+v", file)
		}
		var space spaceRow
		testnet.Check(t, json.Unmarshal([]byte(succeeds(t, nfsArgs("df --json @")...)), &space))
		var statfs unix.Statfs_t
		testnet.Check(t, unix.Statfs(exportDir, &statfs))
		if space.TotalBytes != statfs.Blocks*uint64(statfs.Bsize) {
			t.Errorf("df --json gave %+v, want %d blocks", space, statfs.Blocks)
		}

		// A failure does not stop the other arguments.
		o := oncrpc(t.Context(), nfsArgs("cat @/nope @/d/file")...)
		if want := (outcome{"hello", "oncrpc: read " + exportURL + "/nope: no such file or directory\n", exitFailure}); o != want {
			t.Errorf("got %+v, want %+v", o, want)
		}
		fails(t, exitFailure, "is a directory", nfsArgs("cat @/d")...)
		fails(t, exitFailure, "not a directory", nfsArgs("ls @/d/file/")...)
		fails(t, exitFailure, "not within an export", "nfs", "ls", nfsServer+"/elsewhere")
		fails(t, exitUnreachable, "refused", "nfs", "ls", nfsServer+":1/x?mountport=1")
		fails(t, exitUsage, "not a URL", "nfs", "ls", "host:/export")
		fails(t, exitUsage, "not a URL", "nfs", "cp", "a", "nfs:/host/export")
		fails(t, exitUsage, "no argument is a URL", "nfs", "cp", "a", "b")
	})
}

// nfsArgs splits a command line in which @ stands for the export's URL.
func nfsArgs(line string) []string {
	return strings.Fields("nfs " + strings.ReplaceAll(line, "@", exportURL))
}

func TestHumanSize(t *testing.T) {
	for bytes, want := range map[uint64]string{0: "0", 999: "999", 1000: "1.0K", 10 << 10: "10K", 1023 << 10: "1.0M", 1<<64 - 1: "16E"} {
		wantText(t, "humanSize", humanSize(bytes), want)
	}
}

func TestNFSv4NamesAndCalls(t *testing.T) {
	t.Parallel()
	if !testnet.Isolate(t) {
		return
	}
	_, err := testnet.RPCBind()
	testnet.Check(t, err)
	_, err = testnet.GaneshaConfig{Port: testnet.NFSPort, Settings: map[string]string{
		"NFSV4.Only_Numeric_Owners": "false", "NFSV4.UseGetpwnam": "true", "NFSV4.DomainName": `"rpc.test"`,
	}}.Start(testnet.Export{Dir: exportDir, Options: testnet.Uncached})
	testnet.Check(t, err)
	shell(t, exportDir, "echo x >f; chown daemon:bin f")
	wantPattern(t, succeeds(t, nfsArgs("ls -l @")...), ` daemon@rpc\.test bin@rpc\.test `)
	wantPattern(t, succeeds(t, nfsArgs("stat @/f")...), `Owner: daemon@rpc\.test, bin@rpc\.test\n`)
	wantPattern(t, succeeds(t, nfsArgs("stat --json @/f")...), `"uid":1,"gid":2,"owner":"daemon@rpc\.test","group":"bin@rpc\.test"`)
	succeeds(t, nfsArgs("cp -p @/f "+localDir)...)
	wantText(t, "the copy's owners", shell(t, exportDir, "stat -c %U:%G "+localDir), "daemon:bin\n")

	const compound = `{"tag": "", "minorversion": 0, "argarray": [{"argop": "OP_PUTROOTFH"}, {"argop": "OP_GETFH"}]}`
	wantPattern(t, succeeds(t, "call", "127.0.0.1:2049", "compound", compound), `(?s)NFS4_OK.*OP_GETFH.*object`)
}

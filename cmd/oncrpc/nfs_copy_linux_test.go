package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/oncrpc/oncrpc/internal/fscopy"
	"github.com/oncrpc/oncrpc/internal/testnet"
)

func TestNFSCopyRoundTrip(t *testing.T) {
	withGanesha(t, func(t *testing.T, _ *testnet.Ganesha) {
		shell(t, localDir+"/tree", `head -c 9000001 /dev/urandom >large; echo x >"$(printf '%0255d' 0)"; echo x >"$(printf 'a\033\n\377?#%%')"
			for i in $(seq 40); do mkdir -p $i/a/b; for j in 1 2 3 4 5; do echo $i $j >$i/$j; echo $j >$i/a/b/$j; done; done`)
		succeeds(t, nfsArgs("cp -r tree @")...)
		succeeds(t, "nfs", "cp", "-r", exportURL+"/tree", nfsServer+otherDir+"/tree")
		listing := succeeds(t, "nfs", "cp", "-rv", nfsServer+otherDir+"/tree", "back")
		shell(t, localDir, "diff -r tree back")
		wantPattern(t, listing, `(?m)^nfs://.*/other/tree/a\\x1b\\n\\xff\?#% -> back/a\\x1b`)
		if got, want := strings.Count(listing, "\n"), 4+40*13; got != want {
			t.Errorf("-v named %d files, want %d", got, want)
		}
		wantText(t, "--json", succeeds(t, nfsArgs("cp --json tree/1/1 @/one")...), `{"from":"tree/1/1","to":"`+exportURL+`/one"}`+"\n")
	})
}

func TestNFSCopyWithPipesAndDevices(t *testing.T) {
	withGanesha(t, func(t *testing.T, _ *testnet.Ganesha) {
		shell(t, localDir, "mkdir tree; mkfifo tree/pipe; echo data >tree/file; mknod null c 1 3")
		go os.WriteFile("tree/pipe", []byte("piped"), 0) //nolint:errcheck // the result shows it
		succeeds(t, nfsArgs("cp tree/pipe @/piped")...)
		succeeds(t, nfsArgs("cp @/piped null")...)
		fails(t, exitFailure, "tree/pipe: devices, pipes and sockets are not copied", nfsArgs("cp -r tree @")...)
		wantText(t, "the copies", shell(t, localDir, "test -c null; cat "+exportDir+"/piped "+exportDir+"/tree/*"), "pipeddata\n")
	})
}

func TestNFSCopyAsOrdinaryUser(t *testing.T) {
	withGanesha(t, func(t *testing.T, _ *testnet.Ganesha) {
		const user = "?uid=1000&gid=1000"
		shell(t, localDir, "mkdir -p tree/locked; echo new >tree/locked/file; chmod 444 tree/locked/file; chmod 555 tree/locked; echo x >setuid; chmod 4755 setuid")
		succeeds(t, nfsArgs("cp -r tree @"+user)...)
		succeeds(t, nfsArgs("cp -p setuid @"+user)...)
		wantText(t, "the copies", shell(t, exportDir, "stat -c '%a %u' tree/locked tree/locked/file setuid"), "555 1000\n444 1000\n755 1000\n")

		shell(t, exportDir, "echo old >protected; chmod 444 protected; mkdir -m 700 tree/private")
		fails(t, exitFailure, "replace "+exportURL+"/protected: permission denied", nfsArgs("cp setuid @/protected"+user)...)
		succeeds(t, nfsArgs("cp -f setuid @/protected"+user)...)
		fails(t, exitFailure, "/tree/private: permission denied", nfsArgs("cp -r @/tree"+user+" back")...)
		fails(t, exitFailure, "/tree/private: permission denied", nfsArgs("ls -R @/tree"+user)...)
		wantText(t, "the copies", shell(t, localDir, "cat back/locked/file "+exportDir+"/protected"), "new\nx\n")
	})
}

func TestNFSCopyToFullDisk(t *testing.T) {
	withGanesha(t, func(t *testing.T, _ *testnet.Ganesha) {
		testnet.Check(t, os.Mkdir("small", 0o755))
		testnet.Check(t, unix.Mount("tmpfs", "small", "tmpfs", 0, "size=1m"))
		shell(t, localDir, "echo old >small/big; head -c 3000000 /dev/zero >"+exportDir+"/big")
		fails(t, exitFailure, "write small/big: no space left", nfsArgs("cp @/big small")...)
		wantText(t, "the disk", shell(t, "small", "ls -A; cat big"), "big\nold\n")
	})
}

// slowLink returns the options of a URL that reaches Ganesha at about 1.6 MB/s.
func slowLink(t *testing.T) (options string) {
	small := net.ListenConfig{Control: func(_, _ string, c syscall.RawConn) error {
		return c.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_RCVBUF, 64<<10) })
	}}
	l, err := small.Listen(t.Context(), "tcp", "127.0.0.1:0")
	testnet.Check(t, err)
	t.Cleanup(func() { l.Close() })
	relay := func(dst, src net.Conn) {
		defer dst.Close()
		for buf := make([]byte, 16<<10); ; {
			n, err := src.Read(buf)
			if _, failed := dst.Write(buf[:n]); err != nil || failed != nil {
				return
			}
			time.Sleep(time.Duration(n) * 600 * time.Nanosecond)
		}
	}
	go func() {
		for client, err := l.Accept(); err == nil; client, err = l.Accept() {
			if server, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", testnet.NFSPort)); err == nil {
				go relay(client, server)
				go relay(server, client)
			} else {
				client.Close()
			}
		}
	}()
	return fmt.Sprint("?nfsport=", l.Addr().(*net.TCPAddr).Port) + onVersion(t, fmt.Sprint("&mountport=", testnet.MountPort), "&version=4")
}

// during runs the command, and calls f once it has begun a file in dir.
func during(ctx context.Context, t *testing.T, dir string, f func(), args ...string) outcome {
	t.Helper()
	done := make(chan outcome)
	go func() { done <- oncrpc(ctx, args...) }()
	for {
		select {
		case o := <-done:
			t.Fatalf("%q ended early: %+v", args, o)
		case <-time.After(2 * time.Millisecond):
			if begun, _ := filepath.Glob(filepath.Join(dir, fscopy.TempPrefix+"*")); begun != nil {
				f()
				return <-done
			}
		}
	}
}

func TestNFSCopyInterrupted(t *testing.T) {
	withGanesha(t, func(t *testing.T, _ *testnet.Ganesha) {
		slow := slowLink(t)
		shell(t, exportDir, "head -c 2000000 /dev/zero >big; mkdir up; echo old >up/big")
		shell(t, localDir, "cp "+exportDir+"/big .; mkdir down; echo old >down/big; mkfifo pipe")
		feeder, err := os.OpenFile("pipe", os.O_RDWR, 0)
		testnet.Check(t, err)
		defer feeder.Close()
		for line, dir := range map[string]string{
			"cp @/big" + slow + " down": "down",
			"cp big @/up" + slow:        exportDir + "/up",
			"cp pipe @/up/big":          exportDir + "/up",
		} {
			ctx, cancel := context.WithCancel(t.Context())
			soon := func() { time.AfterFunc(20*time.Millisecond, cancel) } // once all is read that can be
			if o := during(ctx, t, dir, soon, nfsArgs(line)...); o.status != exitInterrupted {
				t.Errorf("%s gave %+v", line, o)
			}
			wantText(t, line, shell(t, dir, "ls -A; head -c 10 big"), "big\nold\n")
		}
	})
}

func TestNFSTimeoutIsForSilence(t *testing.T) {
	withGanesha(t, func(t *testing.T, g *testnet.Ganesha) {
		slow := slowLink(t)
		shell(t, exportDir, "head -c 3000000 /dev/urandom >big; mkdir many; for i in $(seq 200); do head -c 50000 big >many/$i; done")
		shown := onTerminal(t, nfsArgs("cp --timeout 1s @/big"+slow+" .")...)
		shell(t, localDir, "cmp big "+exportDir+"/big")
		wantPattern(t, shown, `(?s)\r\[#* +\] +\d\d?% .*\r\[#+\] 100%  2\.9M/2\.9M [^\r]*\n$`)
		for line := range strings.SplitSeq(strings.Trim(shown, "\r\n"), "\r") {
			if len(line) != 57 {
				t.Errorf("%q does not fit the terminal", line)
			}
		}

		stop := func() { testnet.Check(t, g.Process().Signal(unix.SIGSTOP)) }
		o := during(t.Context(), t, "many", stop, nfsArgs("cp -r --timeout 1s @/many"+slow+" .")...)
		if o.status != exitUnreachable || strings.Count(o.stderr, "\n") != 1 || !strings.Contains(o.stderr, "--timeout 1s") {
			t.Errorf("a silent server gave %+v", o)
		}
		wantText(t, "incomplete files", shell(t, "many", "find . -type f ! -size 50000c -o -name '.o*'"), "")
	})
}

func TestNFSCopyAcrossRestart(t *testing.T) {
	withGanesha(t, func(t *testing.T, g *testnet.Ganesha) {
		shell(t, localDir, "head -c 2000000 /dev/urandom >big")
		restart := func() { testnet.Check(t, g.Restart()) }
		if o := during(t.Context(), t, exportDir, restart, nfsArgs("cp big @"+slowLink(t))...); o != (outcome{}) {
			t.Errorf("got %+v", o)
		}
		shell(t, localDir, "cmp big "+exportDir+"/big")
	})
}

func TestProgressLine(t *testing.T) {
	half, all := amount{50 << 20, 5}, &amount{100 << 20, 10}
	wantText(t, "half", progressLine(half, all, 10*time.Second, false, 60), "[#####     ]  50%   50M/100M   5/10 files  5.0M/s  0:10 left")
	wantText(t, "narrow", progressLine(half, all, 10*time.Second, false, 15), " 50%   50M/100M")
	wantText(t, "no total", progressLine(half, nil, 10*time.Second, false, 24), "50M in 5 files  5.0M/s  ")
}

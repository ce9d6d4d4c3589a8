package testnet

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
)

// NISDomain is the domain that [YPServ] serves.
const NISDomain = "nis.test"

const (
	ypDir   = "/var/yp"
	makedbm = "/usr/lib/yp/makedbm"
)

// emptyYPDir gives the daemons a /var/yp of their own.
var emptyYPDir = sync.OnceValue(func() error {
	if _, err := LookPath(makedbm, "ypserv"); err != nil {
		return err
	}
	if err := Tmpfs(ypDir); err != nil {
		return err
	}
	return cmp.Or(
		os.Mkdir(ypDir+"/"+NISDomain, 0o755),
		os.Mkdir(ypDir+"/binding", 0o755),
		os.WriteFile(ypDir+"/nicknames", []byte("passwd passwd.byname\n"), 0o644),
	)
})

// YPMap builds a map of [NISDomain] from lines of a key, a blank and a value. Its
// master is "localhost". The flags go to makedbm.
func YPMap(name string, lines []byte, flags ...string) error {
	if err := emptyYPDir(); err != nil {
		return err
	}
	cmd := exec.Command(makedbm, append(flags, "--no-limit-check", "-m", "localhost", "-", filepath.Join(ypDir, NISDomain, name))...)
	cmd.Stdin = bytes.NewReader(lines)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("makedbm %s: %w: %s", name, err, out)
	}
	return nil
}

// YPServ starts Debian's ypserv on the given port, or on any for 0. IPv6 gets the
// next port, and C clients take theirs from 600 up. It needs [RPCBind], where it
// takes the place of any other ypserv.
func YPServ(port int) (*Daemon, error) {
	d := &Daemon{Program: "ypserv", Package: "ypserv", Args: []string{"-f"}, Ready: Answers("tcp", 100004, 2)}
	if port != 0 {
		d.Args = append(d.Args, "-p", strconv.Itoa(port))
		d.Ready = func() error {
			_, err := RPCInfo("-T", "tcp", "-a", fmt.Sprintf("127.0.0.1.%d.%d", port>>8, port&0xff), "100004", "2")
			return err
		}
	}
	if err := emptyYPDir(); err != nil {
		return nil, err
	}
	_ = os.Remove("/run/ypserv.pid") // its lock would keep a second ypserv out
	return d, d.Start()
}

// YPBind makes [NISDomain] the machine's domain, starts Debian's ypbind, and waits
// until it is bound to the ypserv on host.
func YPBind(host string) (*Daemon, error) {
	conf := filepath.Join(Dir, "yp.conf")
	if _, err := Output("hostname", "domainname", NISDomain); err != nil {
		return nil, err
	}
	if err := os.WriteFile(conf, fmt.Appendf(nil, "domain %s server %s\n", NISDomain, host), 0o644); err != nil {
		return nil, err
	}
	d := &Daemon{Program: "ypbind", Package: "ypbind-mt", Args: []string{"-n", "-f", conf}, Ready: func() error {
		_, err := Output("yp-tools", "ypwhich")
		return err
	}}
	return d, d.Start()
}

// NumberedEntries returns the lines of a map from key1 to keyN, with values in the
// form of passwd.
func NumberedEntries(n int) []byte {
	var lines []byte
	for i := 1; i <= n; i++ {
		lines = fmt.Appendf(lines, "key%d user%[1]d:x:%[1]d:100:User %[1]d:/home/user%[1]d:/bin/sh\n", i)
	}
	return lines
}

package testnet

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// The ports on which Ganesha listens.
const (
	NFSPort   = 2049
	MountPort = 20048
)

// An Export is a directory that Ganesha serves. Root is not squashed.
type Export struct {
	Dir string // made if it is missing; best within [Dir]
	// Options are added to the EXPORT block, as in "Access_Type = RO;". For changes
	// made directly in Dir to show at once, they must hold [Uncached].
	Options string
}

// Uncached is the export option that turns off Ganesha's cache of attributes.
const Uncached = "Attr_Expiration_Time = 0;"

// A Ganesha is a running NFS-Ganesha that speaks NFSv3 and NFSv4.
type Ganesha struct {
	Daemon
	starts int
}

// StartGanesha serves directories on 127.0.0.1. It needs [RPCBind] to be running,
// and real root, since it opens files by their handles.
func StartGanesha(exports ...Export) (*Ganesha, error) {
	if errOutside != nil {
		return nil, errOutside
	}
	if !RealRoot() {
		return nil, fmt.Errorf("serving files with Ganesha is %w: it needs root", ErrUnavailable)
	}
	if libs, _ := filepath.Glob("/usr/lib/*/ganesha/libfsalvfs.so"); len(libs) == 0 {
		return nil, fmt.Errorf("NFS-Ganesha is %w: install nfs-ganesha and nfs-ganesha-vfs", ErrUnavailable)
	}
	conf := fmt.Sprintf(`NFS_CORE_PARAM { Protocols = 3, 4; NFS_Port = %d; MNT_Port = %d; Enable_NLM = false; Enable_RQUOTA = false; }
NFSV4 { Graceless = true; Only_Numeric_Owners = true; RecoveryRoot = "%s"; }
NFS_KRB5 { Active_krb5 = false; }
EXPORT_DEFAULTS { Access_Type = RW; Squash = No_Root_Squash; SecType = sys; }
`, NFSPort, MountPort, Dir)
	for i, e := range exports {
		if err := cmp.Or(os.MkdirAll(e.Dir, 0o777), os.Chmod(e.Dir, 0o777)); err != nil {
			return nil, err
		}
		conf += fmt.Sprintf("EXPORT { Export_Id = %d; Path = %q; Pseudo = %[2]q; %s FSAL { Name = VFS; } }\n", i+1, e.Dir, e.Options)
	}
	if err := os.WriteFile(Dir+"/ganesha.conf", []byte(conf), 0o644); err != nil {
		return nil, err
	}
	g := &Ganesha{Daemon: Daemon{Program: "ganesha.nfsd", Package: "nfs-ganesha", Ready: func() error {
		// It keeps running when it could not load an export.
		list, err := Output("nfs-common", "showmount", "-e", "127.0.0.1")
		for _, e := range exports {
			if err == nil && !strings.Contains(list, e.Dir) {
				err = errors.New("no export " + e.Dir)
			}
		}
		return cmp.Or(err, Answers("tcp", 100003, 3)())
	}}}
	return g, g.Start()
}

// Start starts Ganesha with a new write verifier. By itself it would take the
// time in seconds, which a quick restart leaves the same.
func (g *Ganesha) Start() error {
	g.starts++
	g.Args = []string{"-F", "-f", Dir + "/ganesha.conf", "-L", "STDOUT", "-p", Dir + "/ganesha.pid", "-E", strconv.Itoa(g.starts)}
	return g.Daemon.Start()
}

// Restart kills Ganesha and starts it again. File handles stay valid.
func (g *Ganesha) Restart() error {
	g.Kill()
	return g.Start()
}

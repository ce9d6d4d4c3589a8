package testnet

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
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
	dir    string // of its own files
	starts int
}

// A GaneshaConfig changes how Ganesha is set up.
type GaneshaConfig struct {
	// Settings add to the defaults or replace them. A key is a block and a name,
	// as in "NFS_KRB5.Active_krb5", and a value is written as it stands.
	Settings map[string]string
	Blocks   string   // added to the file
	Env      []string // added to the environment
	// Port, if set, makes a server of NFSv4 alone, which can run beside others.
	Port int
}

// StartGanesha is [GaneshaConfig.Start] with the defaults.
func StartGanesha(exports ...Export) (*Ganesha, error) { return GaneshaConfig{}.Start(exports...) }

// Start serves directories on 127.0.0.1. It needs [RPCBind] to be running, and
// real root, since Ganesha opens files by their handles.
func (c GaneshaConfig) Start(exports ...Export) (*Ganesha, error) {
	if errOutside != nil {
		return nil, errOutside
	}
	if !RealRoot() {
		return nil, fmt.Errorf("serving files with Ganesha is %w: it needs root", ErrUnavailable)
	}
	if libs, _ := filepath.Glob("/usr/lib/*/ganesha/libfsalvfs.so"); len(libs) == 0 {
		return nil, fmt.Errorf("NFS-Ganesha is %w: install nfs-ganesha and nfs-ganesha-vfs", ErrUnavailable)
	}
	dir, err := os.MkdirTemp(Dir, "ganesha-")
	if err != nil {
		return nil, err
	}
	conf := c.text(dir)
	for i, e := range exports {
		if err := cmp.Or(os.MkdirAll(e.Dir, 0o777), os.Chmod(e.Dir, 0o777)); err != nil {
			return nil, err
		}
		conf += fmt.Sprintf("EXPORT { Export_Id = %d; Path = %q; Pseudo = %[2]q; %s FSAL { Name = VFS; } }\n", i+1, e.Dir, e.Options)
	}
	if err := os.WriteFile(dir+"/ganesha.conf", []byte(conf), 0o644); err != nil {
		return nil, err
	}
	g := &Ganesha{dir: dir, Daemon: Daemon{Program: "ganesha.nfsd", Package: "nfs-ganesha", Env: c.Env, Ready: func() error {
		if c.Port != 0 {
			_, err := RPCInfo("-T", "tcp", "-a", fmt.Sprintf("127.0.0.1.%d.%d", c.Port>>8, c.Port&0xff), "100003", "4")
			return err
		}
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

func (c GaneshaConfig) text(dir string) string {
	settings := map[string]string{
		"NFS_CORE_PARAM.Protocols":     "3, 4",
		"NFS_CORE_PARAM.NFS_Port":      strconv.Itoa(cmp.Or(c.Port, NFSPort)),
		"NFS_CORE_PARAM.MNT_Port":      strconv.Itoa(MountPort),
		"NFS_CORE_PARAM.Enable_NLM":    "false",
		"NFS_CORE_PARAM.Enable_RQUOTA": "false",
		"NFSV4.Graceless":              "true",
		"NFSV4.Only_Numeric_Owners":    "true",
		"NFSV4.RecoveryRoot":           strconv.Quote(dir),
		"NFS_KRB5.Active_krb5":         "false",
		"EXPORT_DEFAULTS.Access_Type":  "RW",
		"EXPORT_DEFAULTS.Squash":       "No_Root_Squash",
		"EXPORT_DEFAULTS.SecType":      "sys",
	}
	if c.Port != 0 {
		settings["NFS_CORE_PARAM.Protocols"] = "4"
	}
	maps.Copy(settings, c.Settings)
	blocks := map[string]string{}
	for key, value := range settings {
		block, name, _ := strings.Cut(key, ".")
		blocks[block] += name + " = " + value + "; "
	}
	text := c.Blocks + "\n"
	for block, body := range blocks {
		text += block + " { " + body + "}\n"
	}
	return text
}

// Start starts Ganesha with a new write verifier. By itself it would take the
// time in seconds, which a quick restart leaves the same.
func (g *Ganesha) Start() error {
	g.starts++
	g.Args = []string{"-F", "-f", g.dir + "/ganesha.conf", "-L", "STDOUT", "-p", g.dir + "/ganesha.pid", "-E", strconv.Itoa(g.starts)}
	return g.Daemon.Start()
}

// Restart kills Ganesha and starts it again. File handles stay valid.
func (g *Ganesha) Restart() error {
	g.Kill()
	return g.Start()
}

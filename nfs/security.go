package nfs

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"syscall"

	"github.com/oncrpc/oncrpc/internal/rpctls"
	"github.com/oncrpc/oncrpc/nfs/mount"
	"github.com/oncrpc/oncrpc/nfs/nfs3"
	"github.com/oncrpc/oncrpc/rpc"
)

// A Dialer holds the options of an [FS]. The zero value works.
type Dialer struct {
	// RPC configures the connections. If its Auth is nil, calls claim the user
	// and groups of this process, or those in the URL. A process that may use a
	// reserved source port does so even if ReservedPort is not set. Its TLS holds
	// the certificates for xprtsec=, and turns TLS on by itself.
	RPC rpc.Dialer
	// Kerberos gives the credentials for sec=krb5, krb5i and krb5p. If it is set, a
	// URL without sec= means krb5p.
	Kerberos Kerberos
}

// Kerberos is implemented by the Credentials of package
// github.com/oncrpc/oncrpc/rpc/gss, which is linked only if it is imported.
type Kerberos interface {
	// Auth returns the credentials for calls to target, which is "nfs@" and the
	// host in the URL.
	Auth(target string, flavor rpc.Flavor) (rpc.Auth, error)
}

// flavors holds the values of sec=.
var flavors = map[string]rpc.Flavor{"sys": rpc.AuthSys, "krb5": rpc.AuthKrb5, "krb5i": rpc.AuthKrb5i, "krb5p": rpc.AuthKrb5p}

// flavor returns the one that is asked for.
func (d *Dialer) flavor(u *location) rpc.Flavor {
	if u.sec == "" && d.Kerberos != nil {
		return rpc.AuthKrb5p
	}
	return flavors[cmp.Or(u.sec, "sys")]
}

// secured checks the options, and reports whether they ask for Kerberos or TLS.
func (d *Dialer) secured(u *location) (bool, error) {
	options, err := d.rpcDialer(u, nfs3.NFS_PROGRAM)
	return options.TLS != nil || d.flavor(u) != rpc.AuthSys, err
}

// rulesOutV3 returns the error to give up with after NFSv4 has failed under
// Kerberos or TLS, or nil if NFSv3 should be tried.
func (d *Dialer) rulesOutV3(u *location, spoken bool, err error) error {
	if _, denied := errors.AsType[rpc.AuthStat](err); denied {
		return err
	}
	// Under Kerberos, MOUNT would show the path, and could be forged.
	switch {
	case d.flavor(u) == rpc.AuthSys || !spoken && lacksV4(err):
		return nil
	case !spoken:
		return err
	}
	const hint = "this is NFSv4, and version=3 asks for NFSv3"
	if e, ok := err.(*noted); ok { //nolint:errorlint // only the outermost
		return &noted{e.err, e.note + "; " + hint}
	}
	return &noted{err, hint}
}

// lacksV4 reports whether a session failed for want of an NFSv4.1 server, as opposed
// to a ticket, say.
func lacksV4(err error) bool {
	_, unreachable := errors.AsType[*net.OpError](err)
	_, otherVersion := errors.AsType[*rpc.VersionError](err)
	return unreachable || otherVersion || errors.Is(err, rpc.ErrProgUnavail) || errors.Is(err, errOnlyV40)
}

// rpcDialer returns the options for one connection to a program, NFS or MOUNT.
func (d *Dialer) rpcDialer(u *location, prog uint32) (options rpc.Dialer, err error) {
	options = d.RPC
	if options.TLS, err = d.tlsConfig(u); err != nil {
		return options, err
	}
	if prog == mount.MOUNT_PROGRAM && u.mountXprtsec == "none" {
		options.TLS = nil
	}
	options.Auth, err = d.auth(u, prog)
	return options, err
}

func (d *Dialer) tlsConfig(u *location) (*tls.Config, error) {
	config := d.RPC.TLS
	switch {
	case u.xprtsec == "none" && config != nil:
		return nil, errors.New("the URL has xprtsec=none, but Dialer.RPC.TLS is set")
	case u.xprtsec == "mtls" && (config == nil || len(config.Certificates) == 0 && config.GetClientCertificate == nil):
		return nil, errors.New("xprtsec=mtls needs a client certificate in Dialer.RPC.TLS")
	case u.xprtsec == "tls" && config == nil:
		config = new(tls.Config)
	}
	return rpctls.ForHost(config, u.host), nil
}

func (d *Dialer) auth(u *location, prog uint32) (rpc.Auth, error) {
	claims := u.uid != nil || u.gid != nil
	_, unproved := d.RPC.Auth.(rpc.OpaqueAuth)
	switch flavor := d.flavor(u); {
	case flavor != rpc.AuthSys && d.Kerberos == nil:
		return nil, fmt.Errorf("sec=%s needs credentials: import github.com/oncrpc/oncrpc/rpc/gss and dial with nfs.Dialer{Kerberos: new(gss.Credentials)}", u.sec)
	case claims && (flavor != rpc.AuthSys || d.RPC.Auth != nil && !unproved):
		return nil, errors.New("uid= and gid= are only for sec=sys; with Kerberos or Dialer.RPC.Auth, the credentials say who calls")
	case flavor != rpc.AuthSys && prog != mount.MOUNT_PROGRAM: // for which servers take only AUTH_SYS
		return d.Kerberos.Auth("nfs@"+u.host, flavor)
	case d.RPC.Auth != nil && !claims:
		return d.RPC.Auth, nil
	}
	return u.credential().Auth()
}

// credential returns the identity to claim. Another one than the process's own
// gets none of its extra groups.
func (l *location) credential() rpc.SysCred {
	cred := rpc.ProcessCred()
	if l.uid != nil && *l.uid != cred.UID {
		cred.UID, cred.Groups = *l.uid, nil
	}
	if l.gid != nil && *l.gid != cred.GID {
		cred.GID, cred.Groups = *l.gid, nil
	}
	return cred
}

// forExport returns the caller for an export of which MOUNT lists the flavors.
func (d *Dialer) forExport(u *location, nfsd rpc.Caller, offered []uint32) (rpc.Caller, error) {
	switch flavor := d.flavor(u); {
	case len(offered) == 0, slices.Contains(offered, uint32(flavor)):
		return nfsd, nil
	case flavor != rpc.AuthSys:
		if slices.Contains(offered, uint32(rpc.AuthGSS)) { // which names no service
			return nfsd, nil
		}
	case d.RPC.Auth != nil:
		return nfsd, nil
	case u.sec == "" && slices.Contains(offered, uint32(rpc.AuthNone)):
		return rpc.WithAuth(nfsd, rpc.OpaqueAuth{}), nil
	}
	return nil, u.wrongFlavor(offered)
}

// wrongFlavor is the error for an export that takes only other flavors. Those of
// Kerberos have the numbers by which MOUNT lists them.
func (l *location) wrongFlavor(offered []uint32) error {
	known := map[rpc.Flavor]string{rpc.AuthNone: "AUTH_NONE", rpc.AuthGSS: "RPCSEC_GSS"}
	var strongest rpc.Flavor
	for name, flavor := range flavors {
		if known[flavor] = name; slices.Contains(offered, uint32(flavor)) {
			strongest = max(strongest, flavor)
		}
	}
	var names []string
	for _, flavor := range offered[:min(len(offered), maxShown)] {
		names = append(names, cmp.Or(known[rpc.Flavor(flavor)], fmt.Sprint("flavor ", flavor)))
	}
	note := "the export takes only " + strings.Join(names, ", ")
	if l.sec != "" {
		note += ", not " + l.sec
	}
	if strongest != rpc.AuthNone {
		note += "; write sec=" + known[strongest] + " in the URL"
	}
	return &noted{syscall.EACCES, note}
}

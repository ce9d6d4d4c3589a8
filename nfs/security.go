package nfs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"

	"github.com/oncrpc/oncrpc/rpc"
)

// A Dialer holds the options of an [FS]. The zero value works.
type Dialer struct {
	// RPC configures the connections. If its Auth is nil, calls claim the user
	// and groups of this process, or those in the URL. A process that may use a
	// reserved source port does so even if ReservedPort is not set.
	RPC rpc.Dialer
}

// rpcDialer returns the options for one connection to a program, NFS or MOUNT.
func (d *Dialer) rpcDialer(_ context.Context, u *location, _ uint32) (options rpc.Dialer, err error) {
	switch {
	case u.sec != "" && u.sec != "sys":
		return options, fmt.Errorf("%w: sec=%s", errors.ErrUnsupported, u.sec)
	case u.xprtsec != "" && u.xprtsec != "none":
		return options, fmt.Errorf("%w: xprtsec=%s", errors.ErrUnsupported, u.xprtsec)
	}
	options = d.RPC
	if options.Auth == nil || u.uid != nil || u.gid != nil {
		options.Auth, err = u.credential().Auth()
	}
	return options, err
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
func (d *Dialer) forExport(u *location, nfsd rpc.Caller, flavors []uint32) (rpc.Caller, error) {
	switch {
	case d.RPC.Auth != nil, len(flavors) == 0, slices.Contains(flavors, uint32(rpc.AuthSys)):
		return nfsd, nil
	case u.sec == "" && slices.Contains(flavors, uint32(rpc.AuthNone)):
		return rpc.WithAuth(nfsd, rpc.OpaqueAuth{}), nil
	}
	return nil, u.wrongFlavor(flavors)
}

// wrongFlavor is the error for an export that takes only other flavors. Those of
// Kerberos have the numbers by which MOUNT lists them.
func (l *location) wrongFlavor(flavors []uint32) error {
	return &noted{syscall.EACCES, "the export takes only " + flavorNames(flavors) + ", not " + cmp.Or(l.sec, "AUTH_SYS")}
}

func flavorNames(flavors []uint32) string {
	known := map[uint32]string{uint32(rpc.AuthGSS): "RPCSEC_GSS", 390003: "krb5", 390004: "krb5i", 390005: "krb5p"}
	var names []string
	for _, flavor := range flavors[:min(len(flavors), maxShown)] {
		names = append(names, cmp.Or(known[flavor], fmt.Sprint("flavor ", flavor)))
	}
	return strings.Join(names, ", ")
}

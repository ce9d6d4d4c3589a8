package main

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/oncrpc/oncrpc/internal/rpctls"
	"github.com/oncrpc/oncrpc/nfs"
	"github.com/oncrpc/oncrpc/rpc"
	"github.com/oncrpc/oncrpc/rpc/gss"
)

var kerberosFlavors = map[string]rpc.Flavor{"krb5": rpc.AuthKrb5, "krb5i": rpc.AuthKrb5i, "krb5p": rpc.AuthKrb5p}

// securityFlags are the choice of Kerberos and TLS on the command line. A flag that
// belongs to either turns it on, so none is ever given in vain.
type securityFlags struct {
	auth     string
	kerberos kerberosFlags

	tls                     bool
	ca, cert, key, certName string
}

// kerberosFlags implements [nfs.Kerberos].
type kerberosFlags struct {
	credentials gss.Credentials
	target      string
}

func (k *kerberosFlags) given() bool {
	return cmp.Or(k.credentials.Cache, k.credentials.Keytab, k.credentials.Principal, k.target) != ""
}

func (k *kerberosFlags) Auth(target string, flavor rpc.Flavor) (rpc.Auth, error) {
	return k.credentials.Auth(cmp.Or(k.target, target), flavor)
}

// A nonEmpty is the value of a flag. An empty one, as from a variable that is not
// set, would turn the protection off.
type nonEmpty string

func (v *nonEmpty) String() string { return string(*v) }
func (v *nonEmpty) Type() string   { return "string" }

func (v *nonEmpty) Set(text string) error {
	if text == "" {
		return errors.New("it is empty")
	}
	*v = nonEmpty(text)
	return nil
}

// addTo is for a command that calls one service. The nfs commands have sec= in
// each URL in place of --auth.
func (f *securityFlags) addTo(cmd *cobra.Command, defaultAuth string) {
	cmd.Flags().Var((*nonEmpty)(&f.auth), "auth", "the `flavor`: none, sys for this user's IDs, or krb5, krb5i or krb5p (default "+defaultAuth+")")
	f.addCredentials(cmd.Flags())
}

func (f *securityFlags) addCredentials(flags *pflag.FlagSet) {
	k := &f.kerberos
	flags.Var((*nonEmpty)(&k.credentials.Cache), "krb5-cache", "Kerberos tickets in this `file`, in place of your own")
	flags.Var((*nonEmpty)(&k.credentials.Keytab), "krb5-keytab", "get Kerberos tickets with the keys in this `file`")
	flags.Var((*nonEmpty)(&k.credentials.Principal), "krb5-principal", "the `name` in the keytab to call as")
	flags.Var((*nonEmpty)(&k.target), "krb5-target", "the server's Kerberos `name`, as SERVICE@HOST (default nfs@HOST)")
	flags.BoolVar(&f.tls, "tls", false, "require TLS, as all --tls-* flags do")
	flags.Var((*nonEmpty)(&f.ca), "tls-ca", "trust the authorities in this PEM `file`, in place of the system's")
	flags.Var((*nonEmpty)(&f.cert), "tls-cert", "show the client certificate in this PEM `file`")
	flags.Var((*nonEmpty)(&f.key), "tls-key", "the PEM `file` with its key (default that of --tls-cert)")
	flags.Var((*nonEmpty)(&f.certName), "tls-name", "the `name` that the server's certificate must have (default HOST)")
}

// apply sets the options for calls to HOST[:PORT].
func (f *securityFlags) apply(d *rpc.Dialer, host, defaultAuth string) (err error) {
	host = rpctls.Host(host)
	if f.kerberos.given() {
		defaultAuth = "krb5p"
	}
	switch auth := cmp.Or(f.auth, defaultAuth); {
	case kerberosFlavors[auth] != 0:
		d.Auth, err = f.kerberos.Auth("nfs@"+host, kerberosFlavors[auth])
	case auth != "none" && auth != "sys":
		err = usagef("--auth is none, sys, krb5, krb5i or krb5p, not %q", auth)
	case f.kerberos.given():
		err = usagef("the --krb5-* flags do not go with --auth %s", auth)
	case auth == "sys":
		d.Auth, err = rpc.ProcessCred().Auth()
	}
	if err != nil {
		return err
	}
	config, err := f.tlsConfig()
	d.TLS = rpctls.ForHost(config, host)
	return err
}

// tlsConfig returns nil unless a flag asks for TLS.
func (f *securityFlags) tlsConfig() (*tls.Config, error) {
	if !f.tls && cmp.Or(f.ca, f.cert, f.key, f.certName) == "" {
		return nil, nil
	}
	config := &tls.Config{ServerName: f.certName}
	if f.ca != "" {
		pem, err := os.ReadFile(f.ca)
		if err != nil {
			return nil, fmt.Errorf("--tls-ca: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("--tls-ca: %s holds no certificate in PEM form", f.ca)
		}
	}
	switch {
	case f.cert != "":
		cert, err := tls.LoadX509KeyPair(f.cert, cmp.Or(f.key, f.cert))
		if err != nil {
			return nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
		config.Certificates = []tls.Certificate{cert}
	case f.key != "":
		return nil, usagef("--tls-key needs --tls-cert")
	}
	return config, nil
}

// nfsDialer returns the options with which the nfs commands reach a URL. The URL has
// the last word, so that one command can name servers of different kinds.
func (a *app) nfsDialer(arg string) (d *nfs.Dialer, err error) {
	var options url.Values
	if u, err := url.Parse(arg); err == nil { // the dialer reports a bad one
		options = u.Query()
	}
	last := func(name string) string {
		values := append([]string{""}, options[name]...)
		return values[len(values)-1]
	}
	f := &a.security
	d = &nfs.Dialer{RPC: a.untilSilent()}
	if last("sec") != "" || f.kerberos.given() {
		d.Kerberos = &f.kerberos
	}
	switch last("xprtsec") {
	case "none":
		return d, nil
	case "mtls":
		if f.cert == "" {
			return nil, usagef("xprtsec=mtls needs --tls-cert")
		}
	}
	d.RPC.TLS, err = f.tlsConfig()
	return d, err
}

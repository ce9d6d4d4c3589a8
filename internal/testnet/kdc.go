package testnet

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

// The realm of [StartKDC], and the principals that it starts with. The user has
// the name of a local account, so that Ganesha can map it.
const (
	Realm            = "RPC.TEST"
	ServicePrincipal = "nfs/localhost@" + Realm
	UserPrincipal    = "daemon@" + Realm
)

// A KDC is a running MIT Kerberos server with a throwaway realm.
type KDC struct {
	Daemon
	Realm, Addr string

	// Paths of files.
	Config                    string // krb5.conf
	ServiceKeytab, UserKeytab string
	Cache                     string // the user's tickets
}

// StartKDC creates [Realm], and gets the user a ticket. It sets KRB5_CONFIG,
// KRB5CCNAME and KRB5_KTNAME for this process and the ones that it starts later.
func StartKDC() (*KDC, error) {
	k, err := StartRealm(Realm, 88)
	if err != nil {
		return nil, err
	}
	return k, cmp.Or(
		os.Setenv("KRB5_CONFIG", k.Config), os.Setenv("KRB5CCNAME", "FILE:"+k.Cache),
		os.Setenv("KRB5_KTNAME", k.ServiceKeytab), os.Setenv("KRB5RCACHEDIR", filepath.Dir(k.Config)))
}

// StartRealm is like [StartKDC] for any realm, and leaves the environment alone.
// The settings, such as "name = value", go to both its libdefaults and its realm.
func StartRealm(realm string, port int, settings ...string) (*KDC, error) {
	if errOutside != nil {
		return nil, errOutside
	}
	dir := Dir + "/" + realm
	k := &KDC{
		Realm: realm, Addr: fmt.Sprint("127.0.0.1:", port), Config: dir + "/krb5.conf",
		ServiceKeytab: dir + "/service.keytab", UserKeytab: dir + "/user.keytab", Cache: dir + "/tickets",
	}
	conf := fmt.Sprintf(`[libdefaults]
 default_realm = %[1]s
 dns_lookup_kdc = false
 dns_canonicalize_hostname = false
 rdns = false
 qualify_shortname = ""
 %[4]s
[realms]
 %[1]s = {
  kdc = %[2]s
  kdc_listen = %[2]s
  kdc_tcp_listen = %[2]s
  database_name = %[3]s/principal
  key_stash_file = %[3]s/stash
  %[4]s
 }
[logging]
 default = STDERR
`, realm, k.Addr, dir, strings.Join(settings, "\n"))
	k.Daemon = Daemon{
		Program: "krb5kdc", Package: "krb5-kdc", Args: []string{"-n"},
		Env:   []string{"KRB5_CONFIG=" + k.Config, "KRB5_KDC_PROFILE=" + k.Config},
		Ready: func() error { return k.Kinit(k.Cache, k.UserKeytab, "daemon") },
	}
	if err := cmp.Or(os.MkdirAll(dir, 0o755), os.WriteFile(k.Config, []byte(conf), 0o644)); err != nil {
		return nil, err
	}
	if _, err := k.Run("krb5-kdc", "kdb5_util", "create", "-s", "-P", "throwaway"); err != nil {
		return nil, err
	}
	if err := cmp.Or(k.Add("nfs/localhost", k.ServiceKeytab, ""), k.Add("daemon", k.UserKeytab, "")); err != nil {
		return nil, err
	}
	return k, k.Start()
}

// Run runs a Kerberos program from Debian's pkg in the realm.
func (k *KDC) Run(pkg, program string, args ...string) (string, error) {
	path, err := LookPath(program, pkg)
	if err != nil {
		return "", err
	}
	cmd := exec.Command(path, args...)
	cmd.Env = append(os.Environ(), k.Env...)
	return combinedOutput(cmd)
}

// Admin runs a command of kadmin, such as "modprinc -maxlife 2s daemon".
func (k *KDC) Admin(command string) error {
	_, err := k.Run("krb5-admin-server", "kadmin.local", strings.Fields(command)...)
	return err
}

// Add creates a principal with the options of kadmin's addprinc, and adds its
// keys to a keytab.
func (k *KDC) Add(name, keytab, options string) error {
	return cmp.Or(k.Admin("addprinc -randkey "+options+" "+name), k.Admin("ktadd -norandkey -k "+keytab+" "+name))
}

// Kinit gets a principal's ticket into a cache, with further options of kinit.
func (k *KDC) Kinit(cache, keytab, name string, options ...string) error {
	_, err := k.Run("krb5-user", "kinit", append(options, "-c", cache, "-k", "-t", keytab, name)...)
	return err
}

// Ganesha returns the configuration of a Ganesha that accepts the realm's
// tickets, and maps principals to the local users of the same names. Its exports
// allow the three Kerberos flavors, unless their options set SecType.
func (k *KDC) Ganesha() (GaneshaConfig, error) {
	dir := filepath.Dir(k.Config)
	idmap := fmt.Sprintf("[General]\nDomain = %s\nLocal-Realms = %s\n", strings.ToLower(k.Realm), k.Realm)
	return GaneshaConfig{Env: k.Env, Settings: map[string]string{
		"NFS_KRB5.Active_krb5":    "true",
		"NFS_KRB5.PrincipalName":  `"nfs@localhost"`,
		"NFS_KRB5.KeytabPath":     strconv.Quote(k.ServiceKeytab),
		"NFS_KRB5.CCacheDir":      strconv.Quote(dir),
		"NFSV4.IdmapConf":         strconv.Quote(dir + "/idmapd.conf"),
		"EXPORT_DEFAULTS.SecType": "krb5, krb5i, krb5p",
	}}, os.WriteFile(dir+"/idmapd.conf", []byte(idmap), 0o644)
}

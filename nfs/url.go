package nfs

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
)

// A location is a parsed URL.
type location struct {
	host               string
	path               string // clean and absolute
	version            int    // 3, 4 or 0
	nfsPort, mountPort uint16 // or 0
	uid, gid           *uint32
	sec, xprtsec       string // or "" if the URL has none
	mountXprtsec       string
}

func parseURL(raw string) (*location, error) {
	if strings.Contains(raw, "#") {
		return nil, errors.New("a # in a URL must be written %23")
	}
	u, err := url.Parse(raw)
	switch {
	case err != nil:
		return nil, errors.Unwrap(err) // without a second copy of the URL
	case u.Scheme != "nfs" || u.Hostname() == "":
		return nil, errors.New("the URL must look like nfs://host/export/path")
	case u.User != nil:
		return nil, errors.New("NFS has no user names: give ?uid= and ?gid=")
	case strings.Contains(u.Path, "\x00"):
		return nil, errors.New("the path holds a NUL")
	case u.ForceQuery:
		return nil, errors.New("a ? in a path must be written %3F")
	}
	l := &location{host: u.Hostname(), path: path.Join("/", u.Path)}
	if port := u.Port(); port != "" {
		if err := l.set("nfsport", port); err != nil {
			return nil, err
		}
	}
	options, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(options)) {
		values := options[name]
		if err := l.set(name, values[len(values)-1]); err != nil {
			return nil, err
		}
	}
	return l, nil
}

func (l *location) set(option, value string) (err error) {
	switch option {
	case "version":
		if l.version = map[string]int{"3": 3, "4": 4, "4.1": 4}[value]; l.version == 0 {
			return fmt.Errorf("%w: NFS version %q; this client speaks versions 3 and 4.1", errors.ErrUnsupported, value)
		}
	case "uid":
		l.uid, err = parseID(option, value)
	case "gid":
		l.gid, err = parseID(option, value)
	case "nfsport":
		l.nfsPort, err = parsePort(option, value)
	case "mountport":
		l.mountPort, err = parsePort(option, value)
	case "sec":
		l.sec, err = parseChoice(option, value, "sys", "krb5", "krb5i", "krb5p")
	case "xprtsec":
		l.xprtsec, err = parseChoice(option, value, "none", "tls", "mtls")
	case "mountxprtsec":
		l.mountXprtsec, err = parseChoice(option, value, "none")
	default:
		err = fmt.Errorf("unknown option %q: there are version, sec, xprtsec, uid, gid, nfsport, mountport and mountxprtsec, and a ? in a path is written %%3F", option)
	}
	return err
}

func parseChoice(option, value string, choices ...string) (string, error) {
	if !slices.Contains(choices, value) {
		return "", fmt.Errorf("%s %q is not one of %s", option, value, strings.Join(choices, ", "))
	}
	return value, nil
}

func parseID(option, value string) (*uint32, error) {
	id, err := strconv.ParseUint(value, 10, 32)
	if err != nil {
		return nil, fmt.Errorf("%s %q is not a number from 0 to 4294967295", option, value)
	}
	return new(uint32(id)), nil
}

func parsePort(option, value string) (uint16, error) {
	port, err := strconv.ParseUint(value, 10, 16)
	if err != nil || port == 0 {
		return 0, fmt.Errorf("%s %q is not a number from 1 to 65535", option, value)
	}
	return uint16(port), nil
}

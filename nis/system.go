package nis

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
)

const nicknamesFile = "/var/yp/nicknames"

// DefaultDomain returns this machine's NIS domain: the one that domainname(1)
// prints on Linux, or else the one in /etc/defaultdomain.
func DefaultDomain() (string, error) {
	for _, file := range []string{"/proc/sys/kernel/domainname", "/etc/defaultdomain"} {
		text, _ := os.ReadFile(file) // most systems lack one or the other
		if domain := strings.TrimSpace(string(text)); domain != "" && domain != "(none)" {
			return domain, nil
		}
	}
	return "", errors.New("nis: no domain was named, and this machine has none")
}

// Nicknames returns the short names of maps, such as "passwd" for
// "passwd.byname": those in /var/yp/nicknames, or the customary ones if that file
// does not exist.
func Nicknames() (map[string]string, error) {
	text, err := os.ReadFile(nicknamesFile)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, errors.ErrUnsupported) {
		return map[string]string{
			"aliases":   "mail.aliases",
			"ethers":    "ethers.byname",
			"group":     "group.byname",
			"hosts":     "hosts.byname",
			"networks":  "networks.byaddr",
			"passwd":    "passwd.byname",
			"protocols": "protocols.bynumber",
			"services":  "services.byname",
		}, nil
	} else if err != nil {
		return nil, fmt.Errorf("nis: %w", err)
	}
	return parseNicknames(string(text))
}

// parseNicknames reads lines of a nickname and a map's name. Comments start with #.
func parseNicknames(text string) (map[string]string, error) {
	table := map[string]string{}
	for i, line := range strings.Split(strings.TrimPrefix(text, "\ufeff"), "\n") {
		line, _, _ = strings.Cut(line, "#")
		switch fields := strings.Fields(line); {
		case len(fields) == 1:
			return nil, fmt.Errorf("nis: %s:%d: nickname %q has no map", nicknamesFile, i+1, fields[0])
		case len(fields) > 1 && table[fields[0]] == "":
			table[fields[0]] = fields[1]
		}
	}
	return table, nil
}

package krb5

import (
	"errors"
	"fmt"
	"slices"

	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/jcmturner/gokrb5/v8/types"
)

// A longKey is a principal's entry in a keytab.
type longKey struct {
	owner   Name
	version uint32
	key     types.EncryptionKey
}

// loadKeys returns the permitted keys of a principal, or of all if that is zero,
// in the order of the file. There is at least one.
func loadKeys(conf *config, name string, owner Name) ([]longKey, error) {
	kind, path := conf.fileName(name, "KRB5_KTNAME", "default_keytab_name", "/etc/krb5.keytab")
	if kind != "FILE" && kind != "WRFILE" {
		return nil, fmt.Errorf("the keytab %q is not a file", kind+":"+path)
	}
	permitted, err := conf.enctypes()
	if err != nil {
		return nil, err
	}
	data, err := readFile(path)
	if err != nil {
		return nil, fmt.Errorf("the keytab: %w", err)
	}
	keys, err := parseKeytab(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	keys = slices.DeleteFunc(keys, func(k longKey) bool {
		return !slices.Contains(permitted, k.key.KeyType) || !owner.isZero() && !owner.covers(k.owner)
	})
	switch {
	case len(keys) > 0:
		return keys, nil
	case owner.isZero():
		return nil, fmt.Errorf("the keytab %s has no permitted AES key", path)
	}
	return nil, fmt.Errorf("the keytab %s has no permitted AES key for %v", path, owner)
}

func parseKeytab(data []byte) ([]longKey, error) {
	var table keytab.Keytab
	if guard(func() error { return table.Unmarshal(data) }) != nil {
		return nil, errors.New("not a keytab, or a damaged one") // gokrb5's error would quote the keys
	}
	var keys []longKey
	for _, e := range table.Entries {
		if owner := (Name{e.Principal.Components, e.Principal.Realm}); !owner.isZero() && checkKey(e.Key) == nil {
			keys = append(keys, longKey{owner, e.KVNO, e.Key})
		}
	}
	return keys, nil
}

package krb5

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	maxFile        = 16 << 20
	maxConfigFiles = 1000
)

// readFile reads a configuration, ticket cache or keytab.
func readFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxFile+1))
	if len(data) > maxFile {
		return nil, fmt.Errorf("%s is larger than %d MiB", path, maxFile>>20)
	}
	return data, err
}

// A config is what krb5.conf says. gokrb5's reader ignores include, includedir and
// default_ccache_name, and refuses "dns_canonicalize_hostname = fallback".
type config struct {
	values  map[setting][]string // in the order of their precedence
	reading []string             // the files whose includes are being read
	files   int
}

// A setting is a name within a section and, if set, within a group in braces.
type setting struct{ section, group, name string }

// loadConfig reads a list of files. The default is KRB5_CONFIG or
// /etc/krb5.conf, where missing files are passed over, as MIT's library does.
func loadConfig(list string) (*config, error) {
	c := &config{values: map[setting][]string{}}
	for _, path := range filepath.SplitList(cmp.Or(list, os.Getenv("KRB5_CONFIG"), "/etc/krb5.conf")) {
		info, err := os.Stat(path)
		switch {
		case list == "" && errors.Is(err, fs.ErrNotExist):
			continue
		case err == nil && info.IsDir():
			err = c.includeDir(path)
		case err == nil:
			err = c.includeFile(path)
		}
		if err != nil {
			return nil, fmt.Errorf("the Kerberos configuration: %w", err)
		}
	}
	return c, nil
}

func (c *config) includeFile(path string) error {
	if slices.Contains(c.reading, path) {
		return fmt.Errorf("%s includes itself", path)
	}
	if c.files++; c.files > maxConfigFiles {
		return fmt.Errorf("more than %d files are included", maxConfigFiles)
	}
	text, err := readFile(path)
	if err != nil {
		return err
	}
	c.reading = append(c.reading, path)
	defer func() { c.reading = c.reading[:len(c.reading)-1] }()
	return c.parse(path, string(text), c.includeFile, c.includeDir)
}

// includedName leaves out the files that editors and package managers leave behind.
var includedName = regexp.MustCompile(`^([\w-]+|[^.].*\.conf)$`)

func (c *config) includeDir(dir string) error {
	entries, err := os.ReadDir(dir)
	for _, e := range entries {
		if err == nil && !e.IsDir() && includedName.MatchString(e.Name()) {
			err = c.includeFile(filepath.Join(dir, e.Name()))
		}
	}
	return err
}

// openingBrace begins a group. With anything else after it, a brace is plain text.
var openingBrace = regexp.MustCompile(`^\{\s*([#;]|$)`)

func (c *config) parse(path, text string, include, includeDir func(string) error) error {
	var (
		section string
		groups  []string
		number  int
		opened  bool // by a line that ended at its "=", so that a brace may follow
	)
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		number++
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' || line[0] == ';' {
			continue
		}
		if opened {
			if opened = false; line[0] == '{' {
				continue
			}
			groups = groups[:len(groups)-1]
		}
		name, value, assigns := strings.Cut(line, "=")
		name, value = strings.TrimRight(name, "* \t"), strings.TrimSpace(value)
		word := strings.Fields(line)[0]
		rest := strings.TrimSpace(line[len(word):])
		var err error
		switch {
		case word == "include":
			err = include(rest)
		case word == "includedir":
			err = includeDir(rest)
		case line[0] == '[' && strings.Contains(line, "]") && len(groups) == 0:
			section, _, _ = strings.Cut(line[1:], "]")
		case section == "": // MIT's library passes over all that precedes the first section
		case line[0] == '}' && len(groups) > 0:
			groups = groups[:len(groups)-1]
		case !assigns:
			err = errors.New(`want "name = value", a [section] outside braces, or a "}" that closes one`)
		case value == "" || openingBrace.MatchString(value):
			groups, opened = append(groups, name), value == ""
		case len(groups) <= 1:
			if unquoted, err := strconv.Unquote(value); err == nil && value[0] == '"' {
				value = unquoted
			}
			key := setting{section, strings.Join(groups, ""), name}
			c.values[key] = append(c.values[key], value)
		}
		if err != nil {
			return fmt.Errorf("%s:%d: %w", path, number, err)
		}
	}
	return nil
}

func (c *config) get(section, name string) string {
	return cmp.Or(c.values[setting{section, "", name}]...)
}

func (c *config) option(name string) string { return c.get("libdefaults", name) }

// word returns an option without the comment that people put after it.
func (c *config) word(name string) string { return firstWord(c.option(name)) }

func firstWord(text string) string { return cmp.Or(strings.Fields(text)...) }

func (c *config) mayAskDNS() bool {
	value := strings.ToLower(cmp.Or(c.word("dns_lookup_kdc"), c.word("dns_fallback")))
	return !slices.Contains([]string{"n", "no", "false", "nil", "0", "off"}, value)
}

// skew returns by how much clocks may differ.
func (c *config) skew() (time.Duration, error) {
	text := cmp.Or(c.word("clockskew"), "300")
	for _, unit := range []string{"", "s"} {
		if d, err := time.ParseDuration(text + unit); err == nil && d >= 0 {
			return d, nil
		}
	}
	return 0, fmt.Errorf("the Kerberos configuration: clockskew %q is not a number of seconds", text)
}

// realmOf returns the realm of a host, or "" if none is configured.
func (c *config) realmOf(host string) string {
	for host != "" {
		if realm := c.get("domain_realm", host); realm != "" {
			return firstWord(realm)
		}
		if host[0] == '.' {
			host = host[1:]
		} else if i := strings.IndexByte(host, '.'); i >= 0 {
			host = host[i:]
		} else {
			break
		}
	}
	return ""
}

// enctypes returns the encryption types that are implemented and permitted, in
// the order of preference.
func (c *config) enctypes() ([]int32, error) {
	var ids []int32
	permitted := cmp.Or(c.option("permitted_enctypes"), "DEFAULT")
	for word := range strings.FieldsSeq(strings.ToLower(strings.ReplaceAll(permitted, ",", " "))) {
		for _, e := range enctypes {
			switch {
			case !slices.Contains(e.names, strings.TrimLeft(word, "+-")):
			case word[0] == '-':
				ids = slices.DeleteFunc(ids, func(id int32) bool { return id == e.id })
			case !slices.Contains(ids, e.id):
				ids = append(ids, e.id)
			}
		}
	}
	if len(ids) == 0 {
		return nil, fmt.Errorf("the Kerberos configuration: permitted_enctypes %q has no AES type", permitted)
	}
	return ids, nil
}

// fileName returns the type, such as FILE, and the rest of the name of a ticket
// cache or keytab. It is the given one, or else is in the environment, the
// configuration or fallback.
func (c *config) fileName(given, variable, option, fallback string) (kind, rest string) {
	name := cmp.Or(given, os.Getenv(variable))
	if name == "" {
		name = expand(cmp.Or(c.option(option), fallback))
	}
	kind, rest, found := strings.Cut(name, ":")
	if !found || len(kind) == 1 || strings.ContainsAny(kind, `/\`) { // one letter is a drive
		return "FILE", name
	}
	return kind, rest
}

// expand replaces the parameters in a path from the configuration.
func expand(path string) string {
	if strings.Contains(path, "%{username}") {
		if me, err := user.Current(); err == nil {
			path = strings.ReplaceAll(path, "%{username}", me.Username)
		}
	}
	uid := strconv.Itoa(os.Getuid())
	return strings.NewReplacer("%{uid}", uid, "%{USERID}", uid, "%{euid}", strconv.Itoa(os.Geteuid()),
		"%{TEMP}", os.TempDir(), "%{null}", "").Replace(path)
}

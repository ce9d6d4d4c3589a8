package codec

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/oncrpc/oncrpc/bench/internal/loop"
	"github.com/oncrpc/oncrpc/bench/internal/result"
	"github.com/oncrpc/oncrpc/internal/conformance"
	"github.com/oncrpc/oncrpc/internal/peer"
	"github.com/oncrpc/oncrpc/rpcgen"
)

const module = "github.com/oncrpc/oncrpc/bench"

// A pick is some types of one set of the corpus.
type pick struct {
	set   string
	inC   bool        // C rpcgen can build the set
	types [][2]string // the name of the rows, and the name in the .x file
}

var picks = []pick{
	{"ietf_nfsv41", true, [][2]string{{"nfs4-call", "COMPOUND4args"}, {"nfs4-reply", "COMPOUND4res"}}},
	{"libvirt", true, [][2]string{
		{"libvirt-domains", "remote_connect_list_all_domains_ret"},
		{"libvirt-params", "remote_domain_set_memory_parameters_args"},
		{"libvirt-migrate", "remote_domain_migrate_perform3_args"},
	}},
	{"ndmpd_ndmp", true, [][2]string{{"ndmp-files", "ndmp_fh_add_file_request_v3"}, {"ndmp-fsinfo", "ndmp_config_get_fs_info_reply_v3"}}},
	{"stellar", false, [][2]string{{"stellar-envelope", "TransactionEnvelope"}, {"stellar-entry", "LedgerEntry"}, {"stellar-meta", "TransactionMeta"}}},
}

// Of this many random values of a type, those nearest to two sizes are measured.
// Beyond the larger, the sampler fills values with empty strings and arrays.
const (
	corpusSeeds = 500
	smallSize   = 150
	largeSize   = 3000
)

// nearest returns the sample of t whose size is closest to size.
func nearest(t *conformance.Type, size int) (best []byte) {
	distance := func(b []byte) int { return max(len(b)-size, size-len(b)) }
	for sample := range t.Samples(corpusSeeds) {
		if best == nil || distance(sample.Bytes) < distance(best) {
			best = sample.Bytes
		}
	}
	return best
}

// RunCorpus measures the group corpus, from the specifications that the SETS.tsv
// file in corpus lists. It generates and builds their code in dir.
func RunCorpus(ctx context.Context, plan *result.Plan, dir, corpus string) (rows []*result.Row, err error) {
	var sets []conformance.Set
	for _, p := range picks {
		if len(jobs(plan, "corpus", p.messages(func(string, int) []byte { return nil }))) == 0 {
			continue
		}
		if corpus == "" {
			plan.Skipped("the corpus rows: ONCRPC_CORPUS is not set")
			return nil, nil
		}
		if sets == nil {
			if sets, err = conformance.ReadCorpus(corpus); err != nil {
				return nil, err
			}
		}
		i := slices.IndexFunc(sets, func(s conformance.Set) bool { return s.Name == p.set })
		if i < 0 {
			plan.Skipped("the rows of " + p.set + ": the corpus has no such set")
			continue
		}
		more, err := p.run(ctx, plan, dir, sets[i].Files)
		if rows = append(rows, more...); err != nil {
			return rows, fmt.Errorf("%s: %w", p.set, err)
		}
	}
	return rows, nil
}

func (p pick) messages(wire func(typ string, size int) []byte) (messages []message) {
	for _, t := range p.types {
		messages = append(messages,
			message{name: t[0] + "-small", typ: t[1], wire: wire(t[1], smallSize), goal: wideGoal},
			message{name: t[0] + "-large", typ: t[1], wire: wire(t[1], largeSize), goal: wideGoal})
	}
	return messages
}

func (p pick) run(ctx context.Context, plan *result.Plan, dir string, files []string) ([]*result.Row, error) {
	plan.Progress("building " + p.set)
	all, err := conformance.Load(files...)
	if err != nil {
		return nil, err
	}
	types, goNames := map[string]*conformance.Type{}, map[string]string{}
	for _, t := range p.types {
		i := slices.IndexFunc(all, func(typ *conformance.Type) bool { return typ.CName == t[1] })
		if i < 0 {
			return nil, errors.New("no type " + t[1])
		}
		types[t[1]], goNames[t[1]] = all[i], all[i].Name
	}
	program, err := buildWorker(ctx, filepath.Join(dir, p.set), files, goNames)
	if err != nil {
		return nil, err
	}
	s := &session{ctx: ctx, plan: plan}
	defer s.close()
	for _, name := range []string{implSpecialized, implSpecializedAny, implGeneric, implGenericAny} {
		profile := ""
		if plan.Profile != "" {
			profile = plan.Profile + "." + p.set + "." + name
		}
		if err := s.start(name, result.Ours, program, name, profile); err != nil {
			return nil, err
		}
	}
	messages := p.messages(func(typ string, size int) []byte { return nearest(types[typ], size) })
	if p.inC {
		generate := func(c *peer.C) error {
			_, err := conformance.GenerateC(c, files...)
			return err
		}
		if err := s.startC(dir, generate, messages); err != nil {
			return nil, err
		}
	}
	return s.measure(jobs(plan, "corpus", messages))
}

// workerSource is a program that serves the implementation that its first
// argument names. The second names a file for a CPU profile, or is empty.
const workerSource = `package main

import (
	"log"
	"os"

	"MODULE/corpus/generic"
	"MODULE/corpus/specialized"
	"MODULE/internal/child"
	"MODULE/internal/loop"
)

func main() {
	stop, err := child.Profile(os.Args[2])
	if err != nil {
		log.Fatal(err)
	}
	defer stop()
	map[string]loop.Table{
		"specialized": specialized.Loops, "specialized-any": specialized.AnyLoops,
		"generic": generic.Loops, "generic-any": generic.AnyLoops,
	}[os.Args[1]].Serve()
}
`

// buildWorker generates both modes of a specification and builds them into a
// program. An overlay puts the sources in this module without touching its folder.
func buildWorker(ctx context.Context, dir string, files []string, types map[string]string) (string, error) {
	sources := map[string][]byte{"main.go": []byte(strings.ReplaceAll(workerSource, "MODULE", module))}
	for _, mode := range []string{implSpecialized, implGeneric} {
		codecs, codecsErr := rpcgen.Generate(rpcgen.Options{Package: mode, Specialize: mode == implSpecialized}, files...)
		loops, loopsErr := loop.Source(mode, loop.Methods, types)
		if err := errors.Join(codecsErr, loopsErr); err != nil {
			return "", err
		}
		sources[mode+"/codecs.go"], sources[mode+"/loops.go"] = codecs, loops
	}
	root, err := goCommand(ctx, "list", "-m", "-f", "{{.Dir}}", module)
	if err != nil {
		return "", fmt.Errorf("the corpus is built from within the bench folder: %w", err)
	}
	replace := map[string]string{}
	for name, source := range sources {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, source, 0o666)); err != nil {
			return "", err
		}
		replace[filepath.Join(root, "corpus", name)] = path
	}
	overlay, err := json.Marshal(struct{ Replace map[string]string }{replace})
	overlayPath, program := filepath.Join(dir, "overlay.json"), filepath.Join(dir, "worker.exe")
	if err := errors.Join(err, os.WriteFile(overlayPath, overlay, 0o666)); err != nil {
		return "", err
	}
	_, err = goCommand(ctx, "build", "-buildvcs=false", "-overlay", overlayPath, "-o", program, module+"/corpus")
	return program, err
}

func goCommand(ctx context.Context, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w\n%.4000s", args[0], err, stderr.String())
	}
	return strings.TrimSpace(string(out)), nil
}

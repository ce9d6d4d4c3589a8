package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/oncrpc/oncrpc/internal/testnet"
)

func TestNFSManyArguments(t *testing.T) { manyArguments(t, testnet.GaneshaConfig{}) }

func TestNFSManyArgumentsOnV4(t *testing.T) {
	manyArguments(t, testnet.GaneshaConfig{Port: testnet.NFSPort})
}

func manyArguments(t *testing.T, config testnet.GaneshaConfig) {
	t.Parallel()
	if !testnet.Isolate(t) {
		return
	}
	_, err := testnet.RPCBind()
	testnet.Check(t, err)
	const inner = exportDir + "/inner"
	_, err = config.Start(
		testnet.Export{Dir: exportDir, Options: "PrivilegedPort = true; " + testnet.Uncached},
		testnet.Export{Dir: inner, Options: "Access_Type = RO; " + testnet.Uncached},
	)
	testnet.Check(t, err)

	const count = 600 // more than there are reserved ports
	want := shell(t, exportDir, fmt.Sprintf("for i in $(seq %d); do echo $i >$i; echo $i; done; : >inner/kept; : >innermost", count))
	shell(t, localDir, "mkdir all some; echo old >file")
	var urls strings.Builder
	for i := range count {
		fmt.Fprint(&urls, " @/", i+1)
	}
	wantText(t, "cat", succeeds(t, nfsArgs("cat"+urls.String())...), want)
	succeeds(t, nfsArgs("cp"+urls.String()+" "+localDir+"/all")...)
	wantText(t, "cp", shell(t, localDir+"/all", fmt.Sprintf("cat $(seq %d)", count)), want)

	// An export within another keeps its own rules.
	fails(t, exitFailure, "read-only", nfsArgs("rm @/1 @/inner/kept @/innermost")...)
	wantText(t, "rm", shell(t, exportDir, "echo inner* inner/*"), "inner inner/kept\n")

	// A source outside all exports is like one that is missing.
	sources := "cp " + nfsServer + "/elsewhere/1 @/2 " + localDir
	fails(t, exitFailure, "not within an export", nfsArgs(sources+"/some")...)
	fails(t, exitFailure, "not a directory", nfsArgs(sources+"/file")...)
	wantText(t, "cp", shell(t, localDir, "cat some/* file"), "2\nold\n")
}

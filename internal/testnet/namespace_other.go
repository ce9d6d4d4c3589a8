//go:build !linux

package testnet

import (
	"fmt"
	"os/exec"
	"syscall"
)

var errNotLinux = fmt.Errorf("namespaces are %w: they need Linux", ErrUnavailable)

func runInside(*exec.Cmd) error      { return errNotLinux }
func prepare() error                 { return errNotLinux }
func mountTmpfs(string) error        { return errNotLinux }
func joinNetwork(string) error       { return errNotLinux }
func ownGroup() *syscall.SysProcAttr { return nil }
func killGroup(int)                  {}

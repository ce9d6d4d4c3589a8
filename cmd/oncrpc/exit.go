package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"syscall"

	"github.com/oncrpc/oncrpc/rpc"
)

const (
	exitFailure     = 1
	exitUsage       = 2
	exitUnreachable = 3
	exitInterrupted = 130
)

const exitHelp = `Exit status:
    0  success
    1  the server refused, or another failure
    2  the command line is wrong
    3  the server could not be reached, or did not answer in time
  130  interrupted`

// A usageError is a mistake in the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// reported wraps an error that the user has seen, and that only sets the exit status.
type reported struct{ error }

func (r reported) Unwrap() error { return r.error }

func timedOut(err error) bool {
	return errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded)
}

func exitStatus(err error) int {
	op, network := errors.AsType[*net.OpError](err)
	_, unresolved := errors.AsType[*net.DNSError](err)
	if network && (op.Op == "listen" || strings.HasSuffix(op.Op, " error")) { // the latter is a TLS alert
		return exitFailure
	}
	if network || unresolved || timedOut(err) {
		return exitUnreachable
	}
	// On UDP, these come from a call and not from dialing.
	for _, cause := range []error{rpc.ErrOutcomeUnknown, syscall.ECONNREFUSED, syscall.EHOSTUNREACH, syscall.ENETUNREACH} {
		if errors.Is(err, cause) {
			return exitUnreachable
		}
	}
	return exitFailure
}

// warn prints an error on standard error.
func (a *app) warn(err error) {
	text := printable(err.Error())
	if timedOut(err) {
		text += fmt.Sprintf(" (no answer within --timeout %v)", a.timeout)
	}
	fmt.Fprintln(a.stderr, "oncrpc:", text)
}

package rpc

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
)

// A Failure is the error that a method of a Go service returned, as a reply
// carries it. Services that rpcgen makes from Go interfaces use it.
type Failure struct {
	Message string
	// Matches names the [Sentinels] for which errors.Is held.
	Matches []string
}

// Sentinels holds the error variables that keep their identity across a call,
// by name. Those of packages context, io and io/fs are implied.
type Sentinels map[string]error

var standardSentinels = Sentinels{
	"context.Canceled": context.Canceled, "context.DeadlineExceeded": context.DeadlineExceeded,
	"errors.ErrUnsupported": errors.ErrUnsupported, "os.ErrDeadlineExceeded": os.ErrDeadlineExceeded,
	"io.EOF": io.EOF, "io.ErrUnexpectedEOF": io.ErrUnexpectedEOF,
	"fs.ErrClosed": fs.ErrClosed, "fs.ErrExist": fs.ErrExist, "fs.ErrInvalid": fs.ErrInvalid,
	"fs.ErrNotExist": fs.ErrNotExist, "fs.ErrPermission": fs.ErrPermission,
}

// Pack returns err, which is not nil, as a Failure. An error with which a
// handler refuses a call, or stays silent, is returned as it is instead.
func (s Sentinels) Pack(err error) (Failure, error) {
	_, refuses := errors.AsType[refusal](err)
	if _, passedOn := errors.AsType[*CallError](err); !passedOn && (refuses || errors.Is(err, ErrNoReply)) {
		return Failure{}, err
	}
	f := Failure{Message: err.Error()}
	for _, table := range []Sentinels{s, standardSentinels} {
		for _, name := range slices.Sorted(maps.Keys(table)) {
			if errors.Is(err, table[name]) {
				f.Matches = append(f.Matches, name)
			}
		}
	}
	return f, nil
}

// Unpack returns the error that f stands for: a sentinel itself if that is all
// the method returned, and otherwise a [*RemoteError].
func (s Sentinels) Unpack(f Failure) error {
	e := &RemoteError{Message: f.Message}
	for _, table := range []Sentinels{s, standardSentinels} {
		for _, name := range slices.Sorted(maps.Keys(table)) {
			if table[name] != nil && slices.Contains(f.Matches, name) {
				e.causes = append(e.causes, table[name])
			}
		}
	}
	for _, cause := range e.causes {
		unrelated := func(other error) bool { return !errors.Is(cause, other) }
		if cause.Error() == f.Message && !slices.ContainsFunc(e.causes, unrelated) {
			return cause
		}
	}
	return e
}

// A RemoteError is an error that a method of a Go service returned in another
// process. It has the same text, and wraps the same [Sentinels].
type RemoteError struct {
	Message string
	causes  []error
}

func (e *RemoteError) Error() string { return e.Message }

// Unwrap returns the sentinels that the original error matched.
func (e *RemoteError) Unwrap() []error { return e.causes }

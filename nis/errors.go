package nis

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/oncrpc/oncrpc/nis/yp"
)

// A Status is a server's reason for not returning a result.
type Status yp.Stat

// The statuses that programs commonly test for, with [errors.Is].
var (
	// ErrNoKey means that the map lacks the key.
	ErrNoKey error = Status(yp.YP_NOKEY)
	// ErrNoMap means that the domain lacks the map, or hides it from this client.
	ErrNoMap error = Status(yp.YP_NOMAP)
	// ErrNoDomain means that a server lacks the domain, or refuses this machine.
	ErrNoDomain error = Status(yp.YP_NODOM)
	// ErrNoMore is returned, unwrapped, by [Client.First] and [Client.Next] at the
	// end of a map.
	ErrNoMore error = Status(yp.YP_NOMORE)
)

// ErrServerChanged means that a walk with [Client.Next] must start again, since
// the client has failed over and servers differ in the order of a map.
var ErrServerChanged = errors.New("the walk began on another server")

var statusText = map[yp.Stat]string{
	yp.YP_NOMORE:  "no more entries",
	yp.YP_FALSE:   "the server declined",
	yp.YP_NOMAP:   "no such map, or the server hides it from this client",
	yp.YP_NODOM:   "the server lacks the domain, or refuses this machine",
	yp.YP_NOKEY:   "no such key",
	yp.YP_BADOP:   "the server does not support the operation",
	yp.YP_BADDB:   "the server's database is damaged",
	yp.YP_YPERR:   "the server failed",
	yp.YP_BADARGS: "the server does not accept the name or key",
	yp.YP_VERS:    "the server does not speak this version of NIS",
}

func (s Status) Error() string {
	if text, ok := statusText[yp.Stat(s)]; ok {
		return text
	}
	return fmt.Sprintf("NIS status %d", s)
}

// failure returns the error that a status stands for, if any.
func failure(stat yp.Stat) error {
	if stat == yp.YP_TRUE {
		return nil
	}
	return Status(stat)
}

// failures are the errors of several servers, shown on one line without repeats.
type failures []error

func (f failures) Unwrap() []error { return f }

func (f failures) Error() string {
	var texts []string
	for _, err := range f {
		text := err.Error()
		texts = slices.DeleteFunc(texts, func(earlier string) bool { return strings.Contains(text, earlier) })
		texts = append(texts, text)
	}
	return strings.Join(texts, "; ")
}

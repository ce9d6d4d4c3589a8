package main

import (
	"context"
	"errors"
	"fmt"
	"image"
	"io"
	"io/fs"
	"time"

	"github.com/oncrpc/oncrpc/rpc"
)

var (
	ErrMissing = errors.New("missing")
	ErrGone    = fmt.Errorf("gone, so %w", ErrMissing)
	errOther   = errors.New("missing")
)

type Pinger interface {
	Ping(context.Context) error //rpc:proc 9
}

//rpc:program 0x20000102 3
type Store interface {
	Pinger
	//rpc:proc 1
	Sum(ctx context.Context, label string, terms ...int) (text string, sum int64, err error)
	//rpc:proc 2
	Find(context.Context, *Order, map[string]uint8) (*Order, error)
	//rpc:proc 3
	Fail(_ context.Context, how int) (failed bool, err error)
	//rpc:proc 0x10
	Clash(c context.Context, ctx image.Point, res, err time.Duration, _ []byte) ([]byte, error)
}

//rpc:program 0x20000102 4
type next interface {
	//rpc:proc 1
	ping(context.Context) error
	//rpc:proc 2
	caller(context.Context) error // as the client's field is
}

type Order struct {
	ID    uint64
	Items []string `xdr:"list"`
	When  time.Time
}

type store struct{}

func (store) Ping(context.Context) error { return nil }
func (store) ping(context.Context) error { return errOther }

func (store) caller(context.Context) error { return nil }

func (store) Sum(_ context.Context, label string, terms ...int) (_ string, sum int64, _ error) {
	for _, n := range terms {
		sum += int64(n)
	}
	return fmt.Sprint(label, terms), sum, nil
}

func (store) Find(_ context.Context, like *Order, counts map[string]uint8) (*Order, error) {
	if like == nil {
		return nil, nil
	}
	return &Order{like.ID + 1, append(like.Items, fmt.Sprint(counts)), like.When.Add(time.Hour)}, nil
}

var failures = []error{
	ErrMissing, ErrGone, errOther, io.EOF, errors.New(""), errors.New("missing"), fmt.Errorf("order 7: %w", ErrMissing),
	errors.Join(fs.ErrNotExist, context.DeadlineExceeded), rpc.AuthTooWeak, &rpc.CallError{Proc: "inner", Err: rpc.ErrProcUnavail},
}

func (store) Fail(_ context.Context, how int) (bool, error) { return false, failures[how] }

func (store) Clash(_ context.Context, p image.Point, a, b time.Duration, data []byte) ([]byte, error) {
	return fmt.Append(data, p, a, b), nil
}

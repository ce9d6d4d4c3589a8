package main

import (
	"context"
	"errors"
	"fmt"
	"sync"
)

//go:generate go tool rpcgen -specialize -type Stock

// Stock keeps count of what a shop has.
//
//rpc:program 0x20000101 1
type Stock interface {
	//rpc:proc 1
	Add(ctx context.Context, items ...Item) error
	//rpc:proc 2
	Take(ctx context.Context, name string, count int) (left int, err error)
}

// An Item is a number of things of one kind.
type Item struct {
	Name  string `xdr:"max=64"`
	Count int
}

// ErrSoldOut means that there are too few to take.
var ErrSoldOut = errors.New("sold out")

// shelves is a Stock in memory. It knows nothing of RPC.
type shelves struct {
	mu     sync.Mutex
	counts map[string]int
}

func newShelves() *shelves { return &shelves{counts: map[string]int{}} }

func (s *shelves) Add(_ context.Context, items ...Item) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, item := range items {
		s.counts[item.Name] += item.Count
	}
	return nil
}

func (s *shelves) Take(_ context.Context, name string, count int) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.counts[name] < count {
		return 0, fmt.Errorf("%d of %s: %w", count, name, ErrSoldOut)
	}
	s.counts[name] -= count
	return s.counts[name], nil
}

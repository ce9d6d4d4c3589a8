package nfs

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/oncrpc/oncrpc/nfs/nfs4"
)

// errSessionLost means that a request needs another session.
var errSessionLost = errors.New("the server keeps dropping the NFSv4 session")

// A session4 is one session of NFSv4.1. Each request takes a slot and the slot's
// next number, by which the server knows one that is sent again.
type session4 struct {
	id     nfs4.Sessionid4
	client *client4
	limits nfs4.ChannelAttrs4
	lost   atomic.Bool

	reclaimAsked bool // it was made because the server asked for a reclaim

	mu      sync.Mutex
	slots   []slot
	allowed int           // the slots that the server wants used, counted from 0
	waiters []chan<- bool // for a slot, the first to come first
}

type slot struct {
	seq   uint32 // of the last request that the server is known to have taken
	state slotState
}

type slotState uint8

const (
	slotFree   slotState = iota
	slotUnsure           // free, but the server may also have taken seq+1, or forgotten all
	slotBusy
	slotBroken // the server counts differently
)

// A claim is the use of a slot.
type claim struct {
	slot
	index, highest int // highest is the last slot in use
}

// acquire waits for a slot.
func (s *session4) acquire(ctx context.Context) (claim, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for !s.lost.Load() {
		if c, ok := s.take(); ok {
			return c, nil
		}
		if !slices.ContainsFunc(s.slots, slot.busy) {
			s.lost.Store(true) // all are broken
			break
		}
		wake := make(chan bool, 1)
		s.waiters = append(s.waiters, wake)
		s.mu.Unlock()
		select {
		case <-wake:
			s.mu.Lock()
		case <-ctx.Done():
			s.mu.Lock()
			s.waiters = slices.DeleteFunc(s.waiters, func(w chan<- bool) bool { return w == wake })
			s.wake(len(wake)) // its turn, if that has just come
			return claim{}, ctx.Err()
		}
	}
	s.wake(len(s.waiters))
	return claim{}, errSessionLost
}

func (s slot) busy() bool { return s.state == slotBusy }

// take prefers a slot that is sure, as the server may still be at work in another.
func (s *session4) take() (claim, bool) {
	for _, state := range [...]slotState{slotFree, slotUnsure} {
		if i := slices.IndexFunc(s.slots[:s.allowed], func(sl slot) bool { return sl.state == state }); i >= 0 {
			c := claim{s.slots[i], i, len(s.slots) - 1}
			for s.slots[i].state = slotBusy; !s.slots[c.highest].busy(); {
				c.highest--
			}
			return c, true
		}
	}
	return claim{}, false
}

func (s *session4) release(c *claim) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.slots[c.index] = c.slot
	s.wake(1)
}

func (s *session4) wake(n int) {
	n = min(n, len(s.waiters))
	for _, w := range s.waiters[:n] {
		w <- true
	}
	s.waiters = s.waiters[n:]
}

// resize follows the server's wishes. It may have forgotten the slots past the
// highest. Or the reply is overtaken, and it would take their first numbers for repeats.
func (s *session4) resize(highest, target uint32) {
	s.mu.Lock()
	defer s.mu.Unlock()
	last := uint32(len(s.slots) - 1)
	for i := min(highest, last) + 1; i <= last; i++ {
		if sl := &s.slots[i]; !sl.busy() && *sl != (slot{}) {
			sl.state = slotUnsure
		}
	}
	before := s.allowed
	s.allowed = int(min(highest, target, last)) + 1
	s.wake(max(s.allowed-before, 0))
}

// headers4 is more than RPC, its security and a COMPOUND put around a payload.
const headers4 = 768

// payload returns how much data fits in a message, in whole pages if it can.
func payload(message uint32) int {
	room := int(min(message, 2*maxTransfer)) - headers4
	if room < minPage {
		return room
	}
	return room &^ (minPage - 1)
}

func (s *session4) maxRead() int  { return payload(s.limits.CaMaxresponsesize) }
func (s *session4) maxWrite() int { return payload(s.limits.CaMaxrequestsize) }

package gss

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/oncrpc/oncrpc/rpc"
	"github.com/oncrpc/oncrpc/rpc/gss/internal/krb5"
	"github.com/oncrpc/oncrpc/xdr"
)

// A handshake is the [rpc.Auth] and the [rpc.Seal] of RPCSEC_GSS_INIT. Each
// transmission gets a token of its own, or it would be taken for a replay.
type handshake struct {
	rpc.OpaqueAuth // for Refresh
	ticket         *krb5.Ticket
	service        service

	offers []*krb5.Offer
	verf   rpc.OpaqueAuth
}

func (h *handshake) Credential(context.Context, rpc.Channel) (rpc.OpaqueAuth, rpc.Seal, error) {
	// RFC 2203 leaves the service undefined here, but libtirpc checks it.
	cred := credential{version: version, proc: procInit, service: h.service}
	return rpc.OpaqueAuth{Flavor: rpc.AuthGSS, Body: cred.append(nil)}, h, nil
}

func (h *handshake) Sign([]byte) (rpc.OpaqueAuth, error) { return rpc.OpaqueAuth{}, nil }

func (h *handshake) Wrap(dst, _ []byte) ([]byte, error) {
	offer, err := h.ticket.Offer()
	if err != nil {
		return nil, err
	}
	h.offers = append(h.offers, offer)
	return xdr.AppendOpaque(dst, offer.Token, maxToken)
}

// Verify keeps the verifier until the result has given the keys to check it.
func (h *handshake) Verify(verf rpc.OpaqueAuth) error {
	h.verf = rpc.OpaqueAuth{Flavor: verf.Flavor, Body: slices.Clone(verf.Body)}
	return nil
}

func (h *handshake) Unwrap(body []byte) ([]byte, error) { return body, nil }
func (h *handshake) Done()                              {}

// A refusal is a server's answer to a ticket that it does not accept.
type refusal struct {
	client string
	server krb5.Name
	cause  error
}

func (r *refusal) Error() string {
	return fmt.Sprintf("the server refused the ticket of %s for %v: %v", r.client, r.server, r.cause)
}

func (r *refusal) Unwrap() error { return r.cause }

// run gives s its keys, handle and window.
func (h *handshake) run(ctx context.Context, s *session) error {
	var res initResult
	server, began := s.auth.tickets.Server, time.Now()
	err := s.channel.Control(ctx, h, nil, &res)
	switch {
	case err == rpc.AuthRejectedCred || err == rpc.AuthFailed: // as C servers refuse a ticket
		return &refusal{h.ticket.Client(), server, fmt.Errorf("it lacks that key, or Kerberos: %w", err)}
	case err != nil:
		return err
	case res.Major != statusComplete:
		return &refusal{h.ticket.Client(), server, res.failure()}
	case len(res.Handle) == 0 || len(res.Handle) > maxHandle || res.Window == 0:
		return fmt.Errorf("%w: a context with a handle of %d bytes and a window of %d", rpc.ErrBadReply, len(res.Handle), res.Window)
	}
	for _, offer := range slices.Backward(h.offers) {
		if s.keys, err = offer.Finish(res.Token); err == nil {
			err = verify(s.keys, h.verf, xdr.AppendUint32(nil, res.Window))
			break
		}
	}
	if err != nil {
		return fmt.Errorf("%w: the server has not proved that it is %v: %w", rpc.ErrBadReply, server, err)
	}
	s.handle, s.window = res.Handle, newWindow(res.Window, s.after, max(minPatience, 2*time.Since(began)))
	return nil
}

func (r *initResult) failure() error {
	if code, ok := krb5.CodeOf(r.Minor); ok {
		return code
	}
	if err := krb5.Refusal(r.Token); err != nil {
		return err
	}
	if r.Major == statusDefectiveToken {
		return errors.New("the token is defective")
	}
	return fmt.Errorf("GSS-API status %#x, minor status %#x", r.Major, r.Minor)
}

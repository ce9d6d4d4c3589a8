package krb5

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/jcmturner/gokrb5/v8/iana/errorcode"
	"github.com/jcmturner/gokrb5/v8/messages"
)

const (
	kdcTimeout  = 3 * time.Second // for each address and transport
	maxKDCReply = 1 << 20
)

type endpoint struct{ network, addr string }

// kdcs returns where a realm's KDCs are. TCP comes first, since large tickets do
// not fit a datagram.
func (c *config) kdcs(ctx context.Context, realm string) ([]endpoint, error) {
	var found []endpoint
	listed := c.values[setting{"realms", realm, "kdc"}]
	for _, network := range []string{"tcp", "udp"} {
		for _, entry := range listed {
			addr := strings.TrimPrefix(firstWord(entry), network+"/")
			if strings.Contains(addr, "/") { // the other transport, or a proxy's URL
				continue
			}
			if _, _, err := net.SplitHostPort(addr); err != nil {
				addr = net.JoinHostPort(strings.Trim(addr, "[]"), "88")
			}
			found = append(found, endpoint{network, addr})
		}
		if len(listed) == 0 && c.mayAskDNS() {
			_, records, _ := net.DefaultResolver.LookupSRV(ctx, "kerberos", network, realm+".") // a failure finds none
			for _, r := range records {
				found = append(found, endpoint{network, net.JoinHostPort(r.Target, strconv.Itoa(int(r.Port)))})
			}
		}
	}
	switch {
	case len(found) > 0 || ctx.Err() != nil:
		return found, ctx.Err()
	case len(listed) > 0:
		return nil, fmt.Errorf("the realm %q has no KDC on TCP or UDP, only %q", realm, listed)
	}
	return nil, fmt.Errorf("no KDC is known for the realm %q; name one in krb5.conf", realm)
}

// A kdcError is a KDC's refusal.
type kdcError struct {
	Code
	hints []byte
}

func (e *kdcError) Unwrap() error { return e.Code }

// exchange decodes the answer of the first of a realm's KDCs that works. gokrb5's
// client takes no context, allocates whatever size a reply claims, and does not
// check that a ticket is for the service that it asked for.
func (c *config) exchange(ctx context.Context, realm string, request interface{ Marshal() ([]byte, error) }, reply interface{ Unmarshal([]byte) error }) error {
	message, err := request.Marshal()
	if err != nil {
		return err
	}
	kdcs, err := c.kdcs(ctx, realm)
	if err != nil {
		return err
	}
	var failures []string
	for _, kdc := range kdcs {
		var refusal messages.KRBError
		answer, err := kdc.ask(ctx, message)
		switch {
		case err != nil:
		case decode(&refusal, answer) != nil:
			err = decode(reply, answer)
		case refusal.ErrorCode == errorcode.KDC_ERR_SVC_UNAVAILABLE:
			err = Code(refusal.ErrorCode)
		default:
			return &kdcError{Code(refusal.ErrorCode), refusal.EData}
		}
		if err == nil {
			return nil
		} else if ctx.Err() != nil {
			return ctx.Err()
		}
		failures = append(failures, err.Error()) // as text, or it would pass for the RPC server's failure
	}
	return fmt.Errorf("no KDC of the realm %q answers: %s", realm, strings.Join(failures, "; "))
}

func (e endpoint) ask(ctx context.Context, request []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, kdcTimeout)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, e.network, e.addr)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Unix(1, 0)) })()
	if e.network == "tcp" {
		request = append(binary.BigEndian.AppendUint32(nil, uint32(len(request))), request...)
	}
	if _, err := conn.Write(request); err != nil {
		return nil, err
	}
	if e.network == "udp" {
		reply := make([]byte, 64<<10)
		n, err := conn.Read(reply)
		return reply[:n], err
	}
	var size uint32
	if err := binary.Read(conn, binary.BigEndian, &size); err != nil {
		return nil, err
	} else if size > maxKDCReply {
		return nil, errors.New("the reply is larger than 1 MiB")
	}
	reply := make([]byte, size)
	_, err = io.ReadFull(conn, reply)
	return reply, err
}

package main

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"sync"
	"time"

	"github.com/oncrpc/oncrpc/bench/internal/child"
	"github.com/oncrpc/oncrpc/internal/gsspeer"
	"github.com/oncrpc/oncrpc/internal/testnet"
	"github.com/oncrpc/oncrpc/rpc"
	"github.com/oncrpc/oncrpc/rpc/gss"
)

// work answers the same requests as the libtirpc program in package gsspeer. All
// its callers share one connection and one context.
func work() error {
	if *profile != "" {
		*profile += fmt.Sprint(".", os.Getpid())
	}
	stop, err := child.Profile(*profile)
	if err != nil {
		return err
	}
	var c client
	child.Serve(func(request string) ([]any, error) {
		var (
			port, size, callers int
			flavor              rpc.Flavor
			span                time.Duration
		)
		scan := func(format string, into ...any) bool {
			_, err := fmt.Sscanf(request, format, into...)
			return err == nil
		}
		switch {
		case scan("serve %d %d", &port, &flavor):
			return nil, serve(fmt.Sprint("127.0.0.1:", port), flavor)
		case scan("dial tcp %d %d %d %d", &port, &flavor, &size, &callers):
			c.payload, c.results = bytes.Repeat([]byte("0123456789abcdef"), size/16), make([][]byte, callers)
			return nil, c.dial(fmt.Sprint("127.0.0.1:", port), flavor)
		case scan("run %d", &span):
			return c.run(span)
		}
		return nil, errors.New("bad request")
	})
	return stop()
}

func loadCertificate() (tls.Certificate, error) {
	return tls.LoadX509KeyPair(testnet.Dir+"/server.pem", testnet.Dir+"/server.key")
}

func serve(addr string, flavor rpc.Flavor) error {
	s := &rpc.Server{ReuseArgs: true, Logger: slog.New(slog.DiscardHandler)}
	gsspeer.Echo.Handle(s, func(_ context.Context, b *[]byte) (*[]byte, error) { return b, nil })
	switch flavor {
	case rpc.AuthSys:
	case rpc.AuthTLS:
		cert, err := loadCertificate()
		if err != nil {
			return err
		}
		s.TLS = &tls.Config{Certificates: []tls.Certificate{cert}}
	default:
		if err := (gss.Acceptor{Minimum: flavor}).Protect(s); err != nil {
			return err
		}
	}
	l, err := net.Listen("tcp", addr)
	if err == nil {
		go s.Serve(l) //nolint:errcheck // the client would notice
	}
	return err
}

type client struct {
	*rpc.Client
	payload []byte
	results [][]byte // one for each caller
}

func (c *client) dial(addr string, flavor rpc.Flavor) (err error) {
	var d rpc.Dialer
	if flavor == rpc.AuthTLS {
		cert, err := loadCertificate()
		if err != nil {
			return err
		}
		d.TLS = &tls.Config{RootCAs: x509.NewCertPool()}
		d.TLS.RootCAs.AddCert(cert.Leaf)
	}
	if flavor < rpc.AuthKrb5 {
		d.Auth, err = rpc.ProcessCred().Auth()
	} else {
		d.Auth, err = new(gss.Credentials).Auth("nfs@localhost", flavor)
	}
	if err == nil {
		c.Client, err = d.Dial(context.Background(), "tcp", addr)
	}
	return err
}

func (c *client) run(span time.Duration) ([]any, error) {
	var (
		wg      sync.WaitGroup
		mu      sync.Mutex
		total   int
		failure error
	)
	start := time.Now()
	for i := range c.results {
		wg.Go(func() {
			var calls int
			var err error
			for ; err == nil && (calls == 0 || time.Since(start) < span); calls++ {
				err = gsspeer.Echo.CallInto(context.Background(), c.Client, &c.payload, &c.results[i])
			}
			mu.Lock()
			defer mu.Unlock()
			total, failure = total+calls, errors.Join(failure, err)
		})
	}
	wg.Wait()
	elapsed := time.Since(start)
	for _, got := range c.results {
		if failure == nil && !bytes.Equal(got, c.payload) {
			failure = errors.New("wrong result")
		}
	}
	return []any{total, elapsed.Nanoseconds()}, failure
}

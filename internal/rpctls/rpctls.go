// Package rpctls applies the rules of RFC 9289, section 5, to a [tls.Config]: TLS
// 1.3, ALPN, and the checks on certificates.
//
// Package tls would refuse a certificate that has only RPC's own extended key
// usage, so chains are verified here instead.
package rpctls

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/asn1"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
)

const (
	// Protocol is the ALPN identifier of RPC.
	Protocol = "sunrpc"
	// StartTLS is the verifier with which a server agrees to TLS.
	StartTLS = "STARTTLS"
)

// The extended key usages id-kp-rpcTLSClient and id-kp-rpcTLSServer.
var (
	ClientUsage = asn1.ObjectIdentifier{1, 3, 6, 1, 5, 5, 7, 3, 33}
	ServerUsage = asn1.ObjectIdentifier{1, 3, 6, 1, 5, 5, 7, 3, 34}
)

// ForHost returns config if that is nil or names a server, and otherwise a copy
// that expects the host in HOST[:PORT]. As in package net, an empty one is this
// machine.
func ForHost(config *tls.Config, addr string) *tls.Config {
	if config == nil || config.ServerName != "" {
		return config
	}
	config = config.Clone()
	config.ServerName = Host(addr)
	return config
}

// Host returns the name or address in HOST[:PORT], without any IPv6 zone.
func Host(addr string) string {
	host, _, err := net.SplitHostPort(addr)
	if err != nil {
		host = strings.Trim(addr, "[]")
	}
	host, _, _ = strings.Cut(host, "%")
	return cmp.Or(host, "localhost")
}

// A Session is one end of a TLS connection.
type Session struct {
	*tls.Conn
	chains [][]*x509.Certificate
}

// State is the ConnectionState with its VerifiedChains.
func (s *Session) State() tls.ConnectionState {
	state := s.ConnectionState()
	state.VerifiedChains = s.chains
	return state
}

// Client is like [tls.Client].
func Client(nc net.Conn, user *tls.Config) *Session {
	s := new(Session)
	config := s.restrict(user, func(certs []*x509.Certificate) ([][]*x509.Certificate, error) {
		if user.InsecureSkipVerify {
			return nil, nil
		}
		if err := verifyName(certs[0], user.ServerName); err != nil {
			return nil, err
		}
		return serverRole.verify(certs, user.RootCAs, user)
	})
	config.InsecureSkipVerify = true
	if config.GetClientCertificate == nil && len(user.Certificates) > 0 {
		// Package tls stays anonymous if the server asks for another issuer.
		config.GetClientCertificate = func(request *tls.CertificateRequestInfo) (*tls.Certificate, error) {
			i := slices.IndexFunc(user.Certificates, func(c tls.Certificate) bool { return request.SupportsCertificate(&c) == nil })
			return &user.Certificates[max(i, 0)], nil
		}
	}
	s.Conn = tls.Client(nc, config)
	return s
}

// Server is like [tls.Server].
func Server(nc net.Conn, user *tls.Config) *Session {
	s := new(Session)
	config := s.serverConfig(user)
	if user.GetConfigForClient != nil {
		config.GetConfigForClient = func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
			other, err := user.GetConfigForClient(hello)
			if other == nil || err != nil {
				return nil, err
			}
			return s.serverConfig(other), nil
		}
	}
	s.Conn = tls.Server(nc, config)
	return s
}

func (s *Session) serverConfig(user *tls.Config) *tls.Config {
	var required, unverified bool
	switch user.ClientAuth {
	case tls.NoClientCert:
		required = user.ClientCAs != nil
	case tls.RequestClientCert, tls.RequireAnyClientCert:
		required = user.ClientAuth == tls.RequireAnyClientCert
		unverified = user.VerifyConnection != nil || user.VerifyPeerCertificate != nil
	case tls.RequireAndVerifyClientCert:
		required = true
	}
	config := s.restrict(user, func(certs []*x509.Certificate) ([][]*x509.Certificate, error) {
		if len(certs) == 0 || unverified {
			return nil, nil
		}
		return clientRole.verify(certs, user.ClientCAs, user)
	})
	if config.ClientAuth = tls.RequestClientCert; required {
		config.ClientAuth = tls.RequireAnyClientCert
	}
	config.SessionTicketsDisabled = true // their keys would last for only this copy
	return config
}

// restrict returns a copy of user that checks the peer with verify, and then with
// the user's own functions.
func (s *Session) restrict(user *tls.Config, verify func([]*x509.Certificate) ([][]*x509.Certificate, error)) *tls.Config {
	config := user.Clone()
	config.MinVersion = max(user.MinVersion, tls.VersionTLS13)
	config.NextProtos = []string{Protocol}
	config.DynamicRecordSizingDisabled = true // part of a message is of no use to its reader
	config.VerifyPeerCertificate = nil
	config.VerifyConnection = func(state tls.ConnectionState) (err error) {
		if state.NegotiatedProtocol != Protocol {
			return fmt.Errorf("the peer did not name %q in ALPN", Protocol)
		}
		if s.chains, err = verify(state.PeerCertificates); err != nil {
			return &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: err}
		}
		if user.VerifyPeerCertificate != nil {
			var raw [][]byte
			for _, cert := range state.PeerCertificates {
				raw = append(raw, cert.Raw)
			}
			err = user.VerifyPeerCertificate(raw, s.chains)
		}
		if err == nil && user.VerifyConnection != nil {
			state.VerifiedChains = s.chains
			err = user.VerifyConnection(state)
		}
		return err
	}
	return config
}

// verifyName is VerifyHostname without wildcards.
func verifyName(cert *x509.Certificate, name string) error {
	if err := cert.VerifyHostname(name); err != nil {
		return err
	}
	exact := *cert
	exact.DNSNames = slices.DeleteFunc(slices.Clone(cert.DNSNames), func(n string) bool { return strings.Contains(n, "*") })
	if exact.VerifyHostname(name) != nil {
		return fmt.Errorf("the certificate matches %s only by a wildcard, which RPC forbids", name)
	}
	return nil
}

// A role is one end of a connection, with the key usages that allow for it.
type role struct {
	general x509.ExtKeyUsage
	rpc     asn1.ObjectIdentifier
	unfit   error
}

var (
	clientRole = role{x509.ExtKeyUsageClientAuth, ClientUsage, errors.New("the certificate's extended key usage has neither rpcTLSClient nor clientAuth")}
	serverRole = role{x509.ExtKeyUsageServerAuth, ServerUsage, errors.New("the certificate's extended key usage has neither rpcTLSServer nor serverAuth")}
)

// verify returns the chains from certs to roots that allow for the role throughout.
func (r role) verify(certs []*x509.Certificate, roots *x509.CertPool, config *tls.Config) ([][]*x509.Certificate, error) {
	options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool(), KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageAny}}
	if config.Time != nil {
		options.CurrentTime = config.Time()
	}
	for _, cert := range certs[1:] {
		options.Intermediates.AddCert(cert)
	}
	chains, err := certs[0].Verify(options)
	if err != nil {
		return nil, err
	}
	chains = slices.DeleteFunc(chains, func(chain []*x509.Certificate) bool { return slices.ContainsFunc(chain, r.excludedBy) })
	if len(chains) == 0 {
		return nil, r.unfit
	}
	return chains, nil
}

func (r role) excludedBy(cert *x509.Certificate) bool {
	return len(cert.ExtKeyUsage)+len(cert.UnknownExtKeyUsage) > 0 &&
		!slices.Contains(cert.ExtKeyUsage, x509.ExtKeyUsageAny) &&
		!slices.Contains(cert.ExtKeyUsage, r.general) &&
		!slices.ContainsFunc(cert.UnknownExtKeyUsage, r.rpc.Equal)
}

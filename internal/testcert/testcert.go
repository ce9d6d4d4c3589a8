// Package testcert makes throwaway certificates for tests and benchmarks. It
// panics on failure.
package testcert

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/oncrpc/oncrpc/internal/rpctls"
)

// A CA is a certification authority.
type CA struct{ tls.Certificate }

// NewCA returns a new root.
func NewCA() *CA { return (*CA)(nil).Intermediate(x509.Certificate{}) }

// Intermediate returns an authority beneath ca, with the limits of template.
func (ca *CA) Intermediate(template x509.Certificate) *CA {
	template.Subject.CommonName = "authority " + rand.Text()
	template.IsCA, template.BasicConstraintsValid, template.KeyUsage = true, true, x509.KeyUsageCertSign
	return &CA{ca.Issue(template)}
}

// Issue signs template for a new key. Unless it has dates, it is valid now.
func (ca *CA) Issue(template x509.Certificate) tls.Certificate {
	if template.NotAfter.IsZero() {
		template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	}
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	signer := tls.Certificate{Leaf: &template, PrivateKey: key}
	if ca != nil {
		signer = ca.Certificate
	}
	der := must(x509.CreateCertificate(rand.Reader, &template, signer.Leaf, key.Public(), signer.PrivateKey))
	return tls.Certificate{Certificate: append([][]byte{der}, signer.Certificate...), PrivateKey: key, Leaf: must(x509.ParseCertificate(der))}
}

// Server returns a certificate for localhost and its addresses, with only RPC's
// own key usage.
func (ca *CA) Server() tls.Certificate {
	return ca.Issue(x509.Certificate{
		Subject:  pkix.Name{CommonName: "server"},
		DNSNames: []string{"localhost"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback},
		UnknownExtKeyUsage: []asn1.ObjectIdentifier{rpctls.ServerUsage},
	})
}

// Client returns a certificate with only RPC's own key usage.
func (ca *CA) Client(commonName string) tls.Certificate {
	return ca.Issue(x509.Certificate{Subject: pkix.Name{CommonName: commonName}, UnknownExtKeyUsage: []asn1.ObjectIdentifier{rpctls.ClientUsage}})
}

// Pool returns a pool that holds ca.
func (ca *CA) Pool() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(ca.Leaf)
	return pool
}

// ServerConfig returns the configuration of a server that takes any client.
func (ca *CA) ServerConfig() *tls.Config {
	return &tls.Config{Certificates: []tls.Certificate{ca.Server()}, ClientCAs: ca.Pool(), ClientAuth: tls.VerifyClientCertIfGiven}
}

// ClientConfig returns the configuration of a client that trusts ca.
func (ca *CA) ClientConfig(certs ...tls.Certificate) *tls.Config {
	return &tls.Config{RootCAs: ca.Pool(), Certificates: certs}
}

// Write stores cert and its key as PEM files in dir, and returns their paths.
func Write(dir, name string, cert tls.Certificate) (certFile, keyFile string) {
	write := func(suffix, kind string, der []byte) string {
		path := filepath.Join(dir, name+suffix)
		return must(path, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
	}
	return write(".pem", "CERTIFICATE", cert.Certificate[0]), write(".key", "PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(cert.PrivateKey)))
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

package daemons

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"testing"
	"time"

	"github.com/evictd/evictd/test/node/nodetest"
)

// authority is a cluster's CA. It writes NAME.crt and NAME.key into clusterDir.
type authority struct {
	t           testing.TB
	node        *nodetest.Node
	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
}

func newAuthority(t testing.TB, n *nodetest.Node) *authority {
	t.Helper()
	a := &authority{t: t, node: n}
	a.certificate, a.key = a.sign("ca", &x509.Certificate{
		Subject: pkix.Name{CommonName: "test CA"},
		IsCA:    true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	})
	return a
}

// issue makes a certificate that serves at the addresses, and names a user of the group.
func (a *authority) issue(name, user, group string, addresses ...string) {
	a.t.Helper()
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: user, Organization: []string{group}},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth, x509.ExtKeyUsageServerAuth},
	}
	for _, address := range addresses {
		template.IPAddresses = append(template.IPAddresses, net.ParseIP(address))
	}
	a.sign(name, template)
}

func (a *authority) sign(name string, template *x509.Certificate) (*x509.Certificate, *ecdsa.PrivateKey) {
	a.t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	nodetest.Check(a.t, err)
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().AddDate(0, 1, 0)
	parent, signer := a.certificate, a.key
	if template.IsCA {
		parent, signer = template, key
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), signer)
	nodetest.Check(a.t, err)
	certificate, err := x509.ParseCertificate(signed)
	nodetest.Check(a.t, err)
	private, err := x509.MarshalECPrivateKey(key)
	nodetest.Check(a.t, err)
	a.node.WriteFile(clusterDir+name+".crt", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})))
	a.node.WriteFile(clusterDir+name+".key", string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: private})))
	return certificate, key
}

package kube

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/runtime/kubelet"
)

var errUntrusted = errors.New("its certificate is neither the cluster's for this node nor the one in the kubelet's own file")

// KubeletFinder returns the way to the kubelet of the node that the settings name.
func KubeletFinder(settings *runtime.Settings) kubelet.Finder {
	return kubelet.Finder{Proc: "/proc", NodeName: settings.NodeName, Ask: func(ctx context.Context, certificate []byte) (file *kubelet.File, err error) {
		c, err := newClient(settings.Kubeconfig, settings.NodeName)
		if err == nil {
			file, err = c.configz(ctx, certificate)
		}
		if err != nil {
			return nil, fmt.Errorf("/configz cannot be read: %w", err)
		}
		return file, nil
	}}
}

// configz asks the kubelet itself. Through the API server it would take nodes/proxy, which also runs commands in pods.
func (c *client) configz(ctx context.Context, own []byte) (*kubelet.File, error) {
	node := &corev1.Node{}
	if err := call(ctx, c.onNode(c.rest.Get()), node); err != nil {
		return nil, fmt.Errorf("read node %s: %w", c.node, err)
	}
	host, port := addressOf(node), node.Status.DaemonEndpoints.KubeletEndpoint.Port
	if host == "" || port == 0 {
		return nil, fmt.Errorf("node %s has no address and port of a kubelet", c.node)
	}
	transport, err := c.kubeletTransport(own, host)
	if err != nil {
		return nil, err
	}
	url := "https://" + net.JoinHostPort(host, strconv.Itoa(int(port))) + "/configz"
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	// A round trip follows no redirect, which would take the token along.
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", url, err)
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
		return kubelet.Read(url, response.Body)
	case http.StatusForbidden:
		return nil, fmt.Errorf("%s: forbidden; the agent needs get on nodes/configz, which a kubelet honours from 1.33", url)
	default:
		return nil, fmt.Errorf("%s: status %d", url, response.StatusCode)
	}
}

// addressOf prefers an address that needs no DNS, which a node may not have yet.
func addressOf(node *corev1.Node) string {
	for _, kind := range []corev1.NodeAddressType{corev1.NodeInternalIP, corev1.NodeExternalIP, corev1.NodeHostName} {
		if i := slices.IndexFunc(node.Status.Addresses, func(a corev1.NodeAddress) bool { return a.Type == kind }); i >= 0 {
			return node.Status.Addresses[i].Address
		}
	}
	return ""
}

// kubeletTransport uses no proxy, and sends the agent's credentials to the kubelet alone: while that is down, any
// pod on the host's network can take its port. A kubelet mostly signs its own certificate, which is then known by its file.
func (c *client) kubeletTransport(own []byte, host string) (http.RoundTripper, error) {
	cluster, err := rest.TLSConfigFor(c.config)
	if err != nil {
		return nil, err
	}
	// The check is VerifyConnection's.
	config := &tls.Config{MinVersion: tls.VersionTLS12, InsecureSkipVerify: true}
	authority := x509.NewCertPool() // Never the system's.
	if cluster != nil {
		config.GetClientCertificate = cluster.GetClientCertificate
		if cluster.RootCAs != nil {
			authority = cluster.RootCAs
		}
	}
	config.VerifyConnection = func(state tls.ConnectionState) error {
		leaf, options := state.PeerCertificates[0], x509.VerifyOptions{Roots: authority, Intermediates: x509.NewCertPool()}
		for _, intermediate := range state.PeerCertificates[1:] {
			options.Intermediates.AddCert(intermediate)
		}
		_, err := leaf.Verify(options)
		if bytes.Equal(leaf.Raw, own) || err == nil && (leaf.VerifyHostname(host) == nil || leaf.VerifyHostname(c.node) == nil) {
			return nil
		}
		return errUntrusted
	}
	return rest.HTTPWrappersForConfig(c.config, &http.Transport{TLSClientConfig: config, DisableKeepAlives: true})
}

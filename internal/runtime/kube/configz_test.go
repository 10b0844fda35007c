package kube

import (
	"encoding/json"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
)

// askingClient has a token, and an API server whose Node leads to the kubelet.
func askingClient(t *testing.T, kubelet *httptest.Server, address string) *client {
	node := corev1.Node{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Node"}}
	node.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: address}}
	node.Status.DaemonEndpoints.KubeletEndpoint.Port = int32(kubelet.Listener.Addr().(*net.TCPAddr).Port)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(node)
	}))
	t.Cleanup(server.Close)
	c := idleRuntime(t, server.URL).client
	c.config.BearerToken = "secret"
	return c
}

func TestTokenGoesToTheKubeletAlone(t *testing.T) {
	var heard atomic.Int32
	kubelet := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if heard.Add(1); r.URL.Path == "/configz" && r.Header.Get("Authorization") == "Bearer secret" {
			_, _ = io.WriteString(w, "settings")
		}
	}))
	kubelet.Config.ErrorLog = log.New(io.Discard, "", 0)
	kubelet.StartTLS()
	defer kubelet.Close()
	own := kubelet.Certificate().Raw
	authority, err := cert.EncodeCertificates(kubelet.Certificate())
	check(t, err)
	for _, c := range []struct {
		name, address  string
		own, authority []byte
		trusted        bool
	}{
		{"its own certificate", "127.0.0.1", own, nil, true},
		{"the cluster's", "127.0.0.1", nil, authority, true},
		{"the cluster's for another node", "localhost", nil, authority, false},
		{"another than its own", "127.0.0.1", slices.Concat(own, []byte{0}), nil, false},
		{"nobody's", "127.0.0.1", nil, nil, false},
	} {
		heard.Store(0)
		client := askingClient(t, kubelet, c.address)
		client.config.CAData = c.authority
		file, err := client.configz(t.Context(), c.own)
		if c.trusted && (err != nil || string(file.Text) != "settings") || !c.trusted && (!errors.Is(err, errUntrusted) || heard.Load() > 0) {
			t.Errorf("%s: got %v and %v, after %d requests", c.name, file, err, heard.Load())
		}
	}
}

func TestConfigzFollowsNoRedirectAndNamesTheMissingRight(t *testing.T) {
	for status, want := range map[int]string{http.StatusFound: "status 302", http.StatusForbidden: "get on nodes/configz"} {
		kubelet := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/configz" {
				http.Redirect(w, r, "/elsewhere", status)
			}
		}))
		_, err := askingClient(t, kubelet, "127.0.0.1").configz(t.Context(), kubelet.Certificate().Raw)
		if kubelet.Close(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

package daemons

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"

	"github.com/evictd/evictd/test/node"
)

// The first address of the service range is the one that pods are told. It is on loopback and
// the API server listens there, so no proxy is needed.
const (
	serviceRange = "127.1.0.0/24"
	apiAddress   = "127.1.0.1"
	etcdAddress  = "127.0.0.1:2379"
)

// APIServerURL is where the node and its pods find the API server.
const APIServerURL = "https://" + apiAddress + ":443"

func (c *Cluster) launchUncharged(ready func() error, args ...string) *Daemon {
	c.t.Helper()
	// Fewer collections leave more of the processors to the test.
	return launch(c.t, c.Node, node.Command{Args: args, Env: []string{"GOGC=300"}, Uncharged: true}, ready)
}

func (c *Cluster) launchEtcd() *Daemon {
	c.t.Helper()
	return c.launchUncharged(c.answers(etcdAddress, "/health"), "etcd",
		"--data-dir="+clusterDir+"etcd", "--logger=zap",
		"--listen-client-urls=http://"+etcdAddress, "--advertise-client-urls=http://"+etcdAddress,
		"--listen-peer-urls=http://127.0.0.1:2380",
		// Its first act is to wait for an election, in which it stands alone.
		"--heartbeat-interval=20", "--election-timeout=100")
}

func (c *Cluster) launchAPIServer(flags []string) *Daemon {
	c.t.Helper()
	c.Node.WriteFile(clusterDir+"audit.yaml", auditPolicy)
	return c.launchUncharged(c.answersTLS(apiAddress+":443", "/readyz"), append([]string{
		"kube-apiserver", "--etcd-servers=http://" + etcdAddress,
		"--bind-address=" + apiAddress, "--advertise-address=" + apiAddress, "--secure-port=443",
		// Endpoints may not be on loopback.
		"--service-cluster-ip-range=" + serviceRange, "--endpoint-reconciler-type=none",
		"--tls-cert-file=" + clusterDir + "apiserver.crt", "--tls-private-key-file=" + clusterDir + "apiserver.key",
		"--client-ca-file=" + clusterDir + "ca.crt",
		"--authorization-mode=Node,RBAC", "--enable-admission-plugins=NodeRestriction", "--allow-privileged",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=" + clusterDir + "accounts.key",
		"--service-account-signing-key-file=" + clusterDir + "accounts.key",
		"--kubelet-client-certificate=" + clusterDir + "apiserver.crt", "--kubelet-client-key=" + clusterDir + "apiserver.key",
		"--kubelet-certificate-authority=" + clusterDir + "ca.crt", "--kubelet-preferred-address-types=InternalIP",
		"--audit-policy-file=" + clusterDir + "audit.yaml", "--audit-log-path=" + auditLog,
		"--audit-log-maxsize=32", "--audit-log-maxbackup=1",
		// Else open watches hold up a Stop for a minute.
		"--shutdown-watch-termination-grace-period=1s", "--shutdown-send-retry-after",
	}, flags...)...)
}

func (c *Cluster) launchControllerManager() *Daemon {
	c.t.Helper()
	return c.launchUncharged(c.answersTLS(apiAddress+":10257", "/healthz"), append(componentArgs("kube-controller-manager", "controllers"),
		"--root-ca-file="+clusterDir+"ca.crt", "--service-account-private-key-file="+clusterDir+"accounts.key",
		"--flex-volume-plugin-dir="+clusterDir+"volumes", "--kube-api-qps=500", "--kube-api-burst=500")...)
}

func (c *Cluster) launchScheduler() *Daemon {
	c.t.Helper()
	return c.launchUncharged(c.answersTLS(apiAddress+":10259", "/readyz"), componentArgs("kube-scheduler", "scheduler")...)
}

func componentArgs(program, user string) []string {
	return []string{
		program, "--kubeconfig=" + clusterDir + user + ".conf", "--leader-elect=false", "--bind-address=" + apiAddress,
		"--tls-cert-file=" + clusterDir + "apiserver.crt", "--tls-private-key-file=" + clusterDir + "apiserver.key",
	}
}

// answersTLS is answers for HTTPS, as nobody. Polling with kubectl would slow the start.
func (c *Cluster) answersTLS(address, path string) func() error {
	c.t.Helper()
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(c.Node.ReadFile(clusterDir + "ca.crt")))
	client := c.Node.HTTPClient("tcp", address)
	transport := client.Transport.(*http.Transport)
	transport.TLSClientConfig, transport.DisableKeepAlives = &tls.Config{RootCAs: roots}, false
	return func() error {
		_, err := fetch(client, "https://"+address+path)
		if err == nil {
			client.CloseIdleConnections()
		}
		return err
	}
}

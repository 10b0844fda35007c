//go:build daemons

package platforms

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

const containerdTOML = `version = 3

[plugins."io.containerd.cri.v1.images".pinned_images]
sandbox = %q

[plugins."io.containerd.cri.v1.runtime".containerd.runtimes.runc.options]
SystemdCgroup = true

[plugins."io.containerd.cri.v1.runtime".cni]
bin_dirs = ["/usr/lib/cni"]`

const podNetwork = `{"cniVersion": "1.0.0", "name": "pods", "plugins": [
  {"type": "bridge", "ipam": {"type": "host-local", "subnet": "10.244.0.0/24"}}]}`

// The thresholds and the collection of images are the kubelet's defaults.
const kubeletConfig = `apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
cgroupDriver: systemd
resolvConf: ""
# For the slow clock.
nodeLeaseDurationSeconds: 16
tlsCertFile: %[1]skubelet.crt
tlsPrivateKeyFile: %[1]skubelet.key
authentication: {x509: {clientCAFile: %[1]sca.crt}}`

// kubernetes has its kubelet in the guest, and its control plane in the node around that.
type kubernetes struct{ cluster *daemons.Cluster }

func (k kubernetes) start(g guest, w workload) {
	g.Helper()
	// Past the scheduler, which would hold it until the taint of the incident before has gone.
	spec := corev1.PodSpec{NodeName: daemons.NodeName, Containers: []corev1.Container{{Name: "main", Image: w.image, Args: strings.Fields(w.args)}}}
	if w.hostPath != "" {
		spec.Volumes = []corev1.Volume{{Name: "host", VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: w.hostPath}}}}
		spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "host", MountPath: "/host"}}
	}
	manifest, err := json.Marshal(corev1.Pod{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}, ObjectMeta: metav1.ObjectMeta{Name: w.name}, Spec: spec})
	nodetest.Check(g, err)
	nodetest.Check(g, k.cluster.TryApply(string(manifest)))
}

func (k kubernetes) kubectl(g guest, args ...string) string {
	g.Helper()
	output, err := k.cluster.TryKubectl(args...)
	nodetest.Check(g, err)
	return output
}

func (k kubernetes) awaitDown(g guest, w workload) {
	g.Helper()
	g.await(func() error {
		if got := k.kubectl(g, "get", "pod", w.name, "--output=jsonpath={.status.phase} {.status.reason}"); got != "Failed Evicted" {
			return fmt.Errorf("%s is %s, want Failed Evicted", w.name, got)
		}
		return nil
	})
}

func (k kubernetes) pull(g guest, image string) {
	g.Helper()
	g.run("ctr --namespace=k8s.io images pull --plain-http " + image)
}

func (kubernetes) hasImage(g guest, image string) bool {
	g.Helper()
	return g.run("ctr --namespace=k8s.io images list --quiet name=="+image) != ""
}

func (kubernetes) agentLog(g guest) (string, error) {
	return g.try("tail --lines=60 /var/log/pods/evictd_*/evictd/*.log; journalctl --unit=kubelet --grep=eviction --lines=30")
}

func (k kubernetes) join(g guest) {
	g.Helper()
	g.relay(strings.TrimPrefix(daemons.APIServerURL, "https://"))
	for _, name := range []string{"ca.crt", "kubelet.conf", "kubelet.crt", "kubelet.key"} {
		g.write(daemons.CredentialsDir+name, g.node.ReadFile(daemons.CredentialsDir+name))
	}
	g.installContainerd()
	g.write("/etc/containerd/config.toml", fmt.Sprintf(containerdTOML, g.registry.Push(daemons.Image{Name: "pause:1"})))
	g.write("/etc/cni/net.d/pods.conflist", podNetwork)
	g.write(daemons.KubeletConfigFile, fmt.Sprintf(kubeletConfig, daemons.CredentialsDir))
	g.run("install /share/kubelet /usr/bin/; ip address add " + daemons.KubeletAddress + " dev eth0; systemctl start containerd")
	g.run(fmt.Sprintf("systemd-run --unit=kubelet kubelet --config=%s --kubeconfig=%skubelet.conf --hostname-override=%s --node-ip=%s",
		daemons.KubeletConfigFile, daemons.CredentialsDir, daemons.NodeName, daemons.KubeletAddress))
	k.cluster.AwaitNode()
}

// installChart follows the manual, but enforces at once.
func (k kubernetes) installChart(g guest) {
	g.Helper()
	g.run("ctr --namespace=k8s.io images import /share/evictd-image.tar")
	nodetest.Check(g, g.node.Share("../../deploy/helm/evictd", "/run/chart"))
	k.kubectl(g, "create", "namespace", "evictd")
	k.kubectl(g, "label", "namespace", "evictd", "pod-security.kubernetes.io/enforce=privileged")
	helm := k.cluster.Command("install", "evictd", "/run/chart", "--namespace=evictd", "--set=image.tag=test,dryRun=false")
	helm.Args[0] = "helm"
	g.node.Run(helm)
	k.kubectl(g, "rollout", "status", "--namespace=evictd", "daemonset/evictd", "--timeout="+node.Patience().String())
}

func TestKubernetes(t *testing.T) {
	n := newNode(t)
	k := kubernetes{daemons.StartControlPlane(t, n)}
	g := boot(t, n, slowClock, "tcp:"+daemons.KubeletAddress+":10250-:10250")
	k.join(g)
	g.run("mkdir /srv/uploads")

	s := site{
		guest: g, platform: k, rate: "20Mi", disk: "/", hostPath: "/srv/uploads",
		cgroup: `/kubepods.slice/kubepods-besteffort.slice/kubepods-besteffort-pod\w+.slice/cri-containerd-\w+.scope`,
	}
	s.startBystander()
	k.installChart(g)
	s.runIncidents()
	if events := k.kubectl(g, "get", "events", "--all-namespaces", "--field-selector=source=kubelet,reason=Evicted", "--output=name"); events != "" {
		t.Errorf("the kubelet evicted: %s", events)
	}
}

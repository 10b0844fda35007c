//go:build daemons

package cluster

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// Where the kubelet has its things once it has moved. Its usual directory stays behind.
const (
	movedRoot    = "/var/lib/distribution/kubelet"
	movedSocket  = "/run/distribution/cri.sock"
	movedDropIns = "/run/distribution/conf.d"
)

// TestFindsTheKubelet follows one kubelet from the usual place to another.
func TestFindsTheKubelet(t *testing.T) {
	f := newFixture(t, node.Config{Memory: 2 * node.GiB, Disks: []node.Disk{{Size: 768 * node.MiB}}}, daemons.ClusterConfig{
		Kubelet: map[string]any{"evictionHard": map[string]string{"memory.available": "50Mi", "nodefs.available": "1Mi"}},
	})
	f.run("ThresholdsFollowARestart", thresholdsFollowARestart)
	if t.Failed() {
		return // The others need the kubelet to have moved.
	}
	f.run("CommandLineAgreesWithConfigz", commandLineAgreesWithConfigz)
	f.run("WrongPathsEvictNobodyForDisk", wrongPathsEvictNobodyForDisk)
}

// followingFlags name no path of the kubelet's, and no threshold.
func followingFlags(kubeconfig string, more ...string) []string {
	return append([]string{
		"--runtime=kubernetes", "--kubeconfig=" + kubeconfig, "--config=" + shippedDir + "/config.yaml", "--reserve-size=0",
		"--eviction-pressure-transition-period=0s", "--eviction-pressure-recovery-period=0s", "--keep-images=" + daemons.HogImage,
	}, more...)
}

// awaitThresholds waits until the agent has just these, and no warning.
func (f *fixture) awaitThresholds(want string) {
	f.t.Helper()
	nodetest.Eventually(f.t, func() error {
		var status struct {
			Signals []struct {
				Thresholds []struct{ Signal, Setting string }
			}
			Warnings []string
		}
		f.agent.Decode("/v1/status", &status)
		var got []string
		for _, signal := range status.Signals {
			for _, threshold := range signal.Thresholds {
				got = append(got, threshold.Signal+"<"+threshold.Setting)
			}
		}
		if slices.Sort(got); strings.Join(got, " ") != want || len(status.Warnings) > 0 {
			return fmt.Errorf("the thresholds are %v with the warnings %q, want %s", got, status.Warnings, want)
		}
		return nil
	})
}

// checked is what "evictd check" has learned.
type checked struct {
	Kubelet    string
	Thresholds []struct{ Signal, Kind, Value, Backstop string }
	Settings   []struct{ Name, Value, Origin string }
	Warnings   []string
}

func (f *fixture) check(flags []string) (report checked) {
	f.t.Helper()
	output := f.Node.Run(node.Cmd(append([]string{"evictd", "check", "--output=json"}, flags...)...))
	nodetest.Check(f.t, json.Unmarshal([]byte(output), &report))
	return report
}

// editKubeletFile removes the keys whose value is nil.
func (f *fixture) editKubeletFile(edits map[string]any) {
	var config map[string]any
	nodetest.Check(f.t, json.Unmarshal([]byte(f.Node.ReadFile(daemons.KubeletConfigFile)), &config))
	for key, value := range edits {
		if config[key] = value; value == nil {
			delete(config, key)
		}
	}
	f.Node.WriteFile(daemons.KubeletConfigFile, f.encode(config))
}

func thresholdsFollowARestart(t *testing.T, f *fixture) {
	// The kubelet runs on as it was, so only its own word is right. When it restarts, it has the default
	// thresholds and signs its own certificate.
	f.editKubeletFile(map[string]any{"evictionHard": nil, "tlsCertFile": nil, "tlsPrivateKeyFile": nil})
	f.agent = agenttest.Start(t, f.Node, followingFlags(f.kubeconfig)...)
	f.awaitThresholds("allocatableMemory.available<250Mi imagefs.available<2% imagefs.inodesFree<2% memory.available<250Mi " +
		"nodefs.available<2%+1Mi nodefs.inodesFree<2% pid.available<5%")
	agenttest.WantText(t, f.check(followingFlags(f.kubeconfig)).Kubelet, ":10250/configz")

	f.Node.WriteFile(movedDropIns+"/10-pool.conf",
		"apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\nevictionHard: {memory.available: 70Mi, imagefs.available: null}")
	f.Node.Run(node.Cmd("ln", "--symbolic", "--force", daemons.ContainerdSocket, movedSocket))
	f.Kubelet.RestartWith("--root-dir", movedRoot, "--config-dir="+movedDropIns, "--container-runtime-endpoint=unix://"+movedSocket,
		"--eviction-soft=pid.available<1%", "--eviction-soft-grace-period=pid.available=1m")
	f.awaitThresholds("allocatableMemory.available<270Mi imagefs.available<2% imagefs.inodesFree<7% memory.available<270Mi " +
		"nodefs.available<12% nodefs.inodesFree<7% pid.available<5% pid.available<6%")
	agenttest.WantText(t, f.agent.Stderr(), "rootDir="+movedRoot)
}

func commandLineAgreesWithConfigz(t *testing.T, f *fixture) {
	var asked checked
	nodetest.Eventually(t, func() error {
		if asked = f.check(followingFlags(f.kubeconfig)); !strings.HasSuffix(asked.Kubelet, "/configz") {
			return fmt.Errorf("a kubelet that signed its own certificate was not asked: %+v", asked)
		}
		return nil
	})

	// Each of these names the node, and would come before the real one.
	f.Node.Run(node.Shell("cp --force /bin/sh /run/distribution/kubelet"))
	decoy := []string{"/run/distribution/kubelet", "-c", "echo ready; while sleep 1; do :; done", "kubelet", "--hostname-override=" + daemons.NodeName, "--root-dir=/decoy"}
	for _, command := range []node.Command{
		node.Cmd(decoy...).As(1000),
		node.Cmd(append([]string{"unshare", "--pid", "--fork", "--kill-child"}, decoy...)...),
		node.Cmd(append([]string{"sh", "-ec", `cd /sys/fs/cgroup; [ ! -d pids ] || cd pids; mkdir -p kubepods/tenant; echo $$ >kubepods/tenant/cgroup.procs; exec "$@"`, "sh"}, decoy...)...),
	} {
		tenant := f.Node.Start(command)
		defer tenant.Signal(syscall.SIGKILL)
		tenant.WaitOutput("ready")
	}

	// The role of an earlier release.
	f.Apply(`{"apiVersion": "v1", "kind": "List", "items": [
		{"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "earlier"}},
		{"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": "earlier"},
			"rules": [{"apiGroups": [""], "resources": ["nodes"], "verbs": ["get"]}]},
		{"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRoleBinding", "metadata": {"name": "earlier"},
			"roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "earlier"}, "subjects": [{"kind": "ServiceAccount", "name": "earlier", "namespace": "default"}]}]}`)
	read := f.check(followingFlags(f.Kubeconfig("default", "earlier")))
	agenttest.WantText(t, read.Kubelet, fmt.Sprintf("the command line and files of kubelet (PID %d)", f.Kubelet.PID()))
	if !slices.Equal(read.Thresholds, asked.Thresholds) || len(read.Warnings) > 0 {
		t.Errorf("the command line gives %+v and the warnings %q, and /configz gives %+v", read.Thresholds, read.Warnings, asked.Thresholds)
	}
	// The kubelet's name for the socket is a link to the usual one.
	agenttest.WantText(t, fmt.Sprint(read.Settings), "{rootDir "+movedRoot+" kubelet}", "{containerRuntimeEndpoint "+daemons.ContainerdSocket+" kubelet}")
	agenttest.WantText(t, fmt.Sprint(f.check(followingFlags(f.kubeconfig, "--root-dir=/var/lib/kubelet")).Warnings), "is not the kubelet's, which is")
	// As in a pod that mounts only the usual directory.
	hidden := []string{"unshare", "--mount", "sh", "-ec", `mount -t tmpfs none /var/lib/distribution; exec evictd check "$@"`, "sh"}
	agenttest.WantText(t, f.Node.Run(node.Cmd(append(hidden, followingFlags(f.kubeconfig)...)...)), "is not mounted where the agent runs")
}

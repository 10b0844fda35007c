//go:build daemons

package daemons_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

const staticPod = `
apiVersion: v1
kind: Pod
metadata: {name: static}
spec:
  hostNetwork: true
  containers: [{name: main, image: "` + daemons.HogImage + `"}]
`

// The pod borrows the node's kubectl, which finds its way as any client in a cluster does.
const manifests = `
apiVersion: v1
kind: ServiceAccount
metadata: {name: visitor}
---
apiVersion: v1
kind: Pod
metadata: {name: visitor}
spec:
  hostNetwork: true
  serviceAccountName: visitor
  restartPolicy: Never
  containers:
    - name: main
      image: ` + daemons.HogImage + `
      command: [/run/tools/bin/kubectl, auth, whoami]
      volumeMounts:
        - {name: tools, mountPath: /run/tools, mountPropagation: HostToContainer}
        - {name: lib, mountPath: /lib}
        - {name: lib64, mountPath: /lib64}
  volumes:
    - {name: tools, hostPath: {path: /run/tools}}
    - {name: lib, hostPath: {path: /lib}}
    - {name: lib64, hostPath: {path: /lib64}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: no-secrets}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [secrets]}]
  validations: [{expression: "false"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: no-secrets}
spec: {policyName: no-secrets, validationActions: [Deny]}
`

func TestCluster(t *testing.T) {
	n := daemons.NewNode(t, node.Config{})
	c := timed(t, func() *daemons.Cluster {
		return daemons.StartCluster(t, n, daemons.ClusterConfig{Kubelet: map[string]any{"maxPods": 7}})
	})
	var self corev1.Node
	c.Get(&self, "node", daemons.NodeName)
	if capacity := self.Status.Capacity; capacity.Pods().Value() != 7 || capacity.Memory().Value() != node.GiB {
		t.Errorf("capacity %v, want 7 pods and the node's 1Gi", capacity)
	}

	n.WriteFile(daemons.StaticPodDir+"/static.yaml", staticPod)
	c.Apply(manifests)
	c.WaitOutput("visitor", "system:serviceaccount:default:visitor")
	c.WaitOutput("static-node", "holding")
	c.WaitReady("static-node")
	t.Logf("working set: %d MiB", *c.Summary().Node.Memory.WorkingSetBytes/node.MiB)
	nodetest.Eventually(t, func() error {
		_, err := c.TryKubectl("create", "secret", "generic", "some", "--dry-run=server")
		if !strings.Contains(fmt.Sprint(err), "no-secrets") {
			return errors.Join(errors.New("the policy has not refused"), err)
		}
		return nil
	})

	timed(t, func() *daemons.Daemon {
		c.APIServer.Restart()
		return c.APIServer
	})
	if _, err := c.TryKubectl("--kubeconfig", c.Kubeconfig("default", "visitor"), "get", "pods"); err == nil {
		t.Error("an account with no role listed pods")
	}
	nodetest.Eventually(t, func() error {
		requests := c.Requests("default", "visitor")
		for _, r := range requests {
			if r.Verb == "list" && r.Resource == "pods" && r.Code == http.StatusForbidden {
				return nil
			}
		}
		return fmt.Errorf("no refused list among %+v", requests)
	})
}

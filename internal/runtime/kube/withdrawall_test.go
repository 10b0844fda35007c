package kube

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestWithdrawAllReachesEveryMarkedNode(t *testing.T) {
	nodeWith := func(name, taint string, condition corev1.NodeConditionType) corev1.Node {
		return corev1.Node{
			TypeMeta: metav1.TypeMeta{Kind: "Node", APIVersion: "v1"}, ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec:   corev1.NodeSpec{Taints: []corev1.Taint{{Key: taint, Effect: corev1.TaintEffectNoSchedule}}},
			Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: condition}}},
		}
	}
	nodes := []corev1.Node{
		nodeWith("deleted", "evictd/drain", "Ready"), nodeWith("failing", "evictd/drain", "Ready"), nodeWith("foreign", "theirs", "Ready"),
		nodeWith("reported", "theirs", "EvictdDiskPressure"), nodeWith("tainted", autoscalerTaintPrefix+diskTaint, "Ready"),
	}
	var mu sync.Mutex
	var patched []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch name := strings.TrimPrefix(r.URL.Path, "/api/v1/nodes/"); {
		case r.URL.Path == "/api/v1/nodes":
			// One node a page.
			i, _ := strconv.Atoi(r.FormValue("continue"))
			page := corev1.NodeList{TypeMeta: metav1.TypeMeta{Kind: "NodeList", APIVersion: "v1"}, Items: nodes[i : i+1]}
			if i+1 < len(nodes) {
				page.Continue = strconv.Itoa(i + 1)
			}
			_ = json.NewEncoder(w).Encode(page)
		case name == "deleted":
			w.WriteHeader(http.StatusNotFound)
		case name == "failing":
			w.WriteHeader(http.StatusForbidden)
		case r.Method == http.MethodPatch:
			mu.Lock()
			defer mu.Unlock()
			patched = append(patched, name)
		default:
			_ = json.NewEncoder(w).Encode(nodes[slices.IndexFunc(nodes, func(n corev1.Node) bool { return n.Name == name })])
		}
	}))
	defer server.Close()
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	check(t, os.WriteFile(kubeconfig, fmt.Appendf(nil,
		`{"current-context": "a", "contexts": [{"name": "a", "context": {"cluster": "a"}}], "clusters": [{"name": "a", "cluster": {"server": %q}}]}`, server.URL), 0o600))

	if err := WithdrawAll(t.Context(), kubeconfig); err == nil || !strings.Contains(err.Error(), "node failing") {
		t.Errorf("got %v, want the error of the node that fails", err)
	}
	mu.Lock()
	defer mu.Unlock()
	slices.Sort(patched)
	if want := []string{"reported/status", "tainted", "tainted/status"}; !slices.Equal(patched, want) {
		t.Errorf("patched %q, want %q", patched, want)
	}
}

//go:build daemons

package cluster

import (
	"net/http"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
)

func byHandHeedsDisruptionBudgets(t *testing.T, f *fixture) {
	like := replicaSetOf(hogPod("logger", ""), 1)
	f.create(&appsv1.DaemonSet{
		TypeMeta: metav1.TypeMeta{APIVersion: "apps/v1", Kind: "DaemonSet"}, ObjectMeta: like.ObjectMeta,
		Spec: appsv1.DaemonSetSpec{Selector: like.Spec.Selector, Template: like.Spec.Template},
	})
	f.launch(hogPod("guarded", ""), hogPod("forced", "--ignore-term"))
	f.forbidDisruption("guarded")
	f.forbidDisruption("forced")
	logger := f.WaitReady(f.pods("--selector=app=logger")[0].Name).Name
	a := f.startAgent()
	a.AwaitPods("forced", "guarded", logger)

	code, answer := a.Post(0, "/v1/evictions", `{"pod": "guarded", "gracePeriodNanoseconds": 0}`)
	if agenttest.WantText(t, answer, "disruption budget"); code != http.StatusTooManyRequests {
		t.Errorf("the answer has code %d, want 429", code)
	}
	a.WantEvicted()
	agenttest.WantExit(t, f.Node.Start(node.Cmd("evictd", "evict", "--force", "forced")), 0)

	drain := f.Node.Start(node.Cmd("evictd", "drain")).WaitOutput("Will try default/guarded again")
	f.awaitStanding("evictd/drain:NoSchedule")
	f.wantUntouched("guarded")
	f.Kubectl("delete", "poddisruptionbudget", "guarded")
	agenttest.WantExit(t, drain, 0, "Evicted default/guarded.", "it belongs to DaemonSet/default/logger")
	f.awaitGone("forced", "guarded")
	f.wantUntouched(logger)
	a.WantEvicted("forced", "guarded")

	agenttest.WantExit(t, f.Node.Start(node.Cmd("evictd", "undrain")), 0)
	f.awaitStanding("")
}

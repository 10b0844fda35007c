//go:build daemons

package cluster

import (
	"encoding/json"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node/nodetest"
)

// operatorKind defines one of the Prometheus Operator's kinds, with any content.
func operatorKind(kind string) string {
	return fmt.Sprintf(`{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "%[2]s.monitoring.coreos.com"},
		"spec": {"group": "monitoring.coreos.com", "scope": "Namespaced", "names": {"kind": %[1]q, "plural": %[2]q}, "versions": [{"name": "v1",
		"served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}}}]}}`,
		kind, strings.ToLower(kind)+"s")
}

// scrapeAsThePodMonitorSays does the Operator's part: it finds the pod and its port, and gives
// Prometheus the relabelings and the rules of the release.
func scrapeAsThePodMonitorSays(t *testing.T, f *fixture) daemons.Prometheus {
	var monitor struct {
		Spec struct {
			Selector            struct{ MatchLabels labels.Set }
			PodMetricsEndpoints []struct {
				Port, Path  string
				Relabelings []struct {
					Action, TargetLabel, Replacement string
					SourceLabels                     []string
				}
			}
		}
	}
	f.Get(&monitor, "podmonitor", chartName, "--namespace="+chartNamespace)
	endpoint := monitor.Spec.PodMetricsEndpoints[0]
	pods := f.pods("--namespace="+chartNamespace, "--selector="+monitor.Spec.Selector.MatchLabels.String())
	if len(pods) != 1 {
		t.Fatalf("the PodMonitor selects %d pods", len(pods))
	}
	ports := pods[0].Spec.Containers[0].Ports
	port := slices.IndexFunc(ports, func(p corev1.ContainerPort) bool { return p.Name == endpoint.Port })
	if port < 0 {
		t.Fatalf("no port is called %s among %v", endpoint.Port, ports)
	}

	type object = map[string]any
	var relabelings []object
	for _, r := range endpoint.Relabelings {
		relabeling := object{"action": r.Action, "target_label": r.TargetLabel, "source_labels": r.SourceLabels}
		if r.Replacement != "" {
			relabeling["replacement"] = r.Replacement
		}
		relabelings = append(relabelings, relabeling)
	}
	var rule struct{ Spec json.RawMessage }
	f.Get(&rule, "prometheusrule", chartName, "--namespace="+chartNamespace)
	f.Node.WriteFile("/run/rules.json", string(rule.Spec))
	config, err := yaml.Marshal(object{
		"global": object{"scrape_interval": "1s", "evaluation_interval": "1s"}, "rule_files": []string{"/run/rules.json"},
		"scrape_configs": []object{{
			"job_name": chartNamespace + "/" + chartName, "metrics_path": endpoint.Path, "relabel_configs": relabelings,
			"static_configs": []object{{
				"targets": []string{net.JoinHostPort(pods[0].Status.PodIP, strconv.Itoa(int(ports[port].ContainerPort)))},
				"labels":  object{"__meta_kubernetes_pod_node_name": pods[0].Spec.NodeName},
			}},
		}},
	})
	nodetest.Check(t, err)
	return daemons.StartPrometheus(f.t, f.Node, string(config))
}

func wantAlertsToSeeTheAgent(t *testing.T, prometheus daemons.Prometheus) {
	defer prometheus.Stop()
	const query = `ALERTS{alertname="EvictdPressureLasts", condition="DiskPressure", instance="` + daemons.NodeName + `"}` +
		` and on (instance) up{job="evictd"} == 1 unless on () ALERTS{alertname="EvictdNotScraped"}`
	nodetest.Eventually(t, func() error {
		var answer struct{ Result []any }
		if err := prometheus.Get("query", url.Values{"query": {query}}, &answer); err != nil || len(answer.Result) > 0 {
			return err
		}
		return fmt.Errorf("no series answers %s", query)
	})
}

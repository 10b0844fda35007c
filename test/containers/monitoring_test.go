//go:build daemons

package containers

import (
	"encoding/json"
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

const (
	monitoringDir = "/run/monitoring"

	monitoringScrapes = `
global: {scrape_interval: 200ms, evaluation_interval: 200ms}
rule_files: [` + monitoringDir + `/alerts.yaml]
scrape_configs: [{job_name: evictd, static_configs: [{targets: ["127.0.0.1:10290"]}]}]
`
	// A hook, and a threshold on each resource, bring out the series that depend on them.
	monitoredSettings = `
evictionHard: {memory.available: 700Mi, nodefs.available: 1Mi, nodefs.inodesFree: "10", pid.available: "10"}
hooks: [{name: broken, when: [eviction], command: [/bin/false]}]
`
)

type alertRule struct{ Alert, Expr string }

func TestAlertsAndDashboardOnARealPrometheus(t *testing.T) {
	n := daemons.NewNode(t, node.Config{})
	shipped, err := filepath.Abs("../../deploy/monitoring")
	nodetest.Check(t, err)
	nodetest.Check(t, n.Share(shipped, monitoringDir))
	n.WriteFile("/run/config.yaml", monitoredSettings)
	a := agenttest.Start(t, n, "--config=/run/config.yaml")
	p := scraper{daemons.StartPrometheus(t, n, monitoringScrapes), time.Now().Truncate(time.Second)}

	var file struct{ Groups []struct{ Rules []alertRule } }
	nodetest.Check(t, yaml.Unmarshal([]byte(n.ReadFile(monitoringDir+"/alerts.yaml")), &file))
	var rules []alertRule
	for _, group := range file.Groups {
		rules = append(rules, group.Rules...)
	}
	n.Run(node.Cmd("promtool", "check", "rules", "--lint-fatal", monitoringDir+"/alerts.yaml"))
	n.Run(node.Cmd("promtool", "test", "rules", monitoringDir+"/alerts_test.yaml"))
	wantEachAlertTestedBothWays(t, rules, n.ReadFile(monitoringDir+"/alerts_test.yaml"))

	p.await(t, "evictd_build_info")
	leaker := a.Run("leaker", "-- hog --memory 128Mi --memory-rate 4Mi")
	p.await(t, `evictd_threshold_forecast_seconds{signal="memory.available"}`)
	leaker.Signal(syscall.SIGTERM)
	leaker.Wait()
	agenttest.WantVictim(t, a.Run("grower", "-- hog --memory max --memory-rate "+agenttest.Pace(256*node.MiB)), "memory.available")
	p.await(t, `ALERTS{alertname="EvictdEvicted", alertstate="firing", signal="memory.available"}`)
	p.await(t, `ALERTS{alertname="EvictdHookFailed", alertstate="firing", hook="broken"}`)
	p.await(t, `ALERTS{alertname="EvictdPressureLasts", alertstate="pending", condition="MemoryPressure"}`)
	// No eviction gives back what a process of the host holds.
	n.Start(node.Cmd("hog", "--memory", fmt.Sprint(*a.Status().Signal("memory.available").Available-650*node.MiB)))
	p.await(t, `ALERTS{alertname="EvictdEvictingNobody", alertstate="pending", signal="memory.available"}`)

	// The rules' own tests make their series up, so a wrong name or label would pass them.
	selector := regexp.MustCompile(`\b(up|evictd_\w+)\b(\{[^}]*\})?`)
	for _, rule := range rules {
		selectors := selector.FindAllString(rule.Expr, -1)
		if len(selectors) == 0 {
			t.Errorf("%s reads no metric of the agent", rule.Alert)
		}
		for _, series := range selectors {
			if err := p.hasData(series); err != nil {
				t.Errorf("%s: %v", rule.Alert, err)
			}
		}
	}
	p.wantDashboardFilled(t, n.ReadFile(monitoringDir+"/dashboard.json"))
}

func wantEachAlertTestedBothWays(t *testing.T, rules []alertRule, text string) {
	t.Helper()
	var file struct {
		Tests []struct {
			Cases []struct {
				Alertname string
				Alerts    []any `yaml:"exp_alerts"`
			} `yaml:"alert_rule_test"`
		}
	}
	nodetest.Check(t, yaml.Unmarshal([]byte(text), &file))
	fires, quiet := map[string]bool{}, map[string]bool{}
	for _, test := range file.Tests {
		for _, c := range test.Cases {
			if len(c.Alerts) > 0 {
				fires[c.Alertname] = true
			} else {
				quiet[c.Alertname] = true
			}
		}
	}
	for _, rule := range rules {
		if !fires[rule.Alert] || !quiet[rule.Alert] {
			t.Errorf("%s needs a test in which it fires, and one in which it does not", rule.Alert)
		}
	}
}

// scraper asks about all the time since Prometheus began, as a graph does.
type scraper struct {
	daemons.Prometheus
	began time.Time
}

func (p scraper) hasData(query string) error {
	var data struct{ Result []struct{ Values [][2]any } }
	err := p.Get("query_range", url.Values{
		"query": {query}, "start": {p.began.Format(time.RFC3339)}, "end": {time.Now().Format(time.RFC3339Nano)}, "step": {"100ms"},
	}, &data)
	if err != nil {
		return err
	}
	for _, series := range data.Result {
		if slices.ContainsFunc(series.Values, func(sample [2]any) bool { return sample[1] != "NaN" }) {
			return nil
		}
	}
	return fmt.Errorf("no data for %s", query)
}

func (p scraper) await(t *testing.T, query string) {
	t.Helper()
	nodetest.Eventually(t, func() error { return p.hasData(query) })
}

func (p scraper) wantDashboardFilled(t *testing.T, text string) {
	t.Helper()
	var dashboard struct {
		Templating struct {
			List []struct{ Name, Type, Query string }
		}
		Panels []struct {
			Title   string
			Targets []struct{ Expr string }
		}
	}
	nodetest.Check(t, json.Unmarshal([]byte(text), &dashboard))

	variables := []string{"$__rate_interval", "1m"}
	for _, variable := range dashboard.Templating.List {
		if variable.Type == "datasource" {
			continue
		}
		call := regexp.MustCompile(`^label_values\((.+), (\w+)\)$`).FindStringSubmatch(variable.Query)
		if call == nil {
			t.Fatalf("cannot fill in $%s from %q", variable.Name, variable.Query)
		}
		var values []string
		nodetest.Check(t, p.Get("label/"+call[2]+"/values", url.Values{"match[]": {call[1]}}, &values))
		variables = append(variables, "$"+variable.Name, strings.Join(values, "|"))
	}

	if len(dashboard.Panels) == 0 {
		t.Error("the dashboard has no panel")
	}
	for _, panel := range dashboard.Panels {
		if len(panel.Targets) == 0 {
			t.Errorf("the panel %q has no query", panel.Title)
		}
		for _, target := range panel.Targets {
			p.await(t, strings.NewReplacer(variables...).Replace(target.Expr))
		}
	}
}

package cli

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/config"
	"github.com/evictd/evictd/internal/inspect"
	"github.com/evictd/evictd/internal/journal"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/sys/draw"
	"github.com/evictd/evictd/pod"
)

// suggested loads the rule that an explanation prints, and returns what it sets for the name.
func suggested(t *testing.T, explanation inspect.Explanation, name string) runtime.ContainerRule {
	t.Helper()
	page := &draw.Page{Width: 30}
	drawExplanation(page, explanation, true, time.Now())
	_, rule, _ := strings.Cut(page.String(), "\ncontainerRules:")
	rule, _, _ = strings.Cut(rule, "\n\n")
	file := filepath.Join(t.TempDir(), "config.yaml")
	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags := config.AddFlags(set)
	if err := os.WriteFile(file, []byte("containerRules:"+rule), 0o600); err != nil || set.Set("config", file) != nil {
		t.Fatal(err)
	}
	settings, err := flags.Load()
	if err != nil {
		t.Fatalf("%v, in:\n%s", err, page)
	}
	return settings.RuleFor(name, nil)
}

func TestExplainSuggestsARuleThatLoads(t *testing.T) {
	living := func(runtime, name string, places ...inspect.Place) inspect.Explanation {
		return inspect.Explanation{Pod: &inspect.Pod{Pod: pod.Pod{Ref: pod.Ref{Name: name}, Runtime: runtime}}, Places: places}
	}
	victim := func(uid string, code eviction.Code) inspect.Explanation {
		record := journal.Record{Ref: pod.Ref{Name: "db", Namespace: "docker", UID: uid}, Reason: &eviction.Reason{Code: code}}
		return inspect.Explanation{Evictions: []inspect.PastEviction{{Record: record}}}
	}
	const odd = `^a[1]*/b="c" #d,e|f$`
	containerUID := strings.Repeat("a", 64) + "-1"
	last := inspect.Place{Signal: eviction.PIDAvailable, Place: 1}
	moves := []inspect.Place{
		{Signal: eviction.MemoryAvailable, Place: 1, ByRequest: &inspect.Move{Value: 8 << 20}, ByPriority: &inspect.Move{Value: -2}},
		{Signal: eviction.NodeFsAvailable, Place: 1, ByRequest: &inspect.Move{Value: 5 << 20}, ByPriority: &inspect.Move{Value: -9}},
		{Signal: eviction.ImageFsAvailable, Place: 1, ByRequest: &inspect.Move{Value: 3 << 20}},
	}
	for what, c := range map[string]struct {
		explanation inspect.Explanation
		name        string
		want        runtime.ContainerRule
	}{
		"every move":        {living("docker", "db", moves...), "db", runtime.ContainerRule{Priority: new(int32(-2)), Requests: pod.Resources{Memory: 8 << 20, EphemeralStorage: 5 << 20}}},
		"no move":           {living("cri", odd, last), odd, runtime.ContainerRule{Protected: new(true)}},
		"a local pod":       {explanation: living("local", "db", last), name: "db"},
		"a Kubernetes pod":  {explanation: living("kubernetes", "db", last), name: "db"},
		"a victim":          {victim(containerUID, eviction.CodeRelief), "db", runtime.ContainerRule{Restart: new(true)}},
		"a victim by hand":  {explanation: victim(containerUID, eviction.CodeRequested), name: "db"},
		"a local pod's end": {explanation: victim("5c301025-8d61", eviction.CodeRelief), name: "db"},
	} {
		if got := suggested(t, c.explanation, c.name); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %+v", what, got)
		}
	}
}

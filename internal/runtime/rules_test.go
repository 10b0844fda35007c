package runtime

import (
	"reflect"
	"testing"

	"github.com/evictd/evictd/pod"
)

func TestRuleMatchesByNameLabelOrBoth(t *testing.T) {
	labels := map[string]string{"tier": "data", "source": "https://example.org/shop/db", "bare": ""}
	for rule, want := range map[ContainerRule]bool{
		{Name: "postgres*"}:                    true,
		{Name: "postgres"}:                     false,
		{Label: "tier=d*"}:                     true,
		{Label: "tier="}:                       false,
		{Label: "bare="}:                       true,
		{Label: "absent=*"}:                    false,
		{Label: "source=*/db"}:                 true,
		{Name: "postgres*", Label: "tier=*"}:   true,
		{Name: "postgres*", Label: "tier=web"}: false,
		{Name: "redis*", Label: "tier=data"}:   false,
	} {
		if got := rule.matches("postgres-1", labels); got != want {
			t.Errorf("name %q and label %q match: %t", rule.Name, rule.Label, got)
		}
	}
}

func TestFirstRuleThatSetsAFieldWins(t *testing.T) {
	settings := Settings{ContainerRules: []ContainerRule{
		{Name: "other", Priority: new(int32(9)), Pausable: new(true)},
		{Name: "db", Priority: new(int32(0)), Protected: new(false), Requests: pod.Resources{Memory: 1}},
		{Name: "*", Priority: new(int32(5)), Protected: new(true), Restart: new(true), Requests: pod.Resources{Memory: 2, EphemeralStorage: 3}},
	}}
	want := ContainerRule{Priority: new(int32(0)), Protected: new(false), Restart: new(true), Requests: pod.Resources{Memory: 1, EphemeralStorage: 3}}
	if got := settings.RuleFor("db", nil); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

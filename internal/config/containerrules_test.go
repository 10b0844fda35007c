package config

import (
	"strings"
	"testing"

	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/pod"
)

func TestContainerRulesAreReadAndShown(t *testing.T) {
	s := load(t, inFile(`
runtime: [docker]
containerRules:
  - name: "postgres*"
    label: tier=data
    priority: 0
    requests: {memory: 2Gi, ephemeral-storage: 10Gi}
    protected: false
    disposable: false
    pausable: true
    restart: true
  - {label: "role=a=b", protected: true, priority: }
`))
	equal(t, "rules", s.ContainerRules, []runtime.ContainerRule{
		{
			Name: "postgres*", Label: "tier=data", Priority: new(int32(0)), Requests: pod.Resources{Memory: 2 * gi, EphemeralStorage: 10 * gi},
			Protected: new(false), Disposable: new(false), Pausable: new(true), Restart: new(true),
		},
		{Label: "role=a=b", Protected: new(true)},
	})
	equal(t, "the first", effective(s, "containerRules[0]").Value,
		"name=postgres* label=tier=data priority=0 memory=2Gi ephemeral-storage=10Gi protected=false disposable=false pausable=true restart=true")
	expectWarnings(t, s.Warnings)
}

func TestBadContainerRulesNameTheFieldAndTheCause(t *testing.T) {
	for rule, want := range map[string]string{
		"priority: 1":                         ": give a name, a label or both",
		"name: db":                            ": the rule sets nothing",
		"name: , label: a=b, disposable: yes": ".name: ",
		"name: '', disposable: true":          ".name: the pattern is empty",
		"name: 'db[', protected: true":        `.name: "db[": syntax error in pattern`,
		"name: docker/db, protected: true":    `.name: "docker/db" has a slash`,
		"name: 'db,web', protected: true":     `.name: "db,web" looks like a list`,
		"name: '^db.*', protected: true":      `.name: "^db.*" looks like a list or a regular expression`,
		"name: tier=data, protected: true":    `.name: "tier=data" is not a name`,
		"label: tier, protected: true":        `.label: "tier" is not KEY=PATTERN`,
		"label: 'com.*=x', protected: true":   `.label: the key "com.*" must be spelt out`,
		"name: db, protect: true":             `.protect: unknown field; did you mean "protected"?`,
		"name: db, restart: always":           `.restart: "always"`,
		"name: db, priority: 2147483648":      `.priority: "2147483648" is out of range`,
		"name: db, requests: {cpu: 1}":        ".requests.cpu: unknown resource",
		"name: " + strings.Repeat("a", 1025):  `.name: "aaa`,
	} {
		expectError(t, prepare(t, inFile("containerRules: [{"+rule+"}]")), "config.yaml:1: containerRules[0]"+want)
	}
	expectError(t, prepare(t, inFile("containerRules:\n"+strings.Repeat("  - {name: a, priority: 1}\n", maxRules+1))), "257 rules, and the limit is 256")
}

func TestWarnsOfRuleFieldsWithoutEffect(t *testing.T) {
	for _, c := range [][3]string{
		{"docker", "protected: true, restart: true", "containerRules[0]: a protected or critical container is never"},
		{"docker", "priority: 2000000000, disposable: true", "containerRules[0]: a protected or critical container is never"},
		{"docker", "disposable: true, restart: true", "containerRules[0].restart: has no effect, as a disposable victim is removed"},
		{"cri", "restart: true", "containerRules[0].restart: has no effect without --runtime=docker"},
		{"local", "priority: 1", "containerRules: has no effect without --runtime=cri or docker or runc"},
	} {
		expectWarnings(t, load(t, inFile("containerRules: [{name: a, "+c[1]+"}]"), "--runtime="+c[0]).Warnings, c[2])
	}
}

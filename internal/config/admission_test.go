package config

import (
	"slices"
	"strings"
	"testing"
)

func TestRulesAreShownAsTheyWereRead(t *testing.T) {
	s := load(t, inFile(`
limitRanges:
  - {min: {memory: 16Mi}, max: {memory: 1Gi, ephemeral-storage: 2G}, allowedHostPorts: "80, 8000 - 8999"}
  - {namespace: "team-*", allowedHostPorts: []}
  - {user: "1000", defaultLimit: {memory: 1.5Gi}, allowedHostPorts: }
quotas:
  - user: root
  - {namespace: ci, pods: 0, memory: 4Gi, ephemeral-storage: 1Ti, hostPorts: 2}
`))
	for _, want := range [][2]string{
		{"limitRanges[0]", "every pod: min.memory=16Mi max.memory=1Gi max.ephemeral-storage=2G allowedHostPorts=[80 8000-8999]"},
		{"limitRanges[1]", "namespace team-*: allowedHostPorts=[]"},
		{"limitRanges[2]", "user 1000: defaultLimit.memory=1536Mi"},
		{"quotas[0]", "user 0: unlimited"},
		{"quotas[1]", "namespace ci: pods=0 memory=4Gi ephemeral-storage=1Ti hostPorts=2"},
	} {
		if !slices.Contains(s.Effective, Setting{want[0], want[1], "config.yaml"}) {
			t.Errorf("no %q in %q", want, s.Effective)
		}
	}
	expectWarnings(t, s.Warnings)
}

func TestBadRulesNameTheFieldAndTheCause(t *testing.T) {
	for content, want := range map[string]string{
		"quotas: {ci: {pods: 1}}":                                                "config.yaml:1: quotas: expected a list",
		"quotas: [{pods: 1}]":                                                    "quotas[0]: give a namespace, or a user",
		"quotas: [{namespace: a, user: root}]":                                   "not both",
		"quotas: [{namespace: a, pod: 1}]":                                       `quotas[0].pod: unknown field; did you mean "pods"?`,
		"quotas: [{namespace: a, pods: -1}]":                                     "is negative",
		"quotas: [{namespace: a, memory: 512}]":                                  `quotas[0].memory: "512" is in bytes`,
		"quotas: [{namespace: 'a,b'}]":                                           "is not one namespace or pattern",
		"quotas: [{namespace: '['}]":                                             "syntax error in pattern",
		"quotas: [{user: no-such-user}]":                                         `quotas[0].user: /etc/passwd has no user "no-such-user"`,
		"quotas: [" + strings.Repeat("{user: 0},", 257) + "]":                    "the limit is 256",
		"limitRanges: [{namespace: }]":                                           "limitRanges[0].namespace: expected a single value",
		"limitRanges: [{max: {cpu: 1}}]":                                         "unknown resource",
		"limitRanges: [{max: {memory: 0}}]":                                      "a limit cannot be 0",
		"limitRanges: [{defaultLimit: {memory: 1Mi}}]":                           "below 4Mi",
		"limitRanges: [{min: {memory: 2Gi}, max: {memory: 1Gi}}]":                "limitRanges[0].max.memory: 1Gi is below 2Gi",
		"limitRanges: [{allowedHostPorts: [80, 90-85]}]":                         `allowedHostPorts[1]: "90-85" is not a port`,
		"limitRanges: [{allowedHostPorts: [65536]}]":                             "is not a port",
		"limitRanges: [{allowedHostPorts: [" + strings.Repeat("1,", 257) + "]}]": "more than 256 ports",
		"quotaReservationPeriod: 0s":                                             "not from 1s to 1h",
	} {
		expectError(t, prepare(t, inFile(content)), want)
	}
}

func TestWarningsOfRulesThatDoNothing(t *testing.T) {
	expectWarnings(t, load(t, inFile(`quotas: [{user: "*", hostPorts: 1}, {user: root}]`)).Warnings,
		"quotas[0].hostPorts has no effect", "quotas[1] has no effect, as quotas[0] comes first and covers user 0")
	expectWarnings(t, load(t, inFile(`quotas: [{namespace: ci, pods: 1}]`)).Warnings, `no quota bounds "evictd run"`)
	expectWarnings(t, load(t, inFile(`quotas: [{namespace: ci, pods: 1}]`), "--runtime=kubernetes").Warnings, "no effect on Kubernetes pods")
}

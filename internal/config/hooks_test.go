package config

import (
	"strings"
	"testing"
)

func TestBadHooksNameTheFieldAndTheCause(t *testing.T) {
	for hooks, want := range map[string]string{
		`[{name: a, when: eviction, command: "notify --loud"}]`:                                                "hooks[0].command: no shell is used",
		`[{name: a, when: evicted, command: [x]}]`:                                                             `did you mean "eviction"`,
		`[{name: a, when: eviction}]`:                                                                          "exactly one of command and url",
		`[{name: a, when: before-eviction, command: [x]}, {name: b, when: before-eviction, command: [x]}]`:     "another hook runs before an eviction",
		`[{name: a, command: [x]}]`:                                                                            "exactly one of when and reclaims",
		`[{when: eviction, command: [x]}]`:                                                                     "give the hook a name",
		`[{name: a, when: eviction, url: example.org/hook}]`:                                                   "hooks[0].url: it is not an http",
		`[{name: a, reclaims: nodefs, command: [x]}]`:                                                          "hooks[0].reclaims: unknown value",
		`[{name: a, when: eviction, command: [x], timeout: 1h}]`:                                               "longer than 10m",
		`[&h {name: a, when: eviction, command: [x]}, *h]`:                                                     `another hook is called "a"`,
		`[{name: a, reclaims: pid.available, command: [x]}, {name: b, reclaims: pid.available, command: [x]}]`: "another hook reclaims pid.available",
	} {
		if _, err := prepare(t, inFile("hooks: "+hooks)).Load(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", hooks, err, want)
		}
	}
}

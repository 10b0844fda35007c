package config

import (
	"strings"
	"testing"
)

func expectError(t *testing.T, flags *Flags, want string) {
	t.Helper()
	if _, err := flags.Load(); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("error:\n got %v\nwant %s", err, want)
	}
}

func TestBadFlagsNameTheFlagAndTheCause(t *testing.T) {
	for _, c := range [][2]string{
		{"--eviction-hard=memory.availble<1Gi", `"memory.availble": unknown signal; did you mean "memory.available"?`},
		{"--eviction-hard=nodefs.inodesfree<5%", `did you mean "nodefs.inodesFree"?`},
		{"--eviction-hard=data.available<5%", "needs --filesystem data=PATH"},
		{"--eviction-hard=cpu<5%", "unknown signal; expected one of memory.available, "},
		{"--eviction-hard=memory.available", "in a shell, quote it"},
		{"--eviction-hard=memory.available=1Gi", `write "memory.available<1Gi"`},
		{"--eviction-hard=memory.available<=1Gi", `takes "<", not "<="`},
		{"--eviction-hard=memory.available>1Gi", `takes "<", not ">"`},
		{"--eviction-hard=memory.stall<40%", `takes ">", not "<"`},
		{"--eviction-hard=memory.stall>1Gi", "is a percentage with no cap"},
		{"--eviction-hard=memory.stall>40%:1Gi", "is a percentage with no cap"},
		{"--eviction-hard=memory.available<1Gi,memory.available<2Gi", "duplicate key"},
		{"--eviction-hard=memory.available<", `"" is not a quantity`},
		{"--eviction-hard=memory.available<Mi", `"Mi" is not a quantity`},
		{"--eviction-hard=memory.available<500mb", `"memory.available": "500mb" is not a quantity; did you mean "500Mi"?`},
		{"--eviction-hard=memory.available<2 GiB", `did you mean "2Gi"?`},
		{"--eviction-hard=memory.available<500m", `"500m" is in thousandths of a byte; did you mean "500Mi"?`},
		{"--eviction-hard=memory.available<2000m", `did you mean "2000Mi"?`},
		{"--eviction-hard=memory.available<0.1", "not a whole number of bytes"},
		{"--eviction-hard=memory.available<0", "write 0% to turn the threshold off"},
		{"--eviction-hard=memory.available<-1Gi", `"-1Gi" is negative`},
		{"--eviction-hard=memory.available<-5%", `"-5%" is negative`},
		{"--eviction-hard=memory.available<8Ei", "overflows"},
		{"--eviction-hard=memory.available<99999999999999999999", "overflows"},
		{"--eviction-hard=memory.available<1e999999999", "out of range"},
		{"--eviction-hard=memory.available<1e-999999999", "out of range"},
		{"--eviction-hard=memory.available<101%", "above 100%"},
		{"--eviction-hard=memory.available<NaN%", "not a percentage"},
		{"--eviction-hard=memory.available<1Gi:10%", "not a percentage"},
		{"--eviction-hard=memory.available<10%:5%", `the cap "5%" is not a quantity`},
		{"--eviction-hard=memory.available<10%:0", "both be above zero"},
		{"--eviction-hard=memory.available<1\x1b[2J", `"1\x1b[2J"`},
		{"--eviction-hard=pid.available<1.5", `"1.5" is not a whole number`},
		{"--eviction-hard=nodefs.inodesFree<5%:500m", `"500m" is not a whole number`},
		{"--eviction-soft=memory.available<1Gi", `"memory.available": a soft threshold needs a grace period`},
		{"--eviction-soft-grace-period=memory.available=90", `has no unit; did you mean "90s"?`},
		{"--eviction-soft-grace-period=memory.available=-1s", "is negative"},
		{"--eviction-soft-grace-period=memory.available<1m", `takes "="`},
		{"--eviction-minimum-reclaim=memory.available=0%", "must be above zero"},
		{"--eviction-minimum-reclaim=memory.stall=5%", "takes no minimum reclaim"},
		{"--eviction-max-pod-grace-period=3000000000", "overflows"},
		{"--eviction-max-pod-grace-period=1.5", "not a whole number"},
		{"--eviction-pressure-transition-period=9999999h", "out of range"},
		{"--enforce-node-allocatable=pods,none", "must stand alone"},
		{"--docker-endpoint=tcp://127.0.0.1:2375", "is not on this host"},
		{"--disposable-containers=ci-[", "syntax error in pattern"},
		{"--image-gc-high-threshold=101", "not from 0 to 100"},
		{"--memory-taint-effect=NoExecute", "unknown value"},
		{"--runtime=sytemd", `did you mean "systemd"?`},
		{"--runtime=", "no runtime"},
		{"--filesystem=/srv", "not NAME=VALUE"},
		{"--filesystem=Data=/srv", "lower-case"},
		{"--filesystem=nodefs=/srv", "taken by the built-in signal"},
		{"--filesystem=pid=/srv", "taken by the built-in signal"},
		{"--filesystem=history=/srv", "taken by one of the agent's own sources"},
		{"--filesystem=data=", "the path is empty"},
		{"--state-dir=~/state", "not expanded"},
		{"--state-dir=/a\nb", "control character"},
		{"--socket=/" + strings.Repeat("s", 107), "too long: 108 bytes"},
		{"--run-dir=/" + strings.Repeat("r", 100), "too long"},
		{"--node-cgroup=/a/../..", "not a cgroup"},
		{"--node-cgroup=/sys/fs/cgroup/a", "includes the mount point"},
		{"--listen=10290", "not HOST:PORT"},
		{"--listen=:99999", "from 0 to 65535"},
		{"--hostname-override=a/b", "not a host name"},
		{"--dry-run=maybe", "neither true nor false"},
		{"--log-level=warning", "unknown value"},
		{"--memory-accounting=workingset", `did you mean "workingSet"?`},
		{"--config=absent.yaml", `"absent.yaml": no such file`},
		{"--config-dir=absent", `"absent": no such file`},
	} {
		flag, _, _ := strings.Cut(c[0], "=")
		flags := prepare(t, nil, c[0])
		expectError(t, flags, c[1])
		expectError(t, flags, flag)
	}
}

func TestBadFilesNameTheLineFieldAndCause(t *testing.T) {
	for _, c := range [][2]string{
		{"\nevictionHrad: {}", `:2: evictionHrad: unknown field; did you mean "evictionHard"?`},
		{"state-dir: /s", `:1: state-dir: unknown field; did you mean "stateDir"?`},
		{"evictionHard:\n  memory.available: 500mb", `:2: evictionHard["memory.available"]: "500mb" is not a quantity`},
		{"evictionHard:\n  memory.available:", `:2: evictionHard["memory.available"]: expected a single value, found nothing`},
		{"evictionHard: memory.available<1Gi", `:1: evictionHard: expected a map of key: value pairs, found "memory.available<1Gi"`},
		{"evictionHard: {pid.available: 1e999999999}", `:1: evictionHard["pid.available"]: "1e999999999" is out of range`},
		{"evictionSoft: {pid.available: 5%}", `:1: evictionSoft["pid.available"]: a soft threshold needs a grace period`},
		{"dryRun: true\ndryRun: false", ":2: dryRun: duplicate key, first given on line 1"},
		{`{"evictionHard": {"pid.available": 1, "pid.available": 2}}`, `:1: evictionHard["pid.available"]: duplicate key`},
		{"dryRun: true\n---\ncountSwap: true", ":3: a second document"},
		{"- dryRun", ": expected a map of key: value pairs, found a list"},
		{"dryRun: [", ": not valid YAML or JSON"},
		{"\x00\x01", ": not valid YAML or JSON"},
		{"[a]: b", ":1: a key must be plain text"},
		{"logLevel: [info]", ":1: logLevel: expected a single value, found a list"},
		{"kind: Pod", `:1: kind: unknown value "Pod"`},
		{"apiVersion: evictd/v2", `:1: apiVersion: unknown version "evictd/v2"`},
		{"apiVersion: kubelet.config.k8s.io/v1beta1", `:1: apiVersion: "kubelet.config.k8s.io/v1beta1" needs the line`},
		{kubeletHeader + "evictionhard: {}", `:3: evictionhard: unknown field; did you mean "evictionHard"?`},
		{"systemdPods: [{priority: 1}]", ":1: systemdPods[0]: give exactly one of unit and cgroup"},
		{"systemdPods: [{unit: a.service, cgroup: /a}]", ":1: systemdPods[0]: give exactly one"},
		{"systemdPods: [{units: a.service}]", `:1: systemdPods[0].units: unknown field; did you mean "unit"?`},
		{"systemdPods: [{unit: nginx}]", `:1: systemdPods[0].unit: "nginx" has no unit type`},
		{"systemdPods: [{unit: 'a[.service'}]", `:1: systemdPods[0].unit: "a[.service": syntax error in pattern`},
		{"systemdPods: [{cgroup: /}]", ":1: systemdPods[0].cgroup: the root cgroup"},
		{"systemdPods: [{cgroup: /a, priority: 2147483648}]", `:1: systemdPods[0].priority: "2147483648" is out of range`},
		{"systemdPods: [{cgroup: /a, requests: {memory: 500m}}]", `:1: systemdPods[0].requests.memory: "500m" is in thousandths`},
		{"systemdPods: [{cgroup: /a, charge: [tmp]}]", `:1: systemdPods[0].charge[0]: "tmp" is not an absolute path`},
		{"systemdPods: [{cgroup: /a, charge: [/%h]}]", `:1: systemdPods[0].charge[0]: "/%h" has an unknown specifier`},
	} {
		expectError(t, prepare(t, inFile(c[0])), "config.yaml"+c[1])
	}
}

func TestAnOverriddenValueIsStillChecked(t *testing.T) {
	expectError(t, prepare(t, files{"conf.d/a.conf": "logLevel: loud"}, "--log-level=info"), "conf.d/a.conf:1: logLevel")
}

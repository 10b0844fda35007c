package config

import (
	"testing"
	"time"
)

const (
	kubeletHeader = "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n"
	workingSet    = "selects the working set"
)

func TestAKubeletFileKeepsTheKubeletsMeanings(t *testing.T) {
	s := load(t, inFile(kubeletHeader+`
authentication: {anonymous: {enabled: false}}
imageGCHighThresholdPercent: 85
dryRun: true
evictionPressureTransitionPeriod: 0s
evictionHard: {nodefs.available: "5%", imagefs.available: 0%, containerfs.available: 1%}
evictionSoft: {memory.available: 1Gi}
evictionSoftGracePeriod: {memory.available: 1m}`))
	equal(t, "thresholds", listed(s), []string{"memory.available soft 1Gi config.yaml", "nodefs.available hard 5% config.yaml"})
	equal(t, "working set", s.WorkingSet, true)
	equal(t, "transition period", s.Policy.TransitionPeriod, 5*time.Minute)
	equal(t, "maximum grace", s.Policy.MaxPodGrace, 0)
	equal(t, "dry run", s.DryRun, false)
	expectWarnings(t, s.Warnings, "dryRun: ignored", "0s means the default of 5m", "no settings for containerfs",
		"dropped: memory.available<100Mi, nodefs.inodesFree<5%, imagefs.inodesFree<5%;", "evictionMaxPodGracePeriod is 0", workingSet)
}

func TestKubeletLoadOrder(t *testing.T) {
	const pids = "evictionHard: {pid.available: 5%}\n"
	defaults := listed(load(t, nil))
	for name, c := range map[string]struct {
		files    files
		args     []string
		want     []string
		warnings []string
	}{
		"no evictionHard": {files: inFile(kubeletHeader), want: defaults, warnings: []string{workingSet}},
		"empty evictionHard": {
			files: inFile(kubeletHeader + "evictionHard: {}"), warnings: []string{"dropped", "no threshold is set", workingSet},
		},
		"merged defaults": {
			files: inFile(kubeletHeader + pids + "mergeDefaultEvictionSettings: true"),
			want:  append(defaults[:6:6], "pid.available hard 5% config.yaml"), warnings: []string{workingSet},
		},
		"a drop-in merges by key and null deletes": {
			files: files{"config.yaml": kubeletHeader, "conf.d/a.conf": kubeletHeader + "evictionHard: {pid.available: 5%, memory.available: null}"},
			want:  append(defaults[2:6:6], "pid.available hard 5% conf.d/a.conf"), warnings: []string{"dropped: memory.available<100Mi;", workingSet},
		},
		"a drop-in cannot merge the defaults": {
			files: files{"config.yaml": kubeletHeader + pids, "conf.d/a.conf": kubeletHeader + "mergeDefaultEvictionSettings: true"},
			want:  []string{"pid.available hard 5% config.yaml"}, warnings: []string{"no effect in a drop-in", "dropped", workingSet},
		},
		"only .conf is a drop-in": {
			files: files{"config.yaml": kubeletHeader, "conf.d/a.yaml": kubeletHeader + pids},
			want:  defaults, warnings: []string{"conf.d/a.yaml is ignored", workingSet},
		},
		"a flag replaces the map": {
			files: inFile(kubeletHeader + pids + "mergeDefaultEvictionSettings: true"), args: []string{"--eviction-hard=nodefs.available<1Gi"},
			want: []string{"nodefs.available hard 1Gi flag"}, warnings: []string{"dropped", workingSet},
		},
		"an own drop-in sets own fields": {
			files: files{"config.yaml": kubeletHeader, "conf.d/a.yaml": "memoryAccounting: available"}, want: defaults,
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := load(t, c.files, c.args...)
			equal(t, "thresholds", listed(s), c.want)
			expectWarnings(t, s.Warnings, c.warnings...)
		})
	}
}

func TestZeroFlagStaysZeroUnderAKubeletFile(t *testing.T) {
	s := load(t, inFile(kubeletHeader), "--eviction-pressure-transition-period=0s")
	equal(t, "transition period", s.Policy.TransitionPeriod, 0)
}

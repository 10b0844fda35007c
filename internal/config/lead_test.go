package config

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/runtime/kubelet"
)

const usualLead = "--kubelet-lead=memory.available=200Mi,nodefs.available=2%,nodefs.inodesFree=2%,imagefs.available=2%,imagefs.inodesFree=2%,pid.available=5%"

// beside loads an agent's flags next to a kubelet. The machine's own default file stays out of it.
func beside(t *testing.T, found kubelet.Findings, contents files, args ...string) *Settings {
	t.Helper()
	given := load(t, contents, append(args, "--runtime=kubernetes")...).given
	l := newLoader(0)
	l.given, l.found, l.fieldOf(&l.KubeletConfig).initial = given, found, "default.yaml"
	must(t, l.load(given.layers...))
	must(t, validate(&l.Settings))
	return &l.Settings
}

func withFile(content string, args ...string) kubelet.Findings {
	return kubelet.Findings{Startup: &kubelet.Startup{Source: "the files", Config: &kubelet.File{Source: "/k.yaml", Text: []byte(kubeletHeader + content)}, Args: args}}
}

func withConfigz(fields string) kubelet.Findings {
	return kubelet.Findings{Configz: &kubelet.File{Source: "https://node/configz", Text: []byte(`{"kubeletconfig": {` + fields + `}}`)}}
}

// levels leaves out the copy for allocatable memory.
func levels(s *Settings) string {
	var all []string
	for _, threshold := range s.Policy.Thresholds {
		if threshold.Signal != eviction.AllocatableMemoryAvailable {
			all = append(all, DescribeThreshold(eviction.ThresholdStatus{Threshold: threshold}))
		}
	}
	return strings.NewReplacer(".available", "", "Free", "").Replace(strings.Join(all, " "))
}

func TestThresholdsFollowTheKubelets(t *testing.T) {
	const (
		overDefaults = "memory<300Mi nodefs<12% nodefs.inodes<7% imagefs<17% imagefs.inodes<7% pid<5%"
		leadAlone    = "memory<200Mi nodefs<2% nodefs.inodes<2% imagefs<2% imagefs.inodes<2% pid<5%"
		soft         = "evictionSoft: {memory.available: 1Gi}\nevictionSoftGracePeriod: {memory.available: 2m}\nevictionMaxPodGracePeriod: 90"
	)
	for _, c := range []struct {
		name       string
		found      kubelet.Findings
		args, want string
	}{
		{"its defaults", withFile(""), "", overDefaults},
		{"it is unknown", kubelet.Findings{}, "", overDefaults},
		{"it has yet to be asked", kubelet.Findings{Pending: true}, "", leadAlone},
		{"it has none", withConfigz(""), "", leadAlone},
		{"it has turned them off", withFile("evictionHard: {nodefs.available: 0%, imagefs.available: 100%}"), "", leadAlone},
		{"it has some", withConfigz(`"evictionHard": {"nodefs.available": "5%", "imagefs.available": "5.5%"}`), "",
			"memory<200Mi nodefs<7% nodefs.inodes<2% imagefs<7.5% imagefs.inodes<2% pid<5%"},
		{"the units differ", withFile("evictionHard: {memory.available: 5%, nodefs.available: 1Gi, pid.available: 1000}"), "",
			"memory<5%+200Mi nodefs<2%+1Gi nodefs.inodes<2% imagefs<2% imagefs.inodes<2% pid<5%+1000"},
		{"no room is left", withFile("evictionHard: {pid.available: 96%}"), "", strings.Replace(leadAlone, "pid<5%", "pid<96%", 1)},
		{"the operator's win", withFile(""), "--eviction-hard=memory.available<1Gi,imagefs.available<0%",
			"memory<1Gi nodefs<12% nodefs.inodes<7% imagefs.inodes<7% pid<5%"},
		{"a lead of zero", withFile(""), "--kubelet-lead=memory.available=0,pid.available=0%", "memory<100Mi nodefs<12% nodefs.inodes<7% imagefs<17% imagefs.inodes<7%"},
		{"a soft one stays soft", withFile(soft), "", strings.Replace(overDefaults, " ", " memory<1224Mi for 2m0s ", 1)},
		{"the operator's soft one wins", withFile(soft), "--eviction-soft=memory.available<2Gi --eviction-soft-grace-period=memory.available=1m",
			strings.Replace(overDefaults, " ", " memory<2Gi for 1m0s ", 1)},
		{"a signal that is off has no soft one", withFile(soft), "--eviction-hard=memory.available<0%", strings.TrimPrefix(overDefaults, "memory<300Mi ")},
	} {
		t.Run(c.name, func(t *testing.T) {
			equal(t, "thresholds", levels(beside(t, c.found, nil, strings.Fields(usualLead+" "+c.args)...)), c.want)
		})
	}
	equal(t, "the pod's grace", beside(t, withFile(soft), nil, usualLead).Policy.MaxPodGrace, 90*time.Second)
	undone := files{"config.yaml": "evictionHard: {memory.available: 100Mi}", "conf.d/a.yaml": "evictionHard: null"}
	equal(t, "once a drop-in has undone the operator's", levels(beside(t, withFile(""), undone, usualLead)), overDefaults)
	equal(t, "with no lead", levels(beside(t, withConfigz(""), nil)), levels(load(t, nil)))
	equal(t, "with no kubelet's pods", levels(load(t, nil, usualLead)), levels(load(t, nil)))
}

func TestLeadIsAddedInBytesWhereTheUnitsDiffer(t *testing.T) {
	s := beside(t, withFile("evictionHard: {nodefs.available: 1Gi}"), nil, "--kubelet-lead=nodefs.available=25%")
	ours := threshold(s, eviction.NodeFsAvailable, false)
	equal(t, "it is a lead", ours.Lead, true)
	equal(t, "of 8Gi", [2]int64{ours.Value.Of(8 * gi), ours.Backstop.Of(8 * gi)}, [2]int64{3 * gi, gi})
	expectWarnings(t, s.backstopWarnings(nil))
}

func TestWrongLeadIsRefused(t *testing.T) {
	for lead, want := range map[string]string{
		"memory.stall: 5%": "takes no threshold on this signal", "containerfs.available: 1%": "takes no threshold on this signal",
		"nodefs.available: 2%:1Gi": "is no lead", "nodefs.available: 100%": "is no lead", "nodefs.available: -1Gi": "negative",
		"nodefs.availble: 1%": `did you mean "nodefs.available"`,
	} {
		_, err := prepare(t, inFile("kubeletLead: {"+lead+"}")).Load()
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "config.yaml:1: kubeletLead[") {
			t.Errorf("%s: got %v, want %q at its line", lead, err, want)
		}
	}
}

func TestNewsOfTheKubeletReloadsNothingElse(t *testing.T) {
	s := load(t, inFile("dryRun: true"), "--runtime=kubernetes", usualLead)
	must(t, os.WriteFile("config.yaml", []byte("dryRun: false"), 0o644))
	next, err := s.Beside(withFile("evictionHard: {memory.available: 800Mi}\ncontainerRuntimeEndpoint: /nowhere/cri.sock"))
	must(t, err)
	equal(t, "the dry run", next.DryRun, true)
	equal(t, "the threshold", threshold(next, eviction.MemoryAvailable, false).Value, eviction.Value{Quantity: 1000 * mi})
	equal(t, "what needs a restart", s.NeedingRestart(next), nil)
}

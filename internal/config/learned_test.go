package config

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/evictd/evictd/internal/runtime/kubelet"
)

func TestKubeletsFlagsOverrideItsDropInsAndFile(t *testing.T) {
	const defaults = "memory<100Mi nodefs<10% nodefs.inodes<5% imagefs<15% imagefs.inodes<5%"
	dropIns := []kubelet.File{
		{Source: "/1.conf", Text: []byte(kubeletHeader + "evictionHard: {memory.available: 1Gi, nodefs.available: null}")},
		{Source: "/2.conf", Text: []byte(kubeletHeader + "evictionHard: {memory.available: 2Gi}")},
	}
	for _, c := range []struct {
		name    string
		config  *kubelet.File
		dropIns []kubelet.File
		args    string
		want    string
	}{
		{"a file", withFile("").Startup.Config, nil, "--v 2 -v=2 --fail-swap-on --node-labels a=b --dry-run=nonsense", defaults},
		{"no file", nil, nil, "", ""},
		{"drop-ins", withFile("").Startup.Config, dropIns, "", "memory<2Gi nodefs.inodes<5% imagefs<15% imagefs.inodes<5%"},
		{"drop-ins alone", nil, dropIns, "", "memory<2Gi"},
		{"flags", withFile("mergeDefaultEvictionSettings: true").Startup.Config, dropIns, "--rotate-certificates --eviction_hard pid.available<9% --enforce-node-allocatable=", "pid<9%"},
		{"an empty flag", withFile("").Startup.Config, nil, "--eviction-hard=", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			theirs, err := loadStartup(kubelet.Startup{Config: c.config, DropIns: c.dropIns, Args: strings.Fields(c.args)})
			must(t, err)
			equal(t, "its thresholds", levels(&theirs.Settings), c.want)
		})
	}
}

func TestConfigzIsNotMergedWithTheDefaultsAgain(t *testing.T) {
	s := beside(t, withConfigz(`"mergeDefaultEvictionSettings": true, "evictionHard": {"pid.available": "9%"}`), nil)
	equal(t, "its thresholds", levels(&s.backstop.Settings), "pid<9%")
}

func TestSourceOfTheKubeletsSettings(t *testing.T) {
	none := kubeletHeader + "evictionHard: {}"
	both, broken, stale := withFile("evictionHard: {}"), withFile("evictionHard: {}"), withConfigz("")
	both.Configz, broken.Configz, stale.Trouble = withConfigz("").Configz, withConfigz("]").Configz, "it is down"
	lost := kubelet.Findings{Trouble: "it is down"}
	for _, c := range []struct {
		name         string
		found        kubelet.Findings
		contents     files
		args, source string
		warnings     []string
	}{
		{"its own word first", both, files{"default.yaml": none}, "", "https://node/configz", nil},
		{"then its files", broken, files{"default.yaml": none}, "", "the files", nil},
		{"then the default file", lost, files{"default.yaml": none}, "", "default.yaml", []string{"cannot tell whether the kubelet's settings are those of"}},
		{"a named file before all", both, files{"named.yaml": none}, "--kubelet-config=named.yaml", "named.yaml", nil},
		{"from before it stopped", stale, nil, "", "https://node/configz", []string{"it is down"}},
		{"nothing", lost, nil, "", "", []string{"cannot tell whether the kubelet would act first: it is down"}},
		{"nothing to follow", lost, nil, usualLead, "", []string{"added to its default thresholds: it is down"}},
		{"nothing that parses", withFile("evictionHard: {memory.available: lots}"), nil, "", "", []string{"/k.yaml:3: evictionHard"}},
		{"nothing yet", kubelet.Findings{Pending: true}, nil, usualLead, "", nil},
		{"turned off", both, nil, "--kubelet-config=", "", nil},
		{"turned off, with a lead", both, nil, "--kubelet-config= " + usualLead, "", []string{"--kubelet-config is empty"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := beside(t, c.found, c.contents, strings.Fields(c.args)...)
			dir, err := os.Getwd()
			must(t, err)
			equal(t, "the source", strings.TrimPrefix(s.KubeletSource, dir+"/"), c.source)
			expectWarnings(t, s.backstopWarnings(nil), c.warnings...)
		})
	}
}

func TestKubeletsPathsReplaceOnlyDefaults(t *testing.T) {
	found := withFile("containerRuntimeEndpoint: unix:///nowhere/file.sock", "--container-runtime-endpoint=unix:///var/run/nowhere/cri.sock")
	found.RootDir = "/nowhere/kubelet"
	split := withConfigz(`"containerRuntimeEndpoint": "unix:///nowhere/cri.sock", "imageServiceEndpoint": "unix:///nowhere/images.sock"`)
	for _, c := range []struct {
		found      kubelet.Findings
		args, want string
	}{
		{found, "", "/nowhere/kubelet /run/nowhere/cri.sock /run/nowhere/cri.sock"},
		{found, "--root-dir=/r --container-runtime-endpoint=/c", "/r /c /c"},
		{found, "--image-service-endpoint=/i", "/nowhere/kubelet /run/nowhere/cri.sock /i"},
		{split, "", "/var/lib/kubelet /nowhere/cri.sock /nowhere/images.sock"},
		{kubelet.Findings{}, "", "/var/lib/kubelet " + containerdSocket + " " + containerdSocket},
	} {
		s := beside(t, c.found, nil, strings.Fields(c.args)...)
		equal(t, "the paths with "+c.args, strings.Join([]string{s.RootDir, s.CRISocket, s.ImageSocket}, " "), c.want)
	}
	equal(t, "what check shows", effective(beside(t, found, nil), "rootDir"), Setting{"rootDir", "/nowhere/kubelet", "kubelet"})
}

// A kubelet starts with a duplicate key, which the agent refuses.
func TestUnreadableFilesOfTheKubeletBringNoGuessWhileItsAnswerCounts(t *testing.T) {
	const lead = "--kubelet-lead=imagefs.available=2%"
	found := withFile("evictionHard: {}\nmaxPods: 1\nmaxPods: 2")
	level := func(s *Settings) string { return regexp.MustCompile(`imagefs<\d+%`).FindString(levels(s)) }

	found.Early = true
	s := beside(t, found, nil, lead)
	equal(t, "pending before the answer", s.Kubelet.Pending, true)
	equal(t, "before the answer", level(s), "imagefs<2%")

	found.Early, found.FormerConfigz = false, withConfigz(`"imageGCHighThresholdPercent": 100`).Configz
	s = beside(t, found, nil, lead)
	equal(t, "after a restart", level(s), "imagefs<2%")
	equal(t, "images stay after a restart", s.KubeletGC.KubeletKeepsImages, true)
	equal(t, "the warning names the cause", strings.Contains(s.kubeletTrouble, "duplicate key"), true)

	readable := withFile("")
	readable.Early, readable.FormerConfigz = true, found.FormerConfigz
	s = beside(t, readable, nil, lead)
	equal(t, "pending with readable files", s.Kubelet.Pending, false)
	equal(t, "the source with readable files", s.KubeletSource, "the files")
}

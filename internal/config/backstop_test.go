package config

import (
	"os"
	"strings"
	"testing"
	"testing/fstest"
)

func TestWarnsWhereKubeletActsFirst(t *testing.T) {
	h := host{memory: 8 * gi, pids: 32768, root: fstest.MapFS{}, measureDisk: func(string) (int64, int64, error) { return 100 * gi, 1e6, nil }}
	for _, c := range []struct {
		name, kubelet, args string
		want                []string
	}{
		{"both have the defaults", "", "", []string{"memory.available<100Mi", "nodefs.available<10%", "nodefs.inodesFree<5%", "imagefs.available<15%", "imagefs.inodesFree<5%"}},
		{"the kubelet has none", "evictionHard: {}", "", nil},
		{"ours is above", "evictionHard: {memory.available: 400Mi}", "--eviction-hard=memory.available<500Mi", nil},
		{"ours is barely above", "evictionHard: {memory.available: 450Mi}", "--eviction-hard=memory.available<500Mi", []string{"active page cache"}},
		{"barely above, counted alike", "evictionHard: {memory.available: 450Mi}", "--eviction-hard=memory.available<500Mi --memory-accounting=workingSet", nil},
		{"a percentage of this host", "evictionHard: {memory.available: 10%}", "--eviction-hard=memory.available<800Mi", []string{"memory.available<10%"}},
		{"our cap undercuts it", "evictionHard: {nodefs.available: 10%}", "--eviction-hard=nodefs.available<20%:5Gi", []string{"the kubelet may act first, on the hard threshold nodefs.available<10%"}},
		{"only our nodefs is above", "evictionHard: {imagefs.available: 15%}", "--eviction-hard=nodefs.available<20%", []string{"if images have a disk of their own"}},
		{"we have none", "evictionHard: {pid.available: 5%}", "", []string{"pid.available<5%"}},
		{"ours is above but waits", "evictionHard: {pid.available: 5%}", "--eviction-soft=pid.available<9% --eviction-soft-grace-period=pid.available=1m", []string{"pid.available<5%"}},
		{"ours is above and waits less", "evictionHard: {}\nevictionSoft: {pid.available: 5%}\nevictionSoftGracePeriod: {pid.available: 2m}",
			"--eviction-soft=pid.available<9% --eviction-soft-grace-period=pid.available=1m", nil},
		{"another runtime", "evictionHard: {}\ncontainerRuntimeEndpoint: unix:///run/crio/crio.sock", "--container-runtime-endpoint=/c", []string{"set --container-runtime-endpoint"}},
		{"its runtime is adopted", "evictionHard: {}\ncontainerRuntimeEndpoint: unix:///run/crio/crio.sock", "", nil},
		{"the same runtime", "evictionHard: {}\ncontainerRuntimeEndpoint: unix:///var/run/containerd/containerd.sock", "", nil},
		{"a misplaced threshold", "evictionHard: {}\nmemory.available: 1Gi", "", []string{"this threshold is misplaced"}},
		{"a broken file", "evictionHard: [", "", []string{"cannot tell"}},
		{"a missing file", "", "--kubelet-config=absent.yaml", []string{"no such file"}},
		{"a file of another kind", "", "--kubelet-config=own.yaml", []string{"not a KubeletConfiguration"}},
		{"turned off", "", "--kubelet-config=", nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			contents := files{"kubelet.yaml": kubeletHeader + c.kubelet, "own.yaml": "dryRun: true"}
			s := load(t, contents, strings.Fields("--runtime=kubernetes --kubelet-config=kubelet.yaml "+c.args)...)
			expectWarnings(t, s.warningsFor(h), c.want...)
		})
	}
}

func backstopsOf(t *testing.T, s *Settings) string {
	t.Helper()
	var set []string
	for i, threshold := range s.Policy.Thresholds {
		if isOn(threshold.Backstop) {
			value := formatFor(threshold.Signal, threshold.Backstop)
			equal(t, "what check shows", s.Thresholds[i].Backstop, value)
			set = append(set, threshold.Kind()+" "+string(threshold.Signal)+"="+value)
		}
	}
	return strings.Join(set, ", ")
}

func TestBackstopIsTheKubeletsHardThresholdOnTheSameSignal(t *testing.T) {
	const softPIDs = "--eviction-soft=pid.available<20% --eviction-soft-grace-period=pid.available=1m"
	for _, c := range []struct{ name, kubelet, args, want string }{
		{"its defaults", "", "", "hard memory.available=100Mi, hard allocatableMemory.available=100Mi, hard nodefs.available=10%, " +
			"hard nodefs.inodesFree=5%, hard imagefs.available=15%, hard imagefs.inodesFree=5%"},
		{"it leaves allocatable alone", "evictionHard: {memory.available: 5%}\nenforceNodeAllocatable: [none]", "", "hard memory.available=5%"},
		{"another filesystem's is none", "evictionHard: {imagefs.available: 8%}", "", "hard imagefs.available=8%"},
		{"ours is soft", "evictionHard: {pid.available: '1024'}", softPIDs, "soft pid.available=1024"},
		{"its own is soft", "evictionHard: {}\nevictionSoft: {pid.available: 5%}\nevictionSoftGracePeriod: {pid.available: 2m}", softPIDs, ""},
		{"a stall", "evictionHard: {memory.stall: 60%}", "--eviction-hard=memory.stall>40%", ""},
		{"its pods are not ours", "", "--runtime=cri", ""},
		{"a broken file", "evictionHard: {memory.available: lots}", "", ""},
		{"a missing file", "", "--kubelet-config=absent.yaml", ""},
		{"turned off", "", "--kubelet-config=", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			args := append([]string{"--kubelet-config=kubelet.yaml"}, strings.Fields(c.args)...)
			if !strings.Contains(c.args, "--runtime") {
				args = append(args, "--runtime=kubernetes")
			}
			equal(t, "backstops", backstopsOf(t, load(t, files{"kubelet.yaml": kubeletHeader + c.kubelet}, args...)), c.want)
		})
	}
}

func TestReloadFollowsTheKubeletsFile(t *testing.T) {
	flags := prepare(t, nil, "--runtime=kubernetes", "--kubelet-config=kubelet.yaml")
	for _, value := range []string{"4%", "6%"} {
		must(t, os.WriteFile("kubelet.yaml", []byte(kubeletHeader+"evictionHard: {nodefs.available: "+value+"}"), 0o644))
		s, err := flags.Load()
		must(t, err)
		equal(t, "backstops", backstopsOf(t, s), "hard nodefs.available="+value)
	}
}

func TestRuntimeHints(t *testing.T) {
	const crio, podman = "/run/crio/crio.sock", "/run/podman/podman.sock"
	const rootless = "/run/user/1000/podman/podman.sock"
	for _, c := range []struct {
		present    []string
		args, want string
	}{
		{nil, "", ""},
		{[]string{containerdSocket}, "", "--runtime=local,cri"},
		{[]string{containerdSocket}, "--runtime=cri", ""},
		{[]string{containerdSocket, kubeletSocket}, "--runtime=cri", "--runtime=cri,kubernetes"},
		{[]string{containerdSocket, kubeletSocket}, "--runtime=kubernetes", ""},
		{[]string{crio}, "", "--runtime=local,cri --container-runtime-endpoint=unix://" + crio},
		{[]string{crio}, "--runtime=cri", "--container-runtime-endpoint=unix://" + crio},
		{[]string{containerdSocket, dockerSocket}, "", "--runtime=local,docker"},
		{[]string{containerdSocket, dockerSocket, criTasks}, "--runtime=docker", "--runtime=docker,cri"},
		{[]string{podman}, "", "--runtime=local,docker --docker-endpoint=unix://" + podman},
		{[]string{rootless}, "", "--runtime=local,docker --docker-endpoint=unix://" + rootless},
		{[]string{rootless}, "--runtime=docker --docker-endpoint=" + rootless, ""},
		{[]string{dockerSocket, podman}, "--runtime=docker", "--docker-endpoint=unix://" + dockerSocket + ",unix://" + podman},
		{[]string{dockerSocket, "/var" + dockerSocket}, "--runtime=docker --docker-endpoint=/var" + dockerSocket, ""},
		{[]string{runcRoot + "/web/state.json"}, "", "--runtime=local,runc"},
		{[]string{runcRoot + "/web/state.json", podmanState}, "", ""},
	} {
		root := fstest.MapFS{}
		for _, path := range c.present {
			root[path[1:]] = &fstest.MapFile{}
		}
		hints := load(t, nil, strings.Fields(c.args)...).runtimeHints(root)
		if _, got, _ := strings.Cut(strings.Join(hints, "\n"), ", add "); got != c.want {
			t.Errorf("with %q and %q: got %q, want the flags %q", c.present, c.args, hints, c.want)
		}
	}
}

func TestWarnsOfUnusedSettings(t *testing.T) {
	for args, want := range map[string][]string{
		"--nri-gate":                                              {"--nri-gate: has no effect without --runtime=cri"},
		"--nri-gate --runtime=cri":                                nil,
		"--nri-gate=false --image-gc-period=5m":                   nil,
		"--kubeconfig=/k --runtime=docker":                        {"without --runtime=kubernetes"},
		"--image-gc-high-threshold=90 --runtime=kubernetes":       nil,
		"--maximum-image-ttl-duration=9h --runtime=kubernetes":    {"left to the kubelet"},
		"--minimum-image-ttl-duration=1m --runtime=kubernetes":    nil,
		"--maximum-dead-containers=9 --runtime=kubernetes,docker": nil,
	} {
		expectWarnings(t, load(t, nil, strings.Fields(args)...).Warnings, want...)
	}
	expectWarnings(t, load(t, inFile("keepImages: [app]")).Warnings, "without --runtime=cri or docker")
	shared := inFile(kubeletHeader + "imageGCHighThresholdPercent: 90")
	expectWarnings(t, load(t, shared, "--runtime=kubernetes", "--memory-accounting=available").Warnings)
}

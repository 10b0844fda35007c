package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/evictd/evictd/internal/sys/document"
)

// fuzzFlags returns flags that name one file and one drop-in, and a function that writes those.
func fuzzFlags(f *testing.F) (flags *Flags, dir string, write func(t *testing.T, main, dropIn string)) {
	dir = f.TempDir()
	flags = AddFlags(pflag.NewFlagSet("", pflag.ContinueOnError))
	flags.uid, flags.config, flags.configDir = 0, filepath.Join(dir, "config.yaml"), filepath.Join(dir, "conf.d")
	if err := os.Mkdir(flags.configDir, 0o755); err != nil {
		f.Fatal(err)
	}
	return flags, dir, func(t *testing.T, main, dropIn string) {
		must(t, os.WriteFile(flags.config, []byte(main), 0o644))
		must(t, os.WriteFile(filepath.Join(flags.configDir, "a.conf"), []byte(dropIn), 0o644))
	}
}

// An error names the file. Settings that load are a valid policy, with absolute paths.
func FuzzLoad(f *testing.F) {
	flags, dir, write := fuzzFlags(f)
	// The input must not choose a further file to open.
	flags.layer.values["kubeletConfig"] = &document.Node{Kind: document.Scalar}
	f.Add(innerFields, "filesystems: {data: null}\nevictionHard: null\nhooks: null")
	f.Add("runtime: [cri, systemd]\nstateDir: s\nimageGCHighThresholdPercent: 90%\nlisten: ':1'", "runtime: null\ndockerEndpoints: a,b")
	f.Add("evictionSoft: {memory.stall: 40%}\nevictionSoftGracePeriod: {memory.stall: 1m}", "evictionMinimumReclaim: {nodefs.available: 1%:1Gi}")
	f.Add(kubeletHeader+"evictionHard: {pid.available: 5%}", kubeletHeader+"evictionHard: {pid.available: null}")
	f.Fuzz(func(t *testing.T, main, dropIn string) {
		write(t, main, dropIn)
		s, err := flags.Load()
		if err != nil {
			if !strings.HasPrefix(err.Error(), dir) {
				t.Fatalf("the error does not name the file: %v", err)
			}
			return
		}
		must(t, validate(s))
		equal(t, "thresholds shown", len(s.Thresholds), len(s.Policy.Thresholds))
		equal(t, "restarts for no change", s.NeedingRestart(s), nil)
		for _, path := range slices.Concat([]string{s.StateDir, s.RunDir, s.RootDir, s.Socket, s.CRISocket, s.NodeCgroup}, s.DockerSockets, s.RuncRoots) {
			if !filepath.IsAbs(path) || filepath.Clean(path) != path {
				t.Fatalf("the path %q is not absolute and clean", path)
			}
		}
	})
}

// Whatever the kubelet's file holds, the agent starts with a valid policy, and it warns if it cannot use the file.
func FuzzKubeletFile(f *testing.F) {
	flags, dir, write := fuzzFlags(f)
	path := filepath.Join(dir, "kubelet.yaml")
	for _, seed := range []string{
		"", "evictionHard: {memory.available: 5%, containerfs.available: 1Gi, memory.stall: 9%}\nmergeDefaultEvictionSettings: true",
		"evictionSoft: {pid.available: 10}\nevictionSoftGracePeriod: {pid.available: 1m}\nimageMinimumGCAge: 0s",
		"authentication: {anonymous: {enabled: false}}\ncontainerRuntimeEndpoint: unix:///c\nenforceNodeAllocatable: [none]", "evictionhard: [",
	} {
		f.Add(kubeletHeader + seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		write(t, "runtime: kubernetes\nkubeletConfig: kubelet.yaml\nevictionHard: {pid.available: 9%, memory.stall: 40%}", "")
		must(t, os.WriteFile(path, []byte(content), 0o644))
		s, err := flags.Load()
		must(t, err)
		must(t, validate(s))
		if warnings := s.backstopWarnings(nil); s.backstop == nil {
			expectWarnings(t, warnings, path)
		} else {
			must(t, validate(&s.backstop.Settings))
		}
	})
}

// Pairs that are accepted have distinct keys, and read back the same once joined.
func FuzzFlagPairs(f *testing.F) {
	for _, seed := range []string{"a=1,b = 2,,", "memory.available<1Gi, memory.stall>40%", "a==1", "=", "a=b=c", "a<=1", "a=1,a=2", "a= =1"} {
		f.Add(seed, false)
		f.Add(seed, true)
	}
	f.Fuzz(func(t *testing.T, flag string, thresholds bool) {
		form := pairs
		if thresholds {
			form = thresholdPairs
		}
		n := &document.Node{Source: "--flag"}
		if err := addPairs(n, flag, form); err != nil {
			if !strings.HasPrefix(err.Error(), "--flag: ") {
				t.Fatalf("the error does not name the flag: %v", err)
			}
			return
		}
		var items []string
		for _, child := range n.Children {
			if n.Get(child.Key) != child {
				t.Fatalf("%q is given twice", child.Key)
			}
			operator, _ := operatorFor(child.Key, form)
			items = append(items, child.Key+operator+child.Text)
		}
		again := &document.Node{Source: "--flag"}
		must(t, addPairs(again, strings.Join(items, ","), form))
		equal(t, "pairs", again, n)
	})
}

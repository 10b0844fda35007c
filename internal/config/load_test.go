package config

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/gc"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/stats"
)

const (
	mi = 1 << 20
	gi = 1 << 30
)

// files maps paths to contents. The path "config.yaml" becomes --config, and
// any under "conf.d" add --config-dir.
type files map[string]string

func inFile(content string) files { return files{"config.yaml": content} }

// prepare writes the files to a new working directory and parses the flags, as root.
func prepare(t *testing.T, contents files, args ...string) *Flags {
	t.Helper()
	t.Chdir(t.TempDir())
	t.Setenv(socketVariable, "")
	for name, content := range contents {
		must(t, os.MkdirAll(filepath.Dir(name), 0o755))
		must(t, os.WriteFile(name, []byte(content), 0o644))
		if name == "config.yaml" {
			args = append(args, "--config=config.yaml")
		} else if strings.HasPrefix(name, "conf.d/") {
			args = append(args, "--config-dir=conf.d")
		}
	}
	set := pflag.NewFlagSet("evictd", pflag.ContinueOnError)
	flags := AddFlags(set)
	flags.uid = 0
	must(t, set.Parse(args))
	return flags
}

func load(t *testing.T, contents files, args ...string) *Settings {
	t.Helper()
	s, err := prepare(t, contents, args...).Load()
	must(t, err)
	must(t, validate(s))
	return s
}

// validate holds all that these tests load to the core's own idea of a sound policy.
func validate(s *Settings) error {
	var names []string
	for _, fs := range s.Filesystems {
		names = append(names, fs.Name)
	}
	return s.Policy.Validate(names...)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func threshold(s *Settings, signal eviction.Signal, soft bool) eviction.Threshold {
	for _, t := range s.Policy.Thresholds {
		if t.Signal == signal && t.Soft == soft {
			return t
		}
	}
	return eviction.Threshold{}
}

// listed returns each threshold as "signal kind value origin".
func listed(s *Settings) []string {
	var lines []string
	for _, t := range s.Thresholds {
		lines = append(lines, strings.Join([]string{string(t.Signal), t.Kind, t.Value, t.Origin}, " "))
	}
	return lines
}

func effective(s *Settings, name string) Setting {
	if i := slices.IndexFunc(s.Effective, func(e Setting) bool { return e.Name == name }); i >= 0 {
		return s.Effective[i]
	}
	return Setting{}
}

// values strips the origins, so that settings from different sources compare equal.
func values(s *Settings) Settings {
	bare := *s
	bare.Thresholds, bare.Effective, bare.Warnings, bare.given = nil, nil, nil, nil
	return bare
}

func TestDefaultsApplyWithNoFileOrFlag(t *testing.T) {
	s := load(t, nil, "--hostname-override=Node-1")
	equal(t, "thresholds", listed(s), []string{
		"memory.available hard 100Mi default", "allocatableMemory.available hard 100Mi default",
		"nodefs.available hard 10% default", "nodefs.inodesFree hard 5% default",
		"imagefs.available hard 15% default", "imagefs.inodesFree hard 5% default",
	})
	equal(t, "settings", values(s), Settings{
		Policy:          eviction.Policy{Thresholds: s.Policy.Thresholds, MaxPodGrace: 30 * time.Second, TransitionPeriod: 5 * time.Minute},
		EventBufferSize: 1000, MemcgNotification: true,
		StateDir: "/var/lib/evictd", RunDir: "/run/evictd", Socket: "/run/evictd/evictd.sock",
		Listen: "127.0.0.1:10290", LogFormat: "text", LogLevel: "info",
		ReserveBytes: 32 << 20, MaxPause: 10 * time.Minute, CleanupAllowance: 16 << 20,
		KubeletConfig: "/var/lib/kubelet/config.yaml", ReservationPeriod: 30 * time.Second,
		Settings: runtime.Settings{
			Runtimes: []string{"local"}, NodeName: "node-1", NodeCgroup: "/", RootDir: "/var/lib/evictd",
			CRISocket: "/run/containerd/containerd.sock", ImageSocket: "/run/containerd/containerd.sock", NRISocket: "/run/nri/nri.sock",
			DockerSockets: []string{"/run/docker.sock"}, RuncRoots: []string{"/run/runc"}, MemoryTaintEffect: "PreferNoSchedule", EvictedPods: "delete",
			GC: gc.Policy{
				HighPercent: 85, LowPercent: 80, MinImageAge: 2 * time.Minute, MaxDead: -1, MaxDeadPerContainer: 1,
				ImagePeriod: 5 * time.Minute, ContainerPeriod: time.Minute,
			},
		},
	})
}

func TestFlagsAndFileSayTheSame(t *testing.T) {
	file := load(t, inFile(`
evictionHard: {data.available: 5%:1Gi, pid.available: 1000}
evictionSoft: {memory.stall: 40%}
evictionSoftGracePeriod: {memory.stall: 20s}
evictionMinimumReclaim: {data.available: 1%}
evictionMaxPodGracePeriod: 20
evictionPressureTransitionPeriod: 0s
enforceNodeAllocatable: [none]
localStorageCapacityIsolation: false
memoryAccounting: workingSet
countSwap: true
kernelMemcgNotification: false
filesystems: {data: /srv/data/}
runtime: [systemd, local]
hostnameOverride: n
nodeCgroup: /ci.slice/
rootDir: /r
stateDir: /s
runDir: /u
socket: /k
listen: ""
dryRun: true
logFormat: json
logLevel: debug
containerRuntimeEndpoint: unix:///c.sock
imageServiceEndpoint: /i.sock
nriGate: true
nriEndpoint: /n.sock
dockerEndpoints: [/d.sock, unix:///p.sock]
runcRoots: [/rr]
disposableContainers: [ci-*, job=*]
imageGCHighThresholdPercent: 70
imageGCLowThresholdPercent: 60
imageMinimumGCAge: 1m
imageMaximumGCAge: 1h
imageGCPeriod: 2s
keepImages: [postgres]
collectLocalImages: true
collectBuildCache: true
containerMinimumGCAge: 3s
maxDeadContainers: 9
maxDeadContainersPerContainer: 2
containerGCPeriod: 4s
reserveSize: 1Gi
kubeconfig: /kc
kubeletConfig: ""
memoryTaintEffect: NoSchedule
protectingNamespaces: [db-*]`))
	flags := load(t, nil, "--eviction-hard= data.available < 5%:1Gi ,,pid.available<5", "--eviction-hard=pid.available<1k",
		"--eviction-soft=memory.stall>40%", "--eviction-soft-grace-period=memory.stall=20s",
		"--eviction-minimum-reclaim=data.available=1%", "--eviction-max-pod-grace-period=20s",
		"--eviction-pressure-transition-period=0s", "--enforce-node-allocatable=none", "--local-storage-capacity-isolation=false",
		"--memory-accounting=workingSet", "--count-swap", "--kernel-memcg-notification=false", "--filesystem=data=/srv/data", "--runtime=systemd,local", "--runtime=local",
		"--hostname-override=n", "--node-cgroup=/ci.slice", "--root-dir=/r", "--state-dir=/s", "--run-dir=/u", "--socket=/k",
		"--listen=", "--dry-run", "--log-format=json", "--log-level=debug",
		"--container-runtime-endpoint=/c.sock", "--image-service-endpoint=unix:///i.sock", "--nri-gate", "--nri-endpoint=/n.sock",
		"--docker-endpoint=/d.sock", "--docker-endpoint=/p.sock", "--runc-root=/rr", "--disposable-containers=ci-*,job=*",
		"--image-gc-high-threshold=70%", "--image-gc-low-threshold=60", "--minimum-image-ttl-duration=1m", "--maximum-image-ttl-duration=1h",
		"--image-gc-period=2s", "--keep-images=postgres", "--collect-local-images", "--collect-build-cache",
		"--minimum-container-ttl-duration=3s", "--maximum-dead-containers=9", "--maximum-dead-containers-per-container=2",
		"--container-gc-period=4s", "--reserve-size=1Gi",
		"--kubeconfig=/kc", "--kubelet-config=", "--memory-taint-effect=NoSchedule", "--protecting-namespaces=db-*")
	equal(t, "flags", values(flags), values(file))
	equal(t, "data", threshold(file, "data.available", false), eviction.Threshold{
		Signal: "data.available", Value: eviction.Value{Fraction: 0.05, Quantity: gi}, MinimumReclaim: eviction.Value{Fraction: 0.01},
	})
	equal(t, "file", values(file), Settings{
		Policy:     eviction.Policy{Thresholds: file.Policy.Thresholds, MaxPodGrace: 20 * time.Second, IgnoreStorageLimits: true},
		WorkingSet: true, CountSwap: true, Filesystems: []stats.Watched{{Name: "data", Path: "/srv/data"}},
		RootDirGiven: true, StateDir: "/s", RunDir: "/u", Socket: "/k",
		DryRun: true, LogFormat: "json", LogLevel: "debug",
		ReserveBytes: gi, MaxPause: 10 * time.Minute, CleanupAllowance: 16 << 20,
		EventBufferSize: 1000, ReservationPeriod: 30 * time.Second,
		Settings: runtime.Settings{
			Runtimes: []string{"systemd", "local"}, NodeName: "n", NodeCgroup: "/ci.slice",
			RootDir: "/r", CRISocket: "/c.sock", ImageSocket: "/i.sock",
			NRIGate: true, NRISocket: "/n.sock", DockerSockets: []string{"/d.sock", "/p.sock"},
			RuncRoots: []string{"/rr"}, Disposable: []string{"ci-*", "job=*"}, Kubeconfig: "/kc",
			MemoryTaintEffect: "NoSchedule", EvictedPods: "delete", ProtectingNamespaces: []string{"db-*"}, GC: gc.Policy{
				HighPercent: 70, LowPercent: 60, MinImageAge: time.Minute, MaxImageAge: time.Hour, KeepImages: []string{"postgres"},
				LocalImages: true, BuildCache: true, MinContainerAge: 3 * time.Second, MaxDead: 9, MaxDeadPerContainer: 2,
				ImagePeriod: 2 * time.Second, ContainerPeriod: 4 * time.Second,
			},
		},
	})
}

func TestLaterSourcesWin(t *testing.T) {
	s := load(t, files{
		"config.yaml":           "evictionHard: {memory.available: 1Gi, nodefs.available: 1%, nodefs.inodesFree: 1%, pid.available: 1024}\nlogLevel: debug\nlogFormat: json",
		"conf.d/10-a.conf":      "evictionHard: {nodefs.available: 2%, data.available: 3%}\nlogLevel: warn",
		"conf.d/20/b.yaml":      "evictionHard: {nodefs.available: 4%, nodefs.inodesFree: null}\nlogFormat: null",
		"conf.d/..data/c.yaml":  "not: read",
		"conf.d/30-c.conf.orig": "not: read",
	}, "--eviction-hard=memory.available<2Gi,imagefs.available<0%,imagefs.inodesFree<100%", "--filesystem=data=/d")
	equal(t, "thresholds", listed(s), []string{
		"memory.available hard 2Gi flag", "allocatableMemory.available hard 2Gi flag",
		"nodefs.available hard 4% conf.d/20/b.yaml", "nodefs.inodesFree hard 5% default",
		"pid.available hard 1024 config.yaml", "data.available hard 3% conf.d/10-a.conf",
	})
	for _, want := range []Setting{
		{"logLevel", "warn", "conf.d/10-a.conf"}, {"logFormat", "text", "default"},
		{"filesystems.data", "/d", "flag"}, {"evictionHard.imagefs.available", "off", "flag"},
	} {
		equal(t, want.Name, effective(s, want.Name), want)
	}
	expectWarnings(t, s.Warnings, `"conf.d/30-c.conf.orig" is ignored`)
}

func TestLoadAgainSeesTheNewFile(t *testing.T) {
	flags := prepare(t, inFile("evictionHard: {pid.available: 5%}"), "--eviction-hard=memory.available<1Gi")
	first, err := flags.Load()
	must(t, err)
	must(t, os.WriteFile("config.yaml", []byte("dryRun: true"), 0o644))
	second, err := flags.Load()
	must(t, err)
	equal(t, "second", values(second), values(load(t, nil, "--dry-run", "--eviction-hard=memory.available<1Gi")))
	equal(t, "first", threshold(first, eviction.PIDAvailable, false).Value.Fraction, 0.05)
}

func TestSystemdPodsAreReadWithMergeKeys(t *testing.T) {
	s := load(t, inFile(`
runtime: systemd
systemdPods:
  - &build
    unit: build@*.service
    priority: "-10"
    requests: {memory: 2Gi, ephemeral-storage: 1G}
    gracePeriod: 0s
    charge: [/var/lib/build/%i/]
  - {unit: test-*, priority: 5, <<: *build}
  - cgroup: /batch.slice/*`))
	requests, charge := pod.Resources{Memory: 2 * gi, EphemeralStorage: 1e9}, []string{"/var/lib/build/%i"}
	equal(t, "pods", s.SystemdPods, []runtime.SystemdPod{
		{Unit: "build@*.service", Priority: -10, Requests: requests, Charge: charge},
		{Unit: "test-*", Priority: 5, Requests: requests, Charge: charge},
		{Cgroup: "/batch.slice/*", GracePeriod: 30 * time.Second},
	})
	expectWarnings(t, s.Warnings)
}

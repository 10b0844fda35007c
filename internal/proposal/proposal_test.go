package proposal

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/moby/sys/mountinfo"
	"github.com/spf13/pflag"

	"github.com/evictd/evictd/internal/config"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/runtime/docker"
	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/stats"
)

const mi, gi = 1 << 20, 1 << 30

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func givenBy(t testing.TB, args ...string) (given Given) {
	t.Helper()
	set := pflag.NewFlagSet("init", pflag.ContinueOnError)
	flags := config.AddFlags(set)
	err := set.Parse(args)
	check(t, err)
	given.Settings, given.Chosen, err = flags.LoadChosen()
	check(t, err)
	return given
}

func fileWith(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config.yaml")
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return "--config=" + path
}

func reading(available, capacity int64) stats.Reading {
	return stats.Reading{Time: 1000, Available: available, Capacity: capacity}
}

// dockerHost has 8Gi of memory, and a daemon with the containers.
func dockerHost(containers ...docker.ContainerFacts) Host {
	layout := runtime.Layout{Root: "/var/lib/docker", Images: "/var/lib/containerd"}
	return Host{
		Summary: stats.Summary{Memory: reading(6*gi, 8*gi), PIDs: reading(4e6, 4e6), Allocatable: stats.Reading{Absent: true}},
		Daemons: []Daemon{{Socket: "/run/docker.sock", Inventory: docker.Inventory{Namespace: "docker", Layout: layout, Containers: containers}}},
	}
}

// propose gives each of the paths a disk of 4000Gi, and has the rest share one.
func propose(t testing.TB, host Host, given Given, ownDisks ...string) Proposal {
	t.Helper()
	for _, w := range host.watched(given, "/var/lib") {
		f := stats.Filesystem{Name: w.Name, Path: w.Path, Mount: "/", Device: uint64(slices.Index(ownDisks, w.Path) + 2)}
		if w.Path != "" {
			f.Bytes, f.Inodes = reading(300*gi, 4000*gi), reading(2e8, 2e8)
		}
		host.Summary.Filesystems = append(host.Summary.Filesystems, f)
	}
	p, err := Propose(host, given)
	check(t, err)
	return p
}

func thresholdsOf(p Proposal) (all []string) {
	for _, s := range p.Settings.Thresholds {
		if s.YieldsTo == "" && s.CopiedFrom == "" {
			all = append(all, fmt.Sprint(s.Signal, "=", s.Value))
		}
	}
	return all
}

func wantText(t *testing.T, p Proposal, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(p.Text, part) {
			t.Errorf("no %q in:\n%s", part, p.Text)
		}
	}
}

func TestDockerHostGetsEveryRemedy(t *testing.T) {
	host := dockerHost(
		docker.ContainerFacts{Name: "shop-1", Image: "postgres:16", UnrotatedLog: true, LogBytes: mi},
		docker.ContainerFacts{Name: "web", Image: "nginx", UnrotatedLog: true, LogBytes: 600 * mi}, docker.ContainerFacts{Name: "proxy", LogBytes: gi},
	)
	host.Swap, host.OtherDisks = 2*gi, []string{"/srv"}
	p := propose(t, host, givenBy(t))
	want := []string{"memory.available=5%:1Gi", "memory.stall=10%", "nodefs.available=10%:20Gi", "nodefs.inodesFree=5%:500000", "pid.available=5%:2000"}
	if got := thresholdsOf(p); !slices.Equal(got, want) {
		t.Errorf("the thresholds are %q, want %q", got, want)
	}
	s := p.Settings
	if !slices.Equal(s.Runtimes, []string{"local", "docker"}) || s.TrimLogsTo != 10*mi || s.Policy.RecoveryPeriod != recoveryPeriod || s.CountSwap ||
		s.Policy.SingleProcessKill != "all" || !s.GC.BuildCache ||
		len(s.ContainerRules) != 1 || len(s.Warnings)+len(p.Warnings)+len(p.MetNow()) > 0 {
		t.Errorf("warnings %q, met %q:\n%s", s.Warnings, p.MetNow(), p.Text)
	}
	wantText(t, p, "never rotated: web (600Mi), shop-1 (1Mi).", "2Gi of swap", "Not watched: /srv.", "# 409.6Mi of 8Gi; 6Gi is left now",
		"- {name: shop-1, protected: true} # its image is postgres:16\n")

	again := propose(t, host, givenBy(t, fileWith(t, p.Text)))
	if !reflect.DeepEqual(again.Settings.Effective, s.Effective) || !slices.Equal(thresholdsOf(again), want) {
		t.Errorf("its own file gives other settings:\n%s", again.Text)
	}
}

func TestMemoryThresholdIsRaisedOnlyWhereThereIsRoom(t *testing.T) {
	for memory, want := range map[stats.Reading]string{
		reading(400*mi, 512*mi): "10%:100Mi", reading(gi, 3*gi/2): "10%:100Mi", reading(300*mi, 8*gi): "10%:100Mi", reading(2*gi, 512*gi): "5%:1Gi",
	} {
		p := propose(t, Host{Summary: stats.Summary{Memory: memory}}, givenBy(t))
		if got := thresholdsOf(p)[0]; got != "memory.available="+want || p.MetNow() != nil {
			t.Errorf("%d of %d Mi: %s, want %s; met: %q", memory.Available/mi, memory.Capacity/mi, got, want, p.MetNow())
		}
	}
	starved := propose(t, Host{Summary: stats.Summary{Memory: reading(50*mi, 8*gi)}}, givenBy(t))
	if want := []string{"memory.available<10%:100Mi (100Mi), with 50Mi left"}; !slices.Equal(starved.MetNow(), want) {
		t.Errorf("met: %q, want %q", starved.MetNow(), want)
	}
}

func TestEachOfTheDaemonsDisksIsWatchedOnce(t *testing.T) {
	for _, c := range []struct {
		args, ownDisks []string
		want           string
	}{
		{nil, []string{"/var/lib/containerd"}, "nodefs imagefs"},
		{nil, []string{"/var/lib/docker"}, "nodefs docker"},
		{[]string{"--runtime=docker"}, []string{"/var/lib/docker"}, "nodefs imagefs"},
		{[]string{"--filesystem=docker=/srv"}, []string{"/srv", "/var/lib/docker"}, "nodefs docker docker-2"},
	} {
		p := propose(t, dockerHost(), givenBy(t, c.args...), c.ownDisks...)
		var got []string
		for _, threshold := range thresholdsOf(p) {
			if name, capped := strings.CutSuffix(threshold, ".available=10%:20Gi"); capped {
				got = append(got, name)
			}
		}
		if strings.Join(got, " ") != c.want || p.Settings.Warnings != nil {
			t.Errorf("%q with %q apart: %q, want %q; %q", c.args, c.ownDisks, got, c.want, p.Settings.Warnings)
		}
	}
}

func TestDataRootOutsideTheUnitsSandboxIsWarnedOf(t *testing.T) {
	host := dockerHost()
	host.Daemons[0].Layout.Root = "/var/lib/docker-data"
	if p := propose(t, host, givenBy(t)); len(p.Warnings) != 1 || !strings.HasSuffix(p.Warnings[0], "ReadWritePaths=-/var/lib/docker-data") {
		t.Errorf("the warnings are %q", p.Warnings)
	}
	if p := propose(t, host, givenBy(t, "--trim-container-logs=0")); p.Warnings != nil {
		t.Errorf("with no trimming, the warnings are %q", p.Warnings)
	}
	unit, err := os.ReadFile("../../deploy/evictd.service")
	check(t, err)
	for _, path := range unitMayWrite {
		if !slices.Contains(strings.Fields(string(unit)), "-"+path) {
			t.Errorf("the unit does not open %s", path)
		}
	}
}

func TestOtherDisksAreNamedOnce(t *testing.T) {
	table, err := mountinfo.GetMountsFromReader(strings.NewReader(`1 0 0:30 /@ / rw - btrfs /dev/sda2 rw
2 1 0:31 /@home /home rw - btrfs /dev/sda2 rw
3 1 8:1 / /boot rw - ext4 /dev/sda1 rw
4 1 8:16 / /srv rw - xfs /dev/sdb rw
5 1 8:16 /www /var/www rw - xfs /dev/sdb rw
6 1 7:0 / /snap/core ro - squashfs /dev/loop0 ro
7 1 0:5 / /tmp rw - tmpfs tmpfs rw
`), nil)
	check(t, err)
	if got := disksBeside([]stats.Filesystem{{Mount: "/"}}, table); !slices.Equal(got, []string{"/srv"}) {
		t.Errorf("the other disks are %q", got)
	}
}

func TestKernelWithoutStallsGetsNoThresholdOnThem(t *testing.T) {
	p := propose(t, Host{StallErr: errors.New("not supported")}, givenBy(t))
	if wantText(t, p, "psi=1"); strings.Contains(strings.Join(thresholdsOf(p), ""), "stall") || p.Settings.Warnings != nil {
		t.Errorf("%q:\n%s", p.Settings.Warnings, p.Text)
	}
}

func TestDaemonThatCannotBeAskedIsHandedOverOnlyByName(t *testing.T) {
	host := Host{Daemons: []Daemon{{Socket: "/run/podman/podman.sock", Err: os.ErrPermission}}}
	if p := propose(t, host, givenBy(t)); p.Settings.Uses("docker") || len(p.Warnings) != 1 || !strings.Contains(p.Warnings[0], "left out") {
		t.Errorf("%q:\n%s", p.Warnings, p.Text)
	}
	p := propose(t, host, givenBy(t, "--runtime=docker"))
	if wantText(t, p, "No database at /run/podman/podman.sock is protected"); !slices.Equal(p.Settings.DockerSockets, []string{"/run/podman/podman.sock"}) {
		t.Errorf("the endpoints are %q", p.Settings.DockerSockets)
	}
}

func TestChoicesAreKept(t *testing.T) {
	given := givenBy(t, "--trim-container-logs=0", "--eviction-hard=nodefs.available<0%,memory.stall>60%", "--dry-run", "--listen=",
		"--eviction-soft=memory.available<200Mi", "--eviction-soft-grace-period=memory.available=1m", "--disposable-containers=ci-*,null",
		fileWith(t, `{evictionPressureTransitionPeriod: 10s, containerRules: [{name: cache, protected: false}], quotas: [{user: "*", pods: 20}]}`))
	postgres := func(name string, labels map[string]string) docker.ContainerFacts {
		return docker.ContainerFacts{Name: name, Image: "postgres", Labels: labels}
	}
	p := propose(t, dockerHost(
		postgres("cache", nil), postgres("ci-7", nil), postgres("test", map[string]string{"evictd/protected": "false"}), postgres("main", nil),
		postgres("shop.1.abc", map[string]string{swarmService: "shop"}), postgres("shop.2.def", map[string]string{swarmService: "shop"}),
	), given)
	for _, was := range given.Effective {
		i := slices.IndexFunc(p.Settings.Effective, func(s config.Setting) bool { return s.Name == was.Name })
		if was.Origin != "default" && (i < 0 || p.Settings.Effective[i].Value != was.Value) {
			t.Errorf("%s is no longer %q:\n%s", was.Name, was.Value, p.Text)
		}
	}
	want := []string{"memory.available=100Mi", "memory.available=200Mi", "memory.stall=60%", "nodefs.inodesFree=5%:500000", "pid.available=5%:2000"}
	if got := thresholdsOf(p); !slices.Equal(got, want) || p.Settings.Warnings != nil {
		t.Errorf("the thresholds are %q, want %q; %q", got, want, p.Settings.Warnings)
	}
	var rules []string
	for _, rule := range p.Settings.ContainerRules {
		rules = append(rules, rule.Name+rule.Label)
	}
	if want := []string{"cache", "main", swarmService + "=shop"}; !slices.Equal(rules, want) {
		t.Errorf("the rules are for %q, want %q", rules, want)
	}
	for name, protected := range map[string]bool{"main": true, "shop.2.def": true, "cache": false} {
		if got := p.Amend(pod.Pod{Ref: pod.Ref{Name: name, Namespace: "docker"}, Runtime: "docker"}); got.Protected != protected {
			t.Errorf("in a replay %s is protected: %t", name, got.Protected)
		}
	}
	if p.Amend(pod.Pod{Ref: pod.Ref{Name: "main"}, Runtime: "local"}).Protected {
		t.Error("a rule for containers protects a local pod in a replay")
	}
}

func TestWhatLooksLikeADatabase(t *testing.T) {
	for _, c := range []struct {
		docker.ContainerFacts
		want bool
	}{
		{docker.ContainerFacts{Image: "registry.example:5000/bitnami/postgresql:16@sha256:abc"}, true},
		{docker.ContainerFacts{Image: "sha256:abc", Command: []string{"docker-entrypoint.sh", "mysqld"}}, true},
		{docker.ContainerFacts{Image: "own", Mounts: []string{"/var/lib/postgresql/data/"}}, true},
		{docker.ContainerFacts{Name: "shop_DB_1"}, true},
		{docker.ContainerFacts{Name: "postgres-exporter-1", Image: "prometheuscommunity/postgres-exporter", Command: []string{"postgres_exporter"}}, false},
		{docker.ContainerFacts{Name: "db-backup", Image: "mongo-express", Command: []string{"wait", "--for", "postgres"}}, false},
		{docker.ContainerFacts{Name: "7"}, false},
		{docker.ContainerFacts{Name: "3f2a91db07"}, false},
	} {
		if why := whyDatabase(c.ContainerFacts); (why != "") != c.want {
			t.Errorf("%+v: %q", c.ContainerFacts, why)
		}
	}
}

func TestMoreDatabasesThanRulesIsAnError(t *testing.T) {
	var many []docker.ContainerFacts
	for i := range 257 {
		many = append(many, docker.ContainerFacts{Name: fmt.Sprint("db-", i)})
	}
	if _, err := Propose(dockerHost(many...), givenBy(t)); err == nil || !strings.Contains(err.Error(), "a pattern covers many") {
		t.Errorf("the error is %v", err)
	}
	p := propose(t, dockerHost(many...), givenBy(t, fileWith(t, "containerRules: [{name: db-*, protected: true}]")))
	if len(p.Settings.ContainerRules) != 1 {
		t.Errorf("with a pattern:\n%s", p.Text)
	}
}

func FuzzNamesStayText(f *testing.F) {
	for _, seed := range []string{
		"db", "null", "true", "007", "~", "*", "a]b[", `a\`, "x\ndryRun: true", "x\rdryRun: true", "x\u2028dryRun: true", "x\u0085y", "a}, {name: '*'", " # ",
		"\x1b[2J\u202e", "a/b=c", "\xff\x00", "%s", "<<", "\ufeff", strings.Repeat("é*", 2000),
	} {
		f.Add(seed)
	}
	given := givenBy(f)
	f.Fuzz(func(t *testing.T, text string) {
		if text == "" {
			t.Skip("a container has a name")
		}
		labels := map[string]string{swarmService: text}
		host := dockerHost(docker.ContainerFacts{Name: text, Image: text + "/redis", Mounts: []string{"/data/db"}, UnrotatedLog: true},
			docker.ContainerFacts{Name: "task", Image: "redis", Labels: labels})
		host.OtherDisks, host.StallErr = []string{text}, errors.New(text)
		p := propose(t, host, given)
		s := p.Settings
		if s.DryRun || len(s.ContainerRules) != 2 || s.RuleFor(text, nil).Protected == nil || s.RuleFor("", labels).Protected == nil {
			t.Errorf("the rules are %+v:\n%s", s.ContainerRules, p.Text)
		}
		if strings.ContainsFunc(p.Text, func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }) {
			t.Errorf("a terminal would act on %q", p.Text)
		}
		if strings.Contains(text, "*") && s.RuleFor(strings.Replace(text, "*", "other", 1), nil).Protected != nil && len(text) < longestPattern {
			t.Errorf("the name has become a pattern:\n%s", p.Text)
		}
	})
}

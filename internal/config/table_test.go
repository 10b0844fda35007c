package config

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/runtime/registry"
)

func TestRowsAreComplete(t *testing.T) {
	l := newLoader(0)
	start := reflect.ValueOf(&l.Settings).Pointer()
	names := map[string]bool{}
	for _, f := range l.fields {
		if names[f.name] || l.fieldOf(f.target) != f {
			t.Errorf("%s shares its name or its variable with another row", f.name)
		}
		names[f.name] = true
		if f.help == "" {
			t.Errorf("%s has no help", f.name)
		}
		if f.readBy != nil && len(registry.Named(f.readBy...)) != len(f.readBy) {
			t.Errorf("%s is read by %q, which are not all runtimes", f.name, f.readBy)
		}
		if offset := reflect.ValueOf(f.target).Pointer() - start; f.restart && offset >= reflect.TypeFor[Settings]().Size() {
			t.Errorf("%s needs a restart, but is stored outside Settings, where a change is not seen", f.name)
		}
	}
}

func TestNeedingRestartNamesWhatAReloadCannotApply(t *testing.T) {
	running := load(t, nil, "--hostname-override=a")
	equal(t, "no change", running.NeedingRestart(running), nil)
	equal(t, "what reloads", running.NeedingRestart(load(t, nil, "--hostname-override=a",
		"--dry-run", "--log-level=debug", "--root-dir=/r", "--eviction-hard=pid.available<5%", "--filesystem=data=/d", "--keep-images=x")), nil)

	next := load(t, nil, "--runtime=local,cri", "--hostname-override=b", "--node-cgroup=/n", "--state-dir=/s", "--run-dir=/r", "--listen=",
		"--log-format=json", "--container-runtime-endpoint=/c", "--nri-gate", "--nri-endpoint=/n", "--docker-endpoint=/d", "--runc-root=/r", "--kubeconfig=/k")
	var want []string
	for _, stays := range []string{
		`runtime stays "[local]"`, `hostnameOverride stays "a"`, `nodeCgroup stays "/"`, `stateDir stays "/var/lib/evictd"`,
		`runDir stays "/run/evictd"`, `socket stays "/run/evictd/evictd.sock"`, `listen stays "127.0.0.1:10290"`, `logFormat stays "text"`,
		`containerRuntimeEndpoint stays "/run/containerd/containerd.sock"`, `imageServiceEndpoint stays "/run/containerd/containerd.sock"`,
		`nriGate stays "false"`, `nriEndpoint stays "/run/nri/nri.sock"`, `dockerEndpoints stays "[/run/docker.sock]"`,
		`runcRoots stays "[/run/runc]"`, `kubeconfig stays ""`,
	} {
		want = append(want, stays+" until the agent is restarted")
	}
	equal(t, "warnings", running.NeedingRestart(next), want)
}

func TestANewRuntimeNeedsOnlyItsDescriptor(t *testing.T) {
	all := registry.All
	t.Cleanup(func() { registry.All = all })
	registry.All = append(slices.Clone(all),
		runtime.Descriptor{Name: "boxes", Containers: true, Images: true},
		runtime.Descriptor{Name: "fleet", Containers: true, Orchestrated: true})

	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	AddFlags(set)
	if help := set.Lookup("runtime").Usage; !strings.HasSuffix(help, ", boxes, fleet") {
		t.Errorf("the help is %q", help)
	}
	expectWarnings(t, load(t, nil, "--runtime=boxes", "--keep-images=a", "--maximum-dead-containers=9").Warnings)
	expectWarnings(t, load(t, nil, "--runtime=fleet", "--keep-images=a", "--maximum-dead-containers=9").Warnings,
		"without --runtime=cri or docker or kubernetes or boxes", "left to the kubelet")
	for names, want := range map[string]bool{"fleet": true, "fleet,kubernetes": true, "fleet,boxes": false, "local": false} {
		equal(t, names+" are orchestrated", load(t, nil, "--runtime="+names).onlyOrchestrated(), want)
	}
}

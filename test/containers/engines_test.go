//go:build daemons

package containers

import (
	"os"
	"slices"
	"testing"

	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// enginesEnv set to "all" runs every test on the old engines too.
const enginesEnv = "EVICTD_TEST_ENGINES"

// A trait is what only some engines have. Its text is why a test that needs it cannot run on the others.
type trait string

const (
	dockerd         trait = "there is no dockerd, with its daemon.json, its containerd and its own builder"
	libpod          trait = "pods, --replace, Buildah and a runtime that is given as a path are Podman's"
	buildKit        trait = "it does not build with BuildKit"
	buildHistory    trait = "its BuildKit does not tell a build's tag"
	containerdStore trait = "it does not keep its images in containerd"
	countedOffsets  trait = "it does not read logs by its own count of the bytes"
	restartPause    trait = "it restarts a container without a pause between the runs"
	stopSignals     trait = "its events do not show the signal of a stop"
	updateEvents    trait = "it does not announce an update"
	portRanges      trait = "it refuses a range of exposed ports, or spells it out"
	unitVariable    trait = "it does not pass PODMAN_SYSTEMD_UNIT on to its runtime"
	retiredAPI      trait = "it is no Docker whose version of the API a newer Docker refuses"
)

type engine struct {
	name  string
	start func(testing.TB, *nodetest.Node, daemons.DockerConfig) *daemons.Engine
	// root is where it keeps its data by default.
	root string
	// old ones get only the tests of a contact, unless enginesEnv asks for all.
	old    bool
	traits []trait
}

var engines = []engine{
	{name: "docker29", start: daemons.StartDocker29, root: daemons.DockerRoot,
		traits: []trait{dockerd, buildKit, buildHistory, containerdStore, countedOffsets, restartPause, stopSignals, updateEvents}},
	{name: "podman5", start: withRootOnly(daemons.StartPodman5), root: daemons.PodmanRoot,
		traits: []trait{libpod, updateEvents, unitVariable}},
	{name: "docker20", start: daemons.StartDocker, root: daemons.DockerRoot, old: true,
		traits: []trait{dockerd, buildKit, restartPause, stopSignals, updateEvents, portRanges, retiredAPI}},
	{name: "podman4", start: withRootOnly(daemons.StartPodman), root: daemons.PodmanRoot, old: true,
		traits: []trait{libpod}},
}

func withRootOnly(start func(testing.TB, *nodetest.Node, daemons.PodmanConfig) *daemons.Engine) func(testing.TB, *nodetest.Node, daemons.DockerConfig) *daemons.Engine {
	return func(t testing.TB, n *nodetest.Node, config daemons.DockerConfig) *daemons.Engine {
		t.Helper()
		return start(t, n, daemons.PodmanConfig{Root: config.Root})
	}
}

func (e engine) has(needed trait) bool { return slices.Contains(e.traits, needed) }

// copies is how many times its size a layer takes. containerd keeps it packed as well.
func (e engine) copies() int64 {
	if e.has(containerdStore) {
		return 2
	}
	return 1
}

func (e engine) hostOn(t *testing.T, n *nodetest.Node, config daemons.DockerConfig) engineHost {
	t.Helper()
	return engineHost{e.start(t, n, config), e, t}
}

func (e engine) host(t *testing.T, disks ...node.Disk) engineHost {
	t.Helper()
	return e.hostOn(t, daemons.NewNode(t, node.Config{Disks: disks}), daemons.DockerConfig{})
}

// scope says where a test runs.
type scope struct {
	needs trait
	// contact marks the one test of a way in which the agent deals with an engine, which the old ones get too.
	contact bool
}

// eachEngine runs a subtest for each engine in scope, beside other tests. It logs why any engine is left out.
func eachEngine(t *testing.T, s scope, test func(*testing.T, engine)) {
	t.Helper()
	t.Parallel()
	wanted := os.Getenv(enginesEnv)
	if wanted != "" && wanted != "all" {
		t.Fatalf(`%s is %q, want "all" or nothing`, enginesEnv, wanted)
	}
	covered := false
	for _, e := range engines {
		switch {
		case s.needs != "" && !e.has(s.needs):
			t.Logf("not on %s: %s", e.name, s.needs)
		case e.old && !s.contact && wanted == "":
			t.Logf("on %s only with %s=all", e.name, enginesEnv)
		default:
			covered = true
			t.Run(e.name, func(t *testing.T) {
				t.Parallel()
				test(t, e)
			})
		}
	}
	if !covered {
		t.Error("the test runs on no engine")
	}
}

// onEngines is eachEngine with the engine started on a node of the default size.
func onEngines(t *testing.T, s scope, test func(*testing.T, engineHost)) {
	t.Helper()
	eachEngine(t, s, func(t *testing.T, e engine) { test(t, e.host(t)) })
}

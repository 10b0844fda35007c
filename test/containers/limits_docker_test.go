//go:build daemons

package containers

import (
	"slices"
	"strings"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node"
)

func (h engineHost) tryRun(options string) error {
	_, err := h.TryCLI(slices.Concat([]string{"run", "--detach", "--network", "none"}, strings.Fields(options), []string{daemons.HogImage})...)
	return err
}

func TestLimitsAtTheDockerGate(t *testing.T) {
	eachEngine(t, scope{needs: dockerd}, func(t *testing.T, e engine) {
		h := e.gatedDocker(t)
		a := startWithLimits(t, h.Node, `
limitRanges: [{max: {memory: 96Mi}, allowedHostPorts: [8000-8999]}]
quotas: [{namespace: docker, memory: 128Mi, hostPorts: 2}]`, "--runtime=docker")

		// The container takes over what its manifest reserved.
		admit := node.Cmd("evictd", "admit", "--strict", "-f", "-")
		admit.Stdin = strings.NewReader("{apiVersion: v1, kind: Pod, metadata: {name: web, namespace: docker}, spec: {containers: [{name: web}]}}")
		agenttest.WantExit(t, h.Node.Start(admit), 0, "reserved")
		h.hold("web", "--memory 64m --publish 8053:53 --publish 8053:53/udp", "")
		awaitCharged(t, a, "docker", 1, 64, 2)

		wantLimitRefusal(t, h.tryRun(""), "the pod has no memory limit, and the maximum is 96Mi")
		wantLimitRefusal(t, h.tryRun("--memory 16m --expose 80 --publish-all"), "a host port of the runtime's choice")
		wantLimitRefusal(t, h.tryRun("--memory 16m --publish 8080:80"), "hostPorts: 1 more requested, 2 used, 2 allowed")
		// One that is too brief to be listed gives its quota back as well.
		h.CLI("run", "--network", "none", "--memory", "64m", daemons.HogImage, "--exit")
		awaitCharged(t, a, "docker", 1, 64, 2)

		h.hold("job", "--memory 48m", "")
		_, err := h.TryCLI("update", "--memory", "81m", "--memory-swap", "-1", "web")
		wantLimitRefusal(t, err, "memory: 17Mi more requested, 112Mi used, 128Mi allowed")
		h.CLI("stop", "job")
		h.CLI("update", "--memory", "96m", "--memory-swap", "-1", "web")
		awaitCharged(t, a, "docker", 1, 96, 2)
		_, err = h.TryCLI("start", "job")
		wantLimitRefusal(t, err, "memory: 48Mi more requested, 96Mi used")

		// What goes around the gate is charged, and left to run.
		h.hold("around", "--runtime runc --memory 64m", "")
		awaitCharged(t, a, "docker", 2, 160, 2)
		h.wantState("running", "web")
	})
}

func TestLimitsAtThePodmanGate(t *testing.T) {
	onEngines(t, scope{needs: libpod}, func(t *testing.T, h engineHost) {
		wrapper := h.gateScript()
		a := startWithLimits(t, h.Node, "quotas: [{namespace: podman, memory: 96Mi}]", "--runtime=docker", "--docker-endpoint=unix://"+h.Socket)

		h.hold("web", "--runtime "+wrapper+" --memory 64m", "")
		wantLimitRefusal(t, h.tryRun("--runtime "+wrapper+" --memory 64m"), "memory: 64Mi more requested, 64Mi used, 96Mi allowed")
		awaitCharged(t, a, "podman", 1, 64, 0)
		_, err := h.TryCLI("update", "--memory", "97m", "web")
		wantLimitRefusal(t, err, "memory: 33Mi more requested")
	})
}

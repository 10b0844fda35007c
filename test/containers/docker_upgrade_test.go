//go:build daemons

package containers

import (
	"net/http"
	"strings"
	"testing"

	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node/nodetest"
)

// call returns the status of a request to the engine's API.
func (h engineHost) call(method, path, body string) int {
	h.t.Helper()
	request, err := http.NewRequestWithContext(h.t.Context(), method, "http://engine"+path, strings.NewReader(body))
	nodetest.Check(h.t, err)
	request.Header.Set("Content-Type", "application/json")
	response, err := h.Node.HTTPClient("unix", h.Socket).Do(request)
	nodetest.Check(h.t, err)
	defer func() { _ = response.Body.Close() }()
	return response.StatusCode
}

// The docker command spells a range out, but an image or another client need not.
func TestContainerThatExposesARangeOfPortsIsEvicted(t *testing.T) {
	onEngines(t, scope{needs: portRanges, contact: true}, func(t *testing.T, h engineHost) {
		h.call(http.MethodPost, "/containers/create?name=ranged", `{"Image": "`+daemons.HogImage+`", "Cmd": ["--memory", "200Mi", "--wait-signal"],
		"ExposedPorts": {"9091-9092/tcp": {}}, "HostConfig": {"NetworkMode": "none"}}`)
		h.CLI("start", "ranged")
		h.WaitOutput("ranged", "ready")
		if exposed := h.CLI("inspect", "--format", "{{.Config.ExposedPorts}}", "ranged"); !strings.Contains(exposed, "9091-9092/tcp") {
			t.Fatalf("the daemon did not keep the range: %s", exposed)
		}
		a := h.agent("--eviction-hard=" + h.memoryBelow(100))
		a.AwaitPods("ranged")
		h.CLI("kill", "--signal", "USR1", "ranged")
		awaitEngineVictims(t, a, "ranged")
		h.WaitState("ranged", "exited")
	})
}

func TestAgentFollowsAnUpgradeOfDocker(t *testing.T) {
	onEngines(t, scope{needs: retiredAPI, contact: true}, func(t *testing.T, h engineHost) {
		h.hold("service", "--restart always --label evictd/priority=1000", "")
		// The threshold leaves room for the new daemon, which is larger.
		a := h.agent("--eviction-hard=" + h.memoryBelow(400))
		a.AwaitPods("service")

		h.Stop()
		awaitEngineHealth(t, a, false)
		// Some releases of Docker 29 have this least version by default, and others an earlier one.
		h.Engine = daemons.StartDocker29(t, h.Node, daemons.DockerConfig{Containerd: h.Containerd, MinAPIVersion: "1.44"})
		if status := h.call(http.MethodGet, "/v1.41/info", ""); status != http.StatusBadRequest {
			t.Fatalf("the new daemon answers the old version of the API with %d", status)
		}
		awaitEngineHealth(t, a, true)

		release := h.waiting("hog", "--restart always --label evictd/disposable", "--memory 480Mi")
		a.AwaitPods("hog", "service")
		release()
		h.WaitState("hog", daemons.Gone)
		awaitEngineVictims(t, a, "hog")
		h.wantState("running", "service")
	})
}

package docker

import (
	"encoding/json"
	"net/http"
	"path"
	"slices"
	"testing"

	"github.com/evictd/evictd/pod"
)

// Each answer has a value that the client's own types refuse.
func TestOddValuesInAnswersHideNoContainer(t *testing.T) {
	const network = `"NetworkSettings": {"Networks": {"a": {"Gateway": "172.17.0.1/16", "MacAddress": "none"}}}`
	answers := map[string]string{
		"version":    `{}`,
		"info":       `{"DockerRootDir": "/docker", "DefaultAddressPools": [{"Base": "invalid Prefix"}]}`,
		"containers": `[{"Id": "web", "Names": ["/web"], "State": "running", ` + network + `}]`,
		"web": `{"Id": "web", "Name": "/web", "State": {"Status": "running"}, "Config": {"ExposedPorts": {"9091-9092/udp": {}, "80": {}}},
			"HostConfig": {"Memory": 7, "PidsLimit": null, "Dns": ["resolver"], "PublishAllPorts": true,
				"PortBindings": {"80": [{"HostIp": "localhost", "HostPort": "8080"}]}}, ` + network + `}`,
	}
	d := serveFaults(t, func(r *http.Request) any {
		if name := path.Base(r.URL.Path); name != "json" {
			return json.RawMessage(answers[name])
		}
		return json.RawMessage(answers[path.Base(path.Dir(r.URL.Path))])
	})
	d.host.Store(nil)
	d.cgroupOf = func(int, string) (string, error) { return "/web", nil }
	listing, err := d.List(t.Context())
	if err != nil || len(listing.Pods) != 1 {
		t.Fatalf("got %+v, %v", listing, err)
	}
	if web := listing.Pods[0]; web.Limits.Memory != 7 || !slices.Equal(web.HostPorts, []pod.HostPort{{Protocol: "UDP"}, {Port: 8080, Protocol: "TCP"}}) {
		t.Errorf("got %+v", web)
	}
}

package cri

import (
	"encoding/json"
	"slices"
	"testing"
)

// No port is zero, and what was understood survives a round trip.
func FuzzVerboseInfo(f *testing.F) {
	f.Add(`{"pid":7,"image":"pause","snapshotKey":"k","config":{"port_mappings":[{"protocol":1,"host_port":53},{"host_port":70000}]},` +
		`"runtimeSpec":{"linux":{"resources":{"memory":{"limit":1024}}},"mounts":[{"source":"/a"}]}}`)
	f.Add(`{"pid":"seven"}`)
	f.Fuzz(func(t *testing.T, text string) {
		info := parseInfo(map[string]string{"info": text})
		ports := info.Config.hostPorts()
		for _, port := range ports {
			if port.Port == 0 || port.Protocol == "" {
				t.Fatalf("got the port %+v", port)
			}
		}
		encoded, err := json.Marshal(info)
		again := parseInfo(map[string]string{"info": string(encoded)})
		if err != nil || again.PID != info.PID || again.RuntimeSpec.Linux != info.RuntimeSpec.Linux || !slices.Equal(again.Config.hostPorts(), ports) {
			t.Fatalf("%+v came back as %+v: %v", info, again, err)
		}
	})
}

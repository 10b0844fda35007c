package systemd

import "github.com/evictd/evictd/internal/runtime"

// Name is what --runtime takes.
const Name = "systemd"

// Descriptor registers the runtime.
var Descriptor = runtime.Descriptor{
	Name: Name, Precedence: 1,
	Advice: runtime.Advice{
		Request: "requests: {%s: %dMi} in its entry of systemdPods", Priority: "priority: %d in its entry of systemdPods",
		Protection: "priority: 2000000000 in its entry of systemdPods",
	},
}

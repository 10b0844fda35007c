package local

import "github.com/evictd/evictd/internal/runtime"

// Name is what --runtime takes.
const Name = "local"

// Descriptor registers the runtime.
var Descriptor = runtime.Descriptor{
	Name: Name, Precedence: 0,
	Advice: runtime.Advice{Request: "evictd run --request %s=%dMi", Priority: "evictd run --priority %d", Protection: "evictd run --priority 2000000000, as root"},
}

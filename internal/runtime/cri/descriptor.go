package cri

import (
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/runtime/container"
)

// Name is what --runtime takes.
const Name = "cri"

// Descriptor registers the runtime.
var Descriptor = runtime.Descriptor{
	Name: Name, Precedence: 3, Containers: true, Images: true, Advice: container.AdviceBy("label"),
}

package kube

import "github.com/evictd/evictd/internal/runtime"

// Name is what --runtime takes.
const Name = "kubernetes"

// Descriptor registers the runtime.
var Descriptor = runtime.Descriptor{
	Name: Name, Precedence: 5, Containers: true, Images: true, Orchestrated: true,
	Advice: runtime.Advice{
		Request: "resources.requests.%s in the pod spec, %dMi over all containers", Priority: "a priorityClassName in the pod spec whose value is %d or more",
		Protection: `the annotation evictd/protected: "true", in one of the agent's --protecting-namespaces`,
	},
}

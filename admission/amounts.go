package admission

import (
	"cmp"
	"math"
	"strconv"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/evictd/evictd/pod"
)

// Resource is something that a quota bounds.
type Resource string

// The resources. Memory and storage are charged by request, in bytes.
const (
	Pods             Resource = "pods"
	Memory           Resource = "memory"
	EphemeralStorage Resource = "ephemeral-storage"
	HostPorts        Resource = "hostPorts"
)

// Resources lists them in the order in which they are checked.
func Resources() []Resource { return []Resource{Pods, Memory, EphemeralStorage, HostPorts} }

// sized are the resources that a container declares, in bytes.
var sized = [...]Resource{Memory, EphemeralStorage}

// Format spells an amount exactly, as the settings would.
func (r Resource) Format(amount int64) string {
	if r == Memory || r == EphemeralStorage {
		return resource.NewQuantity(amount, resource.BinarySI).String()
	}
	return strconv.FormatInt(amount, 10)
}

// in picks one of the sized resources.
func (r Resource) in(resources *pod.Resources) *int64 {
	if r == Memory {
		return &resources.Memory
	}
	return &resources.EphemeralStorage
}

// Amounts has an amount for some of the resources.
type Amounts map[Resource]int64

// Charge returns what a pod takes of a quota. A limit stands in for a missing request.
func Charge(p pod.Pod) Amounts {
	charge := Amounts{Pods: 1, HostPorts: int64(len(p.HostPorts))}
	for _, r := range sized {
		charge[r] = cmp.Or(*r.in(&p.Requests), *r.in(&p.Limits))
	}
	return charge
}

// Add adds other amounts to these, stopping at the greatest int64.
func (a Amounts) Add(other Amounts) {
	for r, amount := range other {
		a[r] = sum(a[r], amount)
	}
}

func sum(a, b int64) int64 { return a + min(max(b, 0), math.MaxInt64-a) }

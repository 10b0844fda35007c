package eviction

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
)

// message opens with the kubelet's words (pkg/kubelet/eviction/helpers.go), which operators' alerts already match.
func (s *shortage) message(victim *entry) string {
	starved := s.pool.Resource
	text := fmt.Sprintf("The node was low on resource: %s. ", starved)
	if s.row.stall {
		const perPercent = 100
		text += fmt.Sprintf("Stall threshold: %d%%, stalled: %d%%. ",
			(s.reading.Capacity-s.Value)/perPercent, (s.reading.Capacity-s.reading.Available)/perPercent)
	} else {
		text += fmt.Sprintf("Threshold quantity: %s, available: %s. ", starved.quantity(s.Value), starved.quantity(s.reading.Available))
	}
	text += fmt.Sprintf("Pod %s was using %s", victim.pod.Name, starved.quantity(victim.usage.Amount))
	if starved == Memory || starved == Storage {
		text += ", request is " + starved.quantity(victim.request)
	}
	if victim.growth.gain(s.Now) > 0 {
		text += ", and " + s.describeGain(victim.growth)
	}
	return text + ". "
}

// describeGain gives an amount and its time, since a burst has no rate worth quoting.
func (s *shortage) describeGain(g growth) string {
	gain, over := g.gain(s.Now), max(s.Now.Sub(g.FirstRise).Round(time.Second), time.Second)
	if s.pool.Resource.Unit() == Bytes && gain >= s.noise() {
		gain -= gain % s.noise()
	}
	return fmt.Sprintf("gained %s in %s", s.pool.Resource.quantity(gain), over)
}

func (l storageLimit) message() string {
	limit, using := Storage.quantity(l.limit), "It was using "+Storage.quantity(l.used)+". "
	switch l.signal {
	case VolumeLimit:
		return fmt.Sprintf("Usage of EmptyDir volume %q exceeds the limit %q. %s", l.name, limit, using)
	case ContainerStorageLimit:
		return fmt.Sprintf("Container %s exceeded its local ephemeral storage limit %q. %s", l.name, limit, using)
	default:
		return fmt.Sprintf("Pod ephemeral local storage usage exceeds the total limit of containers %s. %s", limit, using)
	}
}

// Unit returns what amounts of the resource are in: a pod's usage, a need, or what was freed.
// Unlike [Signal.Unit], it is never [TimeShare].
func (r Resource) Unit() Unit { return r.traits().unit }

func (r Resource) quantity(amount int64) string {
	if r.Unit() == Count {
		return fmt.Sprint(amount)
	}
	return resource.NewQuantity(amount, resource.BinarySI).String()
}

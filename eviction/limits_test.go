package eviction

import (
	"strings"
	"testing"
	"time"

	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/stats"
)

func TestContainerAndVolumeLimitsAreEnforced(t *testing.T) {
	limits := []pod.PartLimit{{Name: "app", Bytes: 10 * mi}, {Name: "app", Volume: true, Bytes: 20 * mi}}
	part := func(kind string, device uint64, bytes int64) stats.Part {
		return stats.Part{Kind: kind, Name: "app", Device: device, Bytes: bytes}
	}
	for _, c := range []struct {
		name    string
		used    int64
		parts   []stats.Part
		signal  Signal
		message string
	}{
		{name: "at each limit", used: 30 * mi, parts: []stats.Part{part(stats.KindLogs, nodeDevice, 10*mi), part(stats.KindVolume, nodeDevice, 20*mi)}},
		{name: "a layer on its own disk", parts: []stats.Part{part(stats.KindLayer, nodeDevice+1, 15*mi)}},
		{
			name: "layer and logs", parts: []stats.Part{part(stats.KindLayer, nodeDevice, 6*mi), part(stats.KindLogs, nodeDevice, 6*mi)},
			signal: ContainerStorageLimit, message: `Container app exceeded its local ephemeral storage limit "10Mi". `,
		},
		{
			name: "the pod before its container", used: 31 * mi, parts: []stats.Part{part(stats.KindLogs, nodeDevice, 31*mi)},
			signal: PodStorageLimit, message: "Pod ephemeral local storage usage exceeds the total limit of containers 30Mi. ",
		},
		{
			name: "a volume before the pod", used: 50 * mi, parts: []stats.Part{part(stats.KindVolume, nodeDevice+2, 21*mi)},
			signal: VolumeLimit, message: `Usage of EmptyDir volume "app" exceeds the limit "20Mi". `,
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newWorld(t, NodeFsAvailable, gi, 50*gi, &tenant{name: "p", used: c.used, limit: 30 * mi, partLimits: limits, parts: c.parts})
			if w.run(time.Second); c.signal == "" {
				w.want(Evict)
				return
			}
			w.want(Evict, "p")
			if got := w.of(Evict)[0]; got.Signal != c.signal || !strings.HasPrefix(got.Why, c.message) {
				t.Errorf("got %s, %q; want %s, %q", got.Signal, got.Why, c.signal, c.message)
			}
		})
	}
}

func TestNobodyPaysForAProtectedPodOverItsLimit(t *testing.T) {
	w := newWorld(t, NodeFsAvailable, 2*gi, gi, &tenant{name: "vital", protected: true, used: 5 * gi, limit: gi}, &tenant{name: "bystander", used: 3 * gi})
	w.run(time.Minute).want(Evict)
	if over := w.last.OverLimit; len(over) != 1 || over[0].Pod.Name != "vital" {
		t.Errorf("over their limits: %+v", over)
	}

	w.tenant("vital").limit = 5 * gi
	w.run(time.Second).want(Evict, "bystander")
}

func TestWhatWasFreeBeforeTheFirstReadingWasNotFreed(t *testing.T) {
	w := newWorld(t, NodeFsAvailable, gi, 100*gi, &tenant{name: "over", used: 2 * gi, limit: gi})
	w.blind = true
	w.step()
	w.want(Evict, "over")
	w.blind = false
	if finished := w.run(time.Minute).finished; len(finished) != 1 || finished[0].Freed != nil && *finished[0].Freed > 2*gi {
		t.Errorf("finished %+v, want no more freed than the pod held", finished)
	}
}

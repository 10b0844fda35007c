//go:build daemons

package containers

import (
	"errors"
	"testing"

	"github.com/evictd/evictd/test/node"
)

var roomyDisk = node.Disk{Size: 768 * node.MiB}

// The idle containers hold enough to end the shortage, and rank first.
func TestOfTwoContainersOnOneBindMountTheWriterIsStopped(t *testing.T) {
	eachEngine(t, scope{}, func(t *testing.T, e engine) {
		h := e.host(t, roomyDisk)
		h.Node.Run(node.Cmd("mkdir", "/var/lib/uploads"))
		const mount = " --volume /var/lib/uploads:/data"
		h.hold("idle", "--rm", "--disk 150Mi --dir /")
		h.hold("reader", "--rm"+mount, "--disk 100Mi --dir /data")
		release := h.waiting("writer", "--rm --label evictd/priority=100"+mount, "--disk max --disk-rate 100Mi --dir /data")
		a := h.agent(h.diskBelow(50))
		a.AwaitPods("idle", "reader", "writer")
		release()

		awaitEngineVictims(t, a, "writer")
		a.AwaitNobody("nodefs.available")
		a.WantEvicted("writer")
		h.wantState("running", "idle", "reader")
		h.wantData("/var/lib/uploads", 150)
		if h.Node.Space("/var/lib").Available < node.MiB {
			t.Error("the disk filled")
		}
	})
}

func TestGrowthAddsUpAcrossRestarts(t *testing.T) {
	t.Parallel()
	for place, options := range map[string]string{"layer": "", "bind mount": " --volume /var/lib/cores:/cores"} {
		t.Run(place, func(t *testing.T) {
			eachEngine(t, scope{}, func(t *testing.T, e engine) {
				h := e.host(t, roomyDisk)
				h.hold("idle", "--rm", "--disk 150Mi --dir /")
				// The first core fits, and the threshold is met with room for four more.
				h.Node.Run(node.Shell("mkdir /var/lib/cores; fallocate -l $(( $(df -k --output=avail /var/lib | tail -1) - 330 * 1024 ))K /var/lib/filler"))
				a := h.agent(h.diskBelow(90))
				h.script("crasher", "--restart always --label evictd/priority=100"+options, "mkdir -p /cores; sleep 0.3; head -c 60M /dev/zero >$(mktemp /cores/XXXXXX); exit 139")

				a.AwaitSparing(func() error {
					if len(a.Evicted()) == 0 {
						return errors.New("nobody has been evicted")
					}
					return nil
				}, "crasher")
				a.AwaitNobody("nodefs.available")
				a.WantEvicted("crasher")
				h.wantState("running", "idle")
				if h.Node.Space("/var/lib").Available < node.MiB {
					t.Error("the disk filled")
				}
			})
		})
	}
}

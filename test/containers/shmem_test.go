//go:build daemons

package containers

import (
	"strings"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/daemons"
)

func TestContainerFreesItsOwnSharedMemoryAndNotTheHosts(t *testing.T) {
	t.Parallel()
	const files, segments = "--disk 32Mi --dir /dev/shm", "--memory 32Mi --shared sysv"
	t.Run("engine", func(t *testing.T) {
		onEngines(t, scope{}, func(_ *testing.T, h engineHost) {
			h.hold("own-shm", "", files)
			h.hold("shareable-shm", "--ipc=shareable", files)
			h.hold("own-segment", "", segments+"-detached")
			h.hold("host-shm", "--ipc=host", files)
			h.hold("host-segment", "--ipc=host", segments)
			h.hold("bound-tmpfs", "--volume /tmp:/dev/shm", "--memory 32Mi --shared file --dir /dev/shm")
			h.hold("lent-shm", "--ipc=shareable", files)
			h.hold("borrower", "--ipc=container:lent-shm", "")
			h.agent(agenttest.BeyondRelief).AwaitRelief(map[string]int64{
				"own-shm": 32, "shareable-shm": 32, "own-segment": 32, "host-shm": 0, "host-segment": 0, "bound-tmpfs": 0, "lent-shm": 0,
			})
		})
	})
	t.Run("cri", func(t *testing.T) {
		h := newCRIHost(t)
		h.hold("own-shm", files)
		h.holdPod(daemons.Pod{Name: "host-path", Containers: []daemons.Container{{
			Args: strings.Fields("--disk 32Mi --dir /host"), Mounts: map[string]string{"/host": "/dev/shm"},
		}}})
		h.agent(agenttest.BeyondRelief).AwaitRelief(map[string]int64{"own-shm": 32, "host-path": 0})
	})
}

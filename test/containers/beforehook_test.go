//go:build daemons

package containers

import (
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
)

func TestHookTakesADumpInAContainerThatThenStaysDown(t *testing.T) {
	onEngines(t, scope{}, func(t *testing.T, h engineHost) {
		h.Node.WriteFile("/run/dump", `id=$(sed 's/.*"victim":{"runtime":"docker","id":"\([0-9a-f]*\)".*/\1/')
exec docker --host "unix://`+h.Socket+`" exec "$id" /programs/hog --disk 4Mi --dir /dumps --exit`)
		h.Node.WriteFile("/run/hooks.yaml", "hooks: [{name: dump, when: before-eviction, timeout: 10m, command: [sh, /run/dump]}]")
		h.Node.Run(node.Cmd("mkdir", "/var/lib/dumps"))
		h.hold("bystander", "--memory-reservation 100m", "--memory 24Mi")
		release := h.waiting("leaker", "--restart always --volume /var/lib/dumps:/dumps --volume "+node.BinDir+":/programs:ro",
			"--memory 160Mi --memory-rate "+agenttest.Pace(128*node.MiB))
		a := h.agent("--config=/run/hooks.yaml", "--eviction-hard="+h.memoryBelow(100))
		a.AwaitPods("bystander", "leaker")

		release()
		h.WaitState("leaker", "exited")
		h.staysDown("leaker")
		a.WantEvicted("leaker")
		agenttest.WantText(t, a.History()[0].Message, "The before-eviction hook ran.")
		h.wantData("/var/lib/dumps", 4)
		h.wantState("running", "bystander")
	})
}

package judgement

import (
	"fmt"
	"strings"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// The pods hold enough to end the shortage for some seconds, but the leak would take that too.
func TestIdlePodsOutliveALeakOnTheHost(t *testing.T) {
	for _, leak := range []struct {
		signal, condition, flags string
		perSecond                int64
		used                     func(*nodetest.Node) int64
	}{
		{"memory.available", "MemoryPressure", "--memory max --memory-rate 5Mi", 5 * node.MiB, (*nodetest.Node).MemoryUsed},
		{"pid.available", "PIDPressure", "--zombies --pids max --pids-rate 8", 8, (*nodetest.Node).PIDsUsed},
	} {
		t.Run(leak.signal, func(t *testing.T) {
			n := nodetest.New(t, node.Config{})
			a := agenttest.Start(t, n)
			var idle []*nodetest.Process
			for i := range 4 {
				idle = append(idle, a.Hold(fmt.Sprint("idle-", i), "--request memory=64Mi -- hog --memory 32Mi --pids 30"))
			}
			leaker := n.Start(node.Cmd(strings.Fields("hog --wait-file " + cue + " " + leak.flags)...)).WaitOutput("ready")
			// The leak meets the threshold after 3 s, and is followed for 8 s more.
			a = a.Restart("--eviction-hard=" + a.Below(leak.signal, 3*leak.perSecond))
			enough := leak.used(n) + 11*leak.perSecond

			n.WriteFile(cue, "")
			a.AwaitSparing(func() error {
				if used := leak.used(n); used < enough {
					return fmt.Errorf("the leak has reached %d of %d", used, enough)
				}
				return nil
			})
			a.AwaitCondition(leak.condition, "True")
			a.AwaitNobody(leak.signal)
			a.WantEvicted()
			agenttest.WantUnharmed(t, append(idle, leaker)...)
			wantNoOOMKill(t, n)
		})
	}
}

//go:build daemons

package containers

import (
	"fmt"
	"strings"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

func TestExplainShowsWhatWasCollectedAndTheLogTail(t *testing.T) {
	onImageHosts(t, scope{}, func(t *testing.T, h *imageHost) {
		engine := h.engine
		image := h.pull("unused", daemons.Layer{Size: 4 * node.MiB})
		engine.hold("bystander", "--label=evictd/priority=5", "--disk 1Mi")
		engine.script("writer", "--label=evictd/disposable", `head -c 40M /dev/zero >/data; printf 'last \033[2Jwords\n'; sleep 1000`)
		engine.WaitOutput("writer", "words")
		a := engine.agent(anyImageAge, noMarks, engine.diskBelow(-20))
		awaitEngineVictims(t, a, "writer")

		var text string
		nodetest.Eventually(t, func() error {
			if text = h.Run(node.Cmd("evictd", "explain", "writer")); !strings.Contains(text, `last \x1b[2Jwords`) {
				return fmt.Errorf("no log tail in:\n%s", text)
			}
			return nil
		})
		agenttest.WantText(t, strings.Join(strings.Fields(text), " "),
			fmt.Sprint("Garbage collected beforehand GARBAGE FREED image ", image, " ", 4*engine.copies()), engine.Name+"/bystander", "layer 40Mi")
		for _, format := range []string{"text", "json"} {
			if text := h.Run(node.Cmd("evictd", "explain", "writer", "-o", format).As(1000)); strings.Contains(text, "words") {
				t.Errorf("another user sees the log:\n%s", text)
			}
		}
		agenttest.WantText(t, h.Run(node.Cmd("evictd", "explain", "bystander")), "the label evictd/protected=true")
	})
}

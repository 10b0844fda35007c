package test

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

func TestWriterThatWorksInBurstsGoesAlone(t *testing.T) {
	for name, flags := range map[string][]string{
		"hard": {halfDisk},
		"soft": {"--eviction-soft=nodefs.available<160Mi", "--eviction-soft-grace-period=nodefs.available=1500ms"},
	} {
		t.Run(name, func(t *testing.T) {
			n := nodetest.New(t, node.Config{})
			a := agenttest.Start(t, n, flags...)
			// It would cover the shortfall, and ranks first, but is no part of the decline.
			bystander := a.Hold("bystander", "-- hog --disk 35Mi --fallocate")
			writer := n.Start(node.Cmd("evictd", "run", "--name", "writer", "--priority", "100", "--", "sh", "-c",
				`i=0; while i=$((i+1)); do fallocate -l 8M "$TMPDIR/$i"; sleep 0.6; done`))
			agenttest.WantVictim(t, writer, "nodefs.available")
			a.WantEvicted("writer")
			agenttest.WantUnharmed(t, bystander)
		})
	}
}

func TestCtrlCReachesTheCommandOnce(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	agenttest.Start(t, n)
	// Both signals pass through the parent in order, so a second SIGINT would show before the end.
	n.WriteFile("/tmp/job", `trap 'echo interrupted; kill -TERM $PPID' INT; trap 'exit 3' TERM
		echo waiting; while :; do sleep 0.1; done`)
	keys, keyboard := io.Pipe()
	command := node.Cmd("script", "--quiet", "--return", "--command", "exec evictd run --name job -- sh /tmp/job", "/dev/null")
	command.Stdin = keys
	terminal := n.Start(command).WaitOutput("waiting")
	_, err := fmt.Fprint(keyboard, "\x03")
	nodetest.Check(t, err)
	terminal.WaitOutput("interrupted")
	nodetest.Check(t, keyboard.Close())

	agenttest.WantExit(t, terminal, 3)
	if count := strings.Count(terminal.Stdout(), "interrupted"); count != 1 {
		t.Errorf("%d interrupts:\n%s", count, terminal.Stdout())
	}
}

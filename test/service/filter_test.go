//go:build guest

package service

import (
	"fmt"
	"os"
	"strings"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

func testHookLowersItsPriority(s installed) {
	const script, report = agenttest.StateDir + "/priority.sh", agenttest.StateDir + "/priority"
	s.Cleanup(func() { run(s.T, "rm", "-f", script, report) })
	s.write(script, `exec >`+report+` 2>&1
echo "starts at $(nice)"
echo "nice $(nice -n 10 nice)"
echo "ionice $(ionice -c 3 ionice)"
chrt --idle 0 sh -c 'chrt -p $$'
echo "raised to $(nice -n -5 nice 2>/dev/null)"
chrt --fifo 1 true 2>/dev/null || echo "no real time"
echo finished
`)
	s.reload("hooks: [{name: priority, when: [condition], command: [sh, %s], timeout: %s}]\nevictionHard: {pid.available: 99.99%%}", script, node.Patience())
	text := func() string {
		content, _ := os.ReadFile(report) // It is not there until the hook runs.
		return string(content)
	}
	s.await("finished", text)
	agenttest.WantText(s, text(), "starts at 0\n", "nice 10\n", "ionice idle\n", "SCHED_IDLE", "raised to 0\n", "no real time")
}

// An operator's own filter has systemd's default answer, which is death.
func testStricterFilter(s installed) {
	const override = "/run/systemd/system/" + unitName + ".d/filter.conf"
	restart := func() {
		s.systemctl("daemon-reload")
		s.systemctl("restart", unitName)
	}
	s.write(override, "[Service]\nSystemCallErrorNumber=\nSystemCallFilter=~fanotify_init\n")
	defer func() {
		nodetest.Check(s, os.Remove(override))
		restart()
	}()
	restart()

	const why = "a seccomp filter kills a process that calls"
	s.await("[{fanotify_init seccomp "+why+" it}]", func() string { return fmt.Sprint(s.status().Missing) })
	s.await(why+" fanotify_init", func() string { return fmt.Sprint(s.status().Warnings) })
	s.await("feature=fanotify_init", s.agentLog)
	if restarts := s.property(unitName, "NRestarts"); restarts != "0" || strings.Contains(s.journal(), "status=31/SYS") {
		s.Errorf("the filter killed the agent, which was restarted %s times", restarts)
	}
}

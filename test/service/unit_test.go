//go:build guest

package service

import (
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"
	"syscall"

	"github.com/evictd/evictd/test/node/nodetest"
)

// exposure is what docs/installing.md says that systemd-analyze security gives the unit.
const exposure = "4.3"

func testUnit(s installed) {
	s.subtest("sandbox", "evictionHard: {memory.stall: 90%}", testSandbox)
	s.subtest("hook priority", "", testHookLowersItsPriority)
	s.subtest("status and journal", "", testStatusAndJournal)
	s.subtest("directories", "", testSeesTheDirectoriesThatItMayWriteTo)
	s.subtest("reload", "", testReload)
	s.subtest("watchdog", "", testWatchdog)
	s.subtest("crash", "", testCrash)
	s.subtest("stricter filter", "", testStricterFilter)
	s.subtest("wall clock", "", testWallClock)
	s.subtest("hung mount", "", testStartBesideHungMount)
	s.subtest("full disk", "", testStartOnFullDisk)
	s.subtest("read-only state", "", testStartWithReadOnlyState)
}

func testSandbox(s installed) {
	report := run(s.T, "systemd-analyze", "security", unitName)
	if !strings.Contains(report, "exposure level for "+unitName+": "+exposure+" ") {
		s.Errorf("the exposure is not %s:\n%s", exposure, report)
	}

	process := "/proc/" + s.property(unitName, "MainPID")
	if adjustment := s.read(process + "/oom_score_adj"); adjustment != "-1000" {
		s.Errorf("oom_score_adj is %s", adjustment)
	}
	if regexp.MustCompile(`VmLck:\s+0 kB`).MatchString(s.read(process + "/status")) {
		s.Error("the agent is not locked in memory")
	}
	cgroup := strings.TrimPrefix(s.read(process+"/cgroup"), "0::")
	used, err := strconv.Atoi(s.read("/sys/fs/cgroup" + cgroup + "/memory.current"))
	nodetest.Check(s, err)
	s.Logf("the agent's cgroup uses %d KiB", used>>10)
	for ; cgroup != "/"; cgroup = path.Dir(cgroup) {
		if reserved, _ := strconv.Atoi(s.read("/sys/fs/cgroup" + cgroup + "/memory.min")); reserved < used {
			s.Errorf("%s reserves %d bytes, and the agent uses %d", cgroup, reserved, used)
		}
	}

	for _, open := range []string{"/dev/kmsg", "pressure"} {
		s.await(open, func() string { return run(s.T, "sh", "-c", "readlink "+process+"/fd/*; true") })
	}
	s.await(`"missing":[]`, s.statusText)
	s.await("started", s.agentLog)
	if log := s.agentLog(); strings.Contains(log, "error=") {
		s.Errorf("the sandbox denies the agent something:\n%s", log)
	}
}

// agentLog returns the lines of the running agent, each as JSON with its priority.
func (s installed) agentLog() string {
	return run(s.T, "journalctl", "--quiet", "--output=json", "--output-fields=MESSAGE,PRIORITY",
		"_SYSTEMD_INVOCATION_ID="+s.property(unitName, "InvocationID"))
}

func testStatusAndJournal(s installed) {
	status := func() string { return s.systemctl("status", "--lines=0", unitName) }
	s.await(`Status: "MemoryPressure=False DiskPressure=False PIDPressure=False`, status)
	s.reload("evictionHard: {nodefs.available: 99%%}")
	s.await("DiskPressure=True", status)

	s.await("a condition has changed condition=DiskPressure status=True", func() string { return s.journal("--priority=warning..warning") })
	s.await("started version=1.0.0", func() string { return s.journal("--priority=info..info") })
	if found := regexp.MustCompile(`time=|level=|\d\d:\d\d:\d\d|<\d>`).FindString(s.agentLog()); found != "" {
		s.Errorf("the log repeats what the journal knows, such as %q:\n%s", found, s.agentLog())
	}
	s.Log(s.systemctl("status", unitName))
}

func testReload(s installed) {
	agent := s.property(unitName, "MainPID")
	s.write(dropIn, "evictionHard: {pid.available: 10%}")
	s.systemctl("reload", unitName)
	applied := func() string { return fmt.Sprint(len(s.status().Signal("pid.available").Thresholds), " thresholds") }
	s.await("1 thresholds", applied)

	s.write(dropIn, "evictionHard: {pid.available: lots}")
	if !commandFails("systemctl", "reload", unitName) {
		s.Error("systemctl reload succeeded with a bad file")
	}
	s.await("evictd_config_last_reload_successful 0", s.metrics)
	s.await(dropIn+":1", func() string { return fmt.Sprint(s.status().Warnings) })
	s.await(dropIn+":1", func() string { return s.journal("--priority=err") })
	s.await("1 thresholds", applied)

	s.reload("")
	s.await("evictd_config_last_reload_successful 1", s.metrics)
	s.await("0 thresholds", applied)
	if s.property(unitName, "MainPID") != agent {
		s.Error("a reload restarted the agent")
	}
}

func (s installed) awaitIncrease(property string, by int) {
	s.Helper()
	read := func() int {
		value, err := strconv.Atoi(s.property(unitName, property))
		nodetest.Check(s, err)
		return value
	}
	before := read()
	nodetest.Eventually(s, func() error {
		if now := read(); now < before+by {
			return fmt.Errorf("%s went from %d to %d, want %d more", property, before, now, by)
		}
		return nil
	})
}

func testWatchdog(s installed) {
	s.awaitIncrease("WatchdogTimestampMonotonic", 1)
	s.awaitProperty(unitName, "NRestarts", "0")
	s.signalAgent(syscall.SIGSTOP)
	s.awaitProperty(unitName, "NRestarts", "1")
	s.awaitProperty(unitName, "SubState", "running")
	s.await("Watchdog timeout", func() string { return s.journal() })
}

func testCrash(s installed) {
	marked, paused := s.startPod(podUser, "marked", "-- hog"), s.startPod(podUser, "paused", "-- hog")
	marked.freezeAsAgent()
	s.write(paused.cgroupFile("cgroup.freeze"), "1")

	// No agent can start on this file, so the thaw is the unit's own.
	s.write(dropIn, "{")
	s.signalAgent(syscall.SIGKILL)
	marked.awaitFrozen(0)
	s.awaitIncrease("NRestarts", 2)
	s.awaitProperty(unitName, "StartLimitIntervalUSec", "0")

	s.write(dropIn, "")
	s.awaitProperty(unitName, "SubState", "running")
	s.awaitPods("marked", "paused")
	marked.wantRunning()
	paused.awaitFrozen(1)
}

//go:build guest

package service

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/evictd/evictd/test/node/nodetest"
)

const (
	jobs = `evictionMaxPodGracePeriod: -1
systemdPods:
  - {unit: "job@*.service", gracePeriod: 1h, charge: [/srv/jobs/%i]}
  - {unit: brief.service, gracePeriod: 2s}
  - {cgroup: /batch/*, gracePeriod: 1h}
`
	hardOnMemory = "evictionHard: {memory.available: %d}\n"
	softOnMemory = "evictionSoft: {memory.available: %d}\nevictionSoftGracePeriod: {memory.available: 1s}\n"
)

func testUnitsAndCgroupsAsPods(s installed) {
	s.optInJobs()
	s.subtest("hard", "", testHardEvictionOfUnit)
	s.subtest("soft", "", testSoftEvictionOfUnit)
	s.subtest("grace runs out", "", testGraceOfUnitRunsOut)
	s.subtest("by hand", "", testUnitIsEvictedByHand)
	s.subtest("already stopping", "", testStoppingUnitIsCutShort)
	s.subtest("charged directory", "", testUnitIsCharged)
	s.subtest("plain cgroups", "", testPlainCgroups)
	s.subtest("ExecCondition", "", testExecCondition)
}

func (s installed) optInJobs() {
	const file = "/etc/evictd/conf.d/jobs.yaml"
	s.write(file, jobs)
	s.Cleanup(func() { nodetest.Check(s, os.Remove(file)) })
}

// wantStaysDown checks a unit whose Restart= would have had it back at once.
func (s installed) wantStaysDown(unit string, output func() string) {
	s.Helper()
	s.awaitProperty(unit, "ActiveState", "inactive", "failed")
	nodetest.Throughout(s, time.Second, func() error {
		if state := s.property(unit, "ActiveState"); state != "inactive" && state != "failed" || strings.Count(output(), "ready") != 1 {
			return fmt.Errorf("%s is %s, and printed:\n%s", unit, state, output())
		}
		return nil
	})
}

func testHardEvictionOfUnit(s installed) {
	output := s.startUnit("job@hard.service", glutton+" --ignore-term", "TimeoutStopSec=1h")
	s.await("holding", output)
	s.reload(hardOnMemory, s.shortOfMemory())
	if record := s.awaitEvictions("job@hard.service"); record.GraceSeconds != 0 || record.Namespace != "systemd" {
		s.Errorf("the record is %+v, want no grace and the namespace systemd", record)
	}
	s.wantStaysDown("job@hard.service", output)
}

func testSoftEvictionOfUnit(s installed) {
	output := s.startUnit("job@soft.service", glutton+" --term-delay 1s", "ExecStop=/bin/echo ran ExecStop")
	s.await("holding", output)
	s.reload(softOnMemory, s.shortOfMemory())
	s.awaitEvictions("job@soft.service")
	s.wantStaysDown("job@soft.service", output)
	s.await("ran ExecStop\ngot SIGTERM", output)
	s.awaitProperty("job@soft.service", "Result", "success")
}

func testGraceOfUnitRunsOut(s installed) {
	output := s.startUnit("brief.service", glutton+" --ignore-term", "TimeoutStopSec=1h")
	s.await("holding", output)
	s.reload(softOnMemory, s.shortOfMemory())
	s.wantStaysDown("brief.service", output)
	if record := s.awaitEvictions("brief.service"); !strings.Contains(record.Message, "grace of 2s ran out") {
		s.Errorf("the record says %q", record.Message)
	}
}

func testUnitIsEvictedByHand(s installed) {
	const unit = "job@byhand.service"
	output := s.startUnit(unit, glutton)
	s.await("holding", output)
	s.startUnit("part.service", "sleep infinity", "[Unit]", "PartOf=job@client.service")
	s.startUnit("job@client.service", "sleep infinity", "[Unit]", "Requires="+unit)
	s.await("evicting systemd/"+unit+" would also stop job@client.service, part.service", func() string { return fmt.Sprint(s.status().Warnings) })
	run(s.T, "evictd", "evict", "systemd/"+unit)
	if record := s.awaitEvictions(unit); record.Signal != "manual" || record.GraceSeconds != 3600 {
		s.Errorf("the record is %+v, want the signal manual and the unit's own grace", record)
	}
	s.awaitProperty("part.service", "ActiveState", "inactive")
	s.wantStaysDown(unit, output)
}

func testStoppingUnitIsCutShort(s installed) {
	const unit = "job@stopping.service"
	output := s.startUnit(unit, glutton+" --ignore-term", "TimeoutStopSec=1h")
	s.await("holding", output)
	s.systemctl("stop", "--no-block", unit)
	s.await(`"terminating":true`, s.statusText)

	threshold := s.shortOfMemory()
	s.reload(softOnMemory, threshold)
	s.await("on their way out", s.statusText)
	s.awaitProperty(unit, "ActiveState", "deactivating")
	s.reload(hardOnMemory, threshold)
	s.wantStaysDown(unit, output)
	s.awaitEvictions(unit)
}

func testUnitIsCharged(s installed) {
	s.mountSmallDisk("/srv/jobs")
	s.write("/srv/jobs/writer/result", "")
	s.write("/srv/jobs/idle/result", "")
	s.reload("filesystems: {jobs: /srv/jobs}\nevictionHard: {jobs.available: 180Mi}")
	s.startUnit("job@idle.service", "hog")
	output := s.startUnit("job@writer.service", diskFiller("/srv/jobs/writer"))
	if record := s.awaitEvictions("job@writer.service"); record.Signal != "jobs.available" {
		s.Errorf("the unit was evicted for %s", record.Signal)
	}
	s.wantStaysDown("job@writer.service", output)
	s.awaitPods("job@idle.service")
	s.wantPaths(true, "/srv/jobs/writer/result")
	s.wantFilesIn("/srv/jobs/writer")
}

func testPlainCgroups(s installed) {
	const parent = "/sys/fs/cgroup/batch"
	nodetest.Check(s, errors.Join(os.MkdirAll(parent+"/big", 0o755), os.Mkdir(parent+"/small", 0o755)))
	s.Cleanup(func() {
		nodetest.Check(s, errors.Join(os.Remove(parent+"/big"), os.Remove(parent+"/small"), os.Remove(parent)))
	})
	s.write(parent+"/cgroup.subtree_control", "+memory +pids")
	startIn := func(name, words string) *workload {
		cgroup, err := os.Open(parent + "/" + name)
		nodetest.Check(s, err)
		defer cgroup.Close()
		w := s.spawn(&syscall.SysProcAttr{UseCgroupFD: true, CgroupFD: int(cgroup.Fd())}, words)
		w.awaitOutput("holding")
		return w
	}
	small, big := startIn("small", "hog"), startIn("big", glutton)
	s.reload(softOnMemory, s.shortOfMemory())
	big.awaitOutput("got SIGTERM")
	big.wait()
	s.awaitEvictions("big")

	// The cgroup is its maker's, and what next runs in it is a pod again.
	s.reload("")
	s.awaitPods("small")
	big = startIn("big", glutton+" --ignore-term")
	s.reload(hardOnMemory, s.shortOfMemory())
	big.wait()
	s.awaitEvictions("big", "big")
	if !small.running() {
		s.Error("the bystander has ended")
	}
}

func testExecCondition(s installed) {
	const unit = "gated.service"
	pressure := func() string { return s.status().Condition("DiskPressure") }
	s.reload("evictionHard: {nodefs.available: 99%%}")
	s.await("True", pressure)
	output := s.startUnit(unit, "hog", "ExecCondition=evictd admit", "User=nobody", "Restart=on-failure")
	s.awaitProperty(unit, "ActiveState", "inactive")
	if text := output(); strings.Contains(text, "ready") || !strings.Contains(text, "DiskPressure") {
		s.Errorf("under pressure the unit printed %q, want a refusal", text)
	}

	s.reload("")
	s.await("False", pressure)
	s.systemctl("start", unit)
	s.await("ready", output)

	s.systemctl("stop", unitName)
	defer s.systemctl("start", unitName)
	s.systemctl("restart", unit)
	s.await("without a verdict", output)
	s.awaitProperty(unit, "SubState", "running")
}

func TestOnlyOptedInUnitsAreCandidates(t *testing.T) {
	s := installForSubtests(t)
	s.optInJobs()
	s.subtest("named", "", func(s installed) {
		s.await("holding", s.startUnit("database.service", glutton+" --memory 320Mi"))
		s.await("holding", s.startUnit("job@1.service", glutton))
		s.awaitPods("job@1.service")
		s.reload(hardOnMemory, s.shortOfMemory())
		s.awaitEvictions("job@1.service")
		s.wantNobodyEvictedFor("database.service", "")
		s.awaitEvictions("job@1.service")
	})

	// The tests' own unit is opted in too, and so must be critical.
	const everything = "systemdPods: [{unit: suite.service, priority: 2000000000}, {unit: '*.service'}]\n"
	s.subtest("every service", everything, func(s installed) {
		s.await("holding", s.startUnit("ssh.service", glutton))
		s.startUnit("ordinary.service", "hog")
		s.await("ordinary.service", func() string { return fmt.Sprint(s.candidates()) })
		for _, unit := range []string{"ssh.service", "systemd-journald.service", "dbus.service", unitName} {
			if slices.Contains(s.candidates(), unit) {
				s.Errorf("%s is a candidate", unit)
			}
		}
		s.wantNobodyEvictedFor("ssh.service", everything)
		s.awaitEvictions()
	})
}

// wantNobodyEvictedFor makes a shortage that only the unit's end could relieve.
func (s installed) wantNobodyEvictedFor(unit, settings string) {
	s.Helper()
	before := s.property(unit, "MainPID")
	s.reload(settings+hardOnMemory, s.shortOfMemory())
	nodetest.Eventually(s, func() error {
		for _, threshold := range s.status().Signal("memory.available").Thresholds {
			if threshold.Reason != nil && threshold.Reason.Nobody {
				return nil
			}
		}
		return errors.New("the agent has not decided to evict nobody")
	})
	if s.property(unit, "MainPID") != before {
		s.Errorf("%s was stopped", unit)
	}
}

//go:build daemons

package containers

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

const (
	trimTo = "--trim-container-logs=512Ki"
	// perMebibyte is how many of a talker's lines make one.
	perMebibyte = 256
	// lineFormat makes lines of 4 KiB that begin with their number.
	lineFormat = "%-4095.0f"
)

// talker is a service that writes numbered lines when it is asked to.
type talker struct {
	engineHost
	name string
	last int
}

func (h engineHost) talker(name, options string) *talker {
	h.t.Helper()
	h.Node.Run(node.Shell("mkdir -p /run/cues; mkfifo /run/cues/" + name))
	h.script(name, options+" --volume /run/cues:/cues", "while read -r range; do seq -f "+lineFormat+" $range; echo $range >/cues/said; done <>/cues/"+name)
	return &talker{engineHost: h, name: name}
}

func (s *talker) begin(lines int) {
	s.Node.Run(node.Shell(fmt.Sprintf("echo %d %d >/run/cues/%s", s.last+1, s.last+lines, s.name)))
	s.last += lines
}

func (s *talker) say(lines int) {
	s.t.Helper()
	s.begin(lines)
	s.awaitLines(func() string { return s.logs("--tail=1") })
}

// logs has the command's errors among the lines.
func (s *talker) logs(flags ...string) string {
	command := s.Command()
	command.Args = node.Shell(fmt.Sprintf("%s logs %s %s 2>&1 || true", s.Name, strings.Join(flags, " "), s.name)).Args
	return s.Node.Run(command)
}

// awaitLines waits for whole lines without a gap up to the last one, and returns how many there are.
func (s *talker) awaitLines(output func() string) (count int) {
	s.t.Helper()
	nodetest.Eventually(s.t, func() error {
		lines := strings.Split(strings.TrimSuffix(output(), "\n"), "\n")
		count = len(lines)
		for i, line := range lines {
			if want := s.last - count + 1 + i; line != fmt.Sprintf(lineFormat, float64(want)) {
				return fmt.Errorf("of %s, line %d of %d is %.200q, of %d bytes; want number %d", s.name, i+1, count, strings.TrimSpace(line), len(line), want)
			}
		}
		return nil
	})
	return count
}

// wantTrimmed checks each way of reading the log, while more is written.
func (s *talker) wantTrimmed() {
	s.t.Helper()
	if count := s.awaitLines(func() string { return s.logs() }); count < perMebibyte*2/5 || count > perMebibyte {
		s.t.Errorf("%s has %d lines, want about %d", s.name, count, perMebibyte/2)
	}
	s.wantFollowed("--tail=-1")
	s.wantFollowed("--tail=3")
	s.awaitLines(func() string { return s.logs() })
}

func (s *talker) wantFollowed(flag string) {
	s.t.Helper()
	follower := s.Node.Start(s.Command("logs", "-f", flag, s.name))
	defer follower.Signal(os.Kill)
	s.awaitLines(follower.Stdout)
	if s.has(libpod) { // Podman 5 splits a line that it reads while conmon is writing it, trimmed log or not.
		follower.Signal(syscall.SIGSTOP)
		s.say(2)
		follower.Signal(syscall.SIGCONT)
	} else {
		s.begin(2)
	}
	s.awaitLines(follower.Stdout)
}

func awaitTrims(t *testing.T, a *agenttest.Agent, dryRun bool, names ...string) (records []agenttest.Record) {
	t.Helper()
	nodetest.Eventually(t, func() error {
		records = slices.DeleteFunc(a.History(), func(r agenttest.Record) bool { return r.Action != "trim-log" || r.DryRun != dryRun })
		var got []string
		for _, record := range records {
			got = append(got, record.Name)
		}
		if len(got) < len(names) || !slices.Equal(got[:len(names)], names) {
			return fmt.Errorf("trimmed %q, want %q; the warnings are %q", got, names, a.Status().Warnings)
		}
		return nil
	})
	return records
}

// This is case 61: an unlabelled service has a large log that grows.
func TestLogFloodIsTrimmedAndTheServiceLives(t *testing.T) {
	eachEngine(t, scope{contact: true}, func(t *testing.T, e engine) { testLogFlood(t, e.host(t, node.Disk{Size: 256 * node.MiB})) })
}

func testLogFlood(t *testing.T, h engineHost) {
	service, ended := h.talker("service", ""), h.talker("ended", "")
	talkers := []*talker{service, ended}
	if h.Name == "docker" {
		talkers = append(talkers, h.talker("local", "--log-driver=local"))
	}
	var names []string
	for i, s := range talkers {
		s.say([]int{16, 8, 4}[i] * perMebibyte)
		names = append(names, s.name)
	}
	h.CLI("kill", "ended")
	h.WaitState("ended", "exited")
	free, short := h.Node.Space("/var/lib").Available, h.diskBelow(-100)

	a := h.agent(short, trimTo, "--dry-run")
	awaitTrims(t, a, true, names...)
	if a.Stop(); h.Node.Space("/var/lib").Available > free+node.MiB {
		t.Fatal("a dry run freed space")
	}

	// Only the last trim meets this threshold.
	attached := h.Node.Start(h.Command("logs", "-f", "--tail=1", "service"))
	service.awaitLines(attached.Stdout)
	a = h.agent(h.diskBelow(int64(-13-4*len(talkers))), trimTo)
	if first := awaitTrims(t, a, false, names...)[0]; *first.Freed < 14*node.MiB || *first.Freed > 17*node.MiB || first.Signal != "nodefs.available" {
		t.Errorf("the record is %+v, with %d bytes freed", first, *first.Freed)
	}
	a.AwaitCondition("DiskPressure", "False")
	if h.has(libpod) { // It too would split a line that is being written.
		attached.Signal(syscall.SIGSTOP)
	}
	for _, s := range talkers {
		if s != ended {
			s.wantTrimmed()
		}
	}
	attached.Signal(syscall.SIGCONT)
	attached.WaitOutput(fmt.Sprintf(lineFormat, float64(service.last))).Signal(os.Kill)
	if count := ended.awaitLines(func() string { return ended.logs() }); count > perMebibyte/2 {
		t.Errorf("the container that has ended has %d lines", count)
	}

	// The service goes on, far past the next threshold.
	a.Stop()
	a = h.agent(h.diskBelow(8), trimTo)
	before := len(awaitTrims(t, a, false))
	service.say(24 * perMebibyte)
	awaitTrims(t, a, false, slices.Concat(names, slices.Repeat([]string{"service"}, before+1-len(names)))...)
	a.AwaitCondition("DiskPressure", "False")
	service.awaitLines(func() string { return service.logs() })
	a.WantEvicted()
	a.Stop()

	testLogFloodOnAFullDisk(t, service)
	testLogThatIsRotated(t, h)
}

// testLogFloodOnAFullDisk begins when there is no block left even for root.
func testLogFloodOnAFullDisk(t *testing.T, s *talker) {
	s.Node.Run(node.Shell("fallocate -l " + strconv.FormatInt(s.Node.Space("/var/lib").Available-8*node.MiB, 10) + " /var/lib/ballast"))
	s.begin(24 * perMebibyte)
	nodetest.Eventually(t, func() error {
		if said := s.Node.ReadFile("/run/cues/said"); !strings.HasSuffix(said, fmt.Sprintln(s.last)) {
			return fmt.Errorf("the service has written the lines %s", said)
		}
		return nil
	})
	if _, err := s.Node.Node.Run(node.Shell("head -c 1M /dev/zero >>/var/lib/ballast")); err == nil {
		t.Fatal("the disk is not full")
	}
	a := s.agent("--eviction-hard=nodefs.available<4Mi", trimTo)
	s.awaitFree(4 * node.MiB)
	a.AwaitCondition("DiskPressure", "False")
	s.say(3)
	s.wantFollowed("--tail=1")
	a.WantEvicted()

	// An agent that does not trim still keeps the log readable.
	a.Stop()
	s.say(3)
	defer s.agent("--eviction-hard=").Stop()
	s.awaitLines(func() string { // The lines that found the disk full are missing.
		lines := strings.SplitAfter(s.logs(), "\n")
		return strings.Join(lines[max(len(lines)-9, 0):], "")
	})
	s.wantState("running", s.name)
}

// testLogThatIsRotated has a daemon write at an offset of its own, which it does once it has rotated the file.
func testLogThatIsRotated(t *testing.T, h engineHost) {
	h.Node.Run(node.Cmd("rm", "/var/lib/ballast"))
	options := "--label evictd/protected=true --log-opt max-size=3m"
	if h.Name == "docker" {
		options += " --log-opt max-file=2"
	}
	s := h.talker("rotated", options)
	s.say(5*perMebibyte + perMebibyte/2)
	a := h.agent(h.diskBelow(-100), trimTo)
	nodetest.Eventually(t, func() error {
		status, _ := a.Get("/v1/status")
		refused := strings.Contains(status, "/rotated: its daemon has rotated it")
		trimmed := slices.ContainsFunc(a.History(), func(r agenttest.Record) bool { return r.Name == s.name && r.Action == "trim-log" })
		if refused == h.has(countedOffsets) || trimmed != (h.Name == "docker") {
			return fmt.Errorf("trimmed is %t, and the warnings are %q", trimmed, a.Status().Warnings)
		}
		return nil
	})
	s.begin(2)
	if count := s.awaitLines(func() string { return s.logs() }); count > 3*perMebibyte {
		t.Errorf("%d lines are left, which is more than one file has", count)
	}
}

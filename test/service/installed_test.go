//go:build guest

package service

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/evictd/evictd/test/node/nodetest"
)

const (
	unitName   = "evictd.service"
	configFile = "/etc/evictd/config.yaml"
	dropIn     = "/etc/evictd/conf.d/test.yaml"
)

// installed is the agent of the package, under its own unit.
type installed struct {
	*testing.T
	// past is how many records of the history are from earlier tests.
	past int
}

func distFile(name string) string { return filepath.Join(os.Getenv("EVICTD_TEST_DIST"), name) }

// install installs the deb until the end of the test.
func install(t *testing.T) installed {
	t.Helper()
	t.Cleanup(func() { run(t, "dpkg", "--purge", "evictd") })
	run(t, "dpkg", "--install", distFile("evictd_1.0.0_amd64.deb"))
	return installed{T: t}
}

// installForSubtests installs an agent that has both runtimes, and forgets pressure at once.
func installForSubtests(t *testing.T) installed {
	t.Helper()
	installed{T: t}.write("/etc/evictd/conf.d/base.yaml", "runtime: [local, systemd]\nevictionPressureTransitionPeriod: 0s")
	return install(t)
}

// subtest runs a test from a healthy node. The agent is shared, since a start in its
// sandbox is slow under emulation.
func (s installed) subtest(name, settings string, test func(installed)) {
	s.Run(name, func(t *testing.T) {
		s := installed{T: t}
		s.reload("%s", settings)
		s.await("False False False", func() string {
			status := s.status()
			return status.Condition("MemoryPressure") + " " + status.Condition("DiskPressure") + " " + status.Condition("PIDPressure")
		})
		s.past = len(s.history())
		defer func() {
			if t.Failed() {
				status, _ := s.get("/v1/status")
				t.Log(status, s.journal("--lines=30"))
			}
		}()
		test(s)
	})
}

func (s installed) systemctl(args ...string) string {
	s.Helper()
	return run(s.T, "systemctl", args...)
}

func (s installed) property(unit, name string) string {
	s.Helper()
	return s.systemctl("show", "--value", "--property="+name, unit)
}

func (s installed) awaitProperty(unit, name string, values ...string) {
	s.Helper()
	nodetest.Eventually(s, func() error {
		if got := s.property(unit, name); !slices.Contains(values, got) {
			return fmt.Errorf("%s of %s is %q, want one of %q", name, unit, got, values)
		}
		return nil
	})
}

// journal returns what the unit and systemd have logged about it.
func (s installed) journal(args ...string) string {
	s.Helper()
	return run(s.T, "journalctl", append([]string{"--quiet", "--output=cat", "--unit=" + unitName}, args...)...)
}

func (s installed) write(path, text string) {
	s.Helper()
	nodetest.Check(s, os.MkdirAll(filepath.Dir(path), 0o755))
	nodetest.Check(s, os.WriteFile(path, []byte(text), 0o644))
}

func (s installed) read(path string) string {
	s.Helper()
	content, err := os.ReadFile(path)
	nodetest.Check(s, err)
	return strings.TrimSpace(string(content))
}

func (s installed) wantPaths(present bool, paths ...string) {
	s.Helper()
	for _, path := range paths {
		if _, err := os.Lstat(path); (err == nil) != present {
			s.Errorf("%s: present is %t, want %t", path, err == nil, present)
		}
	}
}

// mount mounts on a directory until the end of the test.
func (s installed) mount(directory string, args ...string) {
	s.Helper()
	nodetest.Check(s, os.MkdirAll(directory, 0o755))
	run(s.T, "mount", append(args, directory)...)
	s.Cleanup(func() { run(s.T, "umount", "--lazy", directory) })
}

// signalAgent waits until the agent is the unit's only process, which it is not while it probes or runs a hook.
func (s installed) signalAgent(signal syscall.Signal) {
	s.Helper()
	var pid int
	nodetest.Eventually(s, func() (err error) {
		pid, err = strconv.Atoi(s.read("/sys/fs/cgroup/" + unitName + "/cgroup.procs"))
		return err
	})
	nodetest.Check(s, syscall.Kill(pid, signal))
}

// reloads is given to the agent as a harmless threshold, to see each reload take effect.
var reloads int64

// reload replaces the test's drop-in, and waits until the agent goes by it.
func (s installed) reload(format string, args ...any) {
	s.Helper()
	reloads++
	s.write(dropIn, fmt.Sprintf(format, args...))
	s.write("/etc/evictd/conf.d/count.yaml", fmt.Sprintf("evictionHard: {imagefs.inodesFree: %d}", reloads))
	s.signalAgent(syscall.SIGHUP)
	s.await(fmt.Sprintf(`"setting":"%d","value":%[1]d,`, reloads), s.statusText)
}

// await waits until the text that look returns has the part.
func (s installed) await(part string, look func() string) {
	s.Helper()
	nodetest.Eventually(s, func() error {
		if text := look(); !strings.Contains(text, part) {
			return fmt.Errorf("no %q in:\n%s", part, text)
		}
		return nil
	})
}

func commandFails(program string, args ...string) bool {
	_, exited := errors.AsType[*exec.ExitError](exec.Command(program, args...).Run())
	return exited
}

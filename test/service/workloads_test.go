//go:build guest

package service

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/evictd/evictd/cgroups"
	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

const (
	rootUser, podUser = 0, 1000

	// A glutton's 256Mi is well above the margin, and that above the guest's own unrest.
	glutton = "hog --memory 256Mi"
	margin  = 100 * node.MiB
)

func splitCommand(words string) []string {
	args := strings.Fields(words)
	for i, arg := range args {
		if arg == "hog" {
			args[i] = filepath.Join(os.Getenv(node.BinariesEnv), "hog")
		}
	}
	return args
}

// workload is a child of the test.
type workload struct {
	s      installed
	cmd    *exec.Cmd
	output string
	ended  chan struct{}
}

func (s installed) spawn(attributes *syscall.SysProcAttr, words string) *workload {
	s.Helper()
	args := splitCommand(words)
	// In memory, so that a full disk loses none of it.
	output, err := os.CreateTemp("/run", "output")
	nodetest.Check(s, err)
	defer output.Close()
	w := &workload{s: s, cmd: exec.Command(args[0], args[1:]...), output: output.Name(), ended: make(chan struct{})}
	attributes.Setpgid = true
	w.cmd.Dir, w.cmd.Stdout, w.cmd.Stderr, w.cmd.SysProcAttr = "/", output, output, attributes
	nodetest.Check(s, w.cmd.Start())
	go func() {
		_ = w.cmd.Wait() // The status is in ProcessState.
		close(w.ended)
	}()
	s.Cleanup(func() {
		if w.running() {
			_ = syscall.Kill(-w.cmd.Process.Pid, syscall.SIGKILL) // It may have ended meanwhile.
		}
		w.wait()
		nodetest.Check(s, os.Remove(w.output))
	})
	w.awaitOutput("ready")
	return w
}

func (w *workload) running() bool {
	select {
	case <-w.ended:
		return false
	default:
		return true
	}
}

func (w *workload) wait() (status int) {
	w.s.Helper()
	nodetest.Eventually(w.s, func() error {
		if w.running() {
			return errors.New("still running: " + w.cmd.String())
		}
		return nil
	})
	return w.cmd.ProcessState.ExitCode()
}

func (w *workload) awaitOutput(part string) {
	w.s.Helper()
	w.s.await(part, func() string {
		running, text := w.running(), w.s.read(w.output)
		if !running && !strings.Contains(text, part) {
			w.s.Fatalf("%s ended without %q:\n%s", w.cmd, part, text)
		}
		return text
	})
}

// localPod is a workload under "evictd run".
type localPod struct {
	*workload
	uid, scope, cgroup, scratch string
}

// startPod runs a pod, whose words end in a hog such as "--priority 5 -- hog".
func (s installed) startPod(user uint32, name, words string) localPod {
	s.Helper()
	credential := &syscall.Credential{Uid: user, Gid: user}
	p := localPod{workload: s.spawn(&syscall.SysProcAttr{Credential: credential}, "/usr/bin/evictd run --strict --name "+name+" "+words)}
	for _, listed := range s.status().Pods {
		if listed.Name == name {
			p.uid = listed.UID
		}
	}
	p.scope = "pod-" + p.uid + ".scope"
	p.cgroup, p.scratch = "/evictd.slice/"+p.scope, agenttest.StateDir+"/scratch/pod-"+p.uid
	return p
}

func (p localPod) wantEvicted(signal string) {
	p.s.Helper()
	if status, output := p.wait(), p.s.read(p.output); status != 137 || !strings.Contains(output, "was evicted ("+signal+")") {
		p.s.Fatalf("the pod ended with status %d, want an eviction for %s:\n%s", status, signal, output)
	}
}

func (p localPod) cgroupFile(name string) string { return cgroups.DefaultMount + p.cgroup + "/" + name }

func (p localPod) wantRunning() {
	p.s.Helper()
	if events := p.s.read(p.cgroupFile("cgroup.events")); !p.running() || events != "populated 1\nfrozen 0" {
		p.s.Fatalf("the pod is not running: %q\n%s", events, p.s.read(p.output))
	}
}

func (p localPod) awaitFrozen(frozen int) {
	p.s.Helper()
	p.s.await(fmt.Sprint("frozen ", frozen), func() string { return p.s.read(p.cgroupFile("cgroup.events")) })
}

// freezeAsAgent leaves the pod as the agent has it for a moment: marked and frozen.
func (p localPod) freezeAsAgent() {
	p.s.Helper()
	hierarchy, err := cgroups.Detect(cgroups.DefaultMount)
	nodetest.Check(p.s, err)
	group, err := hierarchy.Open(p.cgroup)
	nodetest.Check(p.s, err)
	defer group.Close()
	// A freezer would keep the mark locked, as a live agent does.
	id, err := group.ID()
	nodetest.Check(p.s, errors.Join(err, os.MkdirAll("/run/evictd/frozen", 0o700)))
	p.s.write("/run/evictd/frozen/"+p.uid+".json", fmt.Sprintf(`{"version":1,"data":{"cgroup":%q,"id":%d}}`, group.Path(), id))
	nodetest.Check(p.s, group.Freeze())
	p.awaitFrozen(1)
}

// startUnit starts a service that systemd would restart at once, and returns a reader of its output.
func (s installed) startUnit(unit, words string, properties ...string) (output func() string) {
	s.Helper()
	file, log := "/run/systemd/system/"+unit, "/run/"+unit+".log"
	s.write(log, "")
	s.write(file, fmt.Sprintf("[Service]\nExecStart=%s\nRestart=always\nRestartSec=0\nStandardOutput=append:%s\n%s\n",
		strings.Join(splitCommand(words), " "), log, strings.Join(properties, "\n")))
	s.Cleanup(func() {
		s.systemctl("stop", "--no-block", unit)
		_ = exec.Command("systemctl", "kill", "--signal=KILL", unit).Run() // It fails if nothing runs.
		s.awaitProperty(unit, "ActiveState", "inactive", "failed")
		_ = exec.Command("systemctl", "reset-failed", unit).Run() // It fails if the unit is unloaded.
		nodetest.Check(s, errors.Join(os.Remove(file), os.Remove(log)))
	})
	s.systemctl("start", unit)
	return func() string { return s.read(log) }
}

// shortOfMemory returns a threshold that is met now, and that a glutton's end would clear.
func (s installed) shortOfMemory() int64 {
	s.Helper()
	var kilobytes int64
	_, rest, _ := strings.Cut(s.read("/proc/meminfo"), "MemAvailable:")
	_, err := fmt.Sscan(rest, &kilobytes)
	nodetest.Check(s, err)
	return kilobytes<<10 + margin
}

// mountSmallDisk mounts 256 MiB of ext4 that belongs to the pods' user.
func (s installed) mountSmallDisk(directory string) {
	s.Helper()
	image := filepath.Join(s.TempDir(), "disk")
	run(s.T, "mkfs.ext4", "-q", "-m0", "-O^has_journal", fmt.Sprintf("-Eroot_owner=%d:%[1]d", podUser), image, "256M")
	s.mount(directory, "-oloop", image)
}

// diskFiller fills a small disk slowly enough for the agent in the guest.
func diskFiller(directory string) string {
	return fmt.Sprintf("hog --disk max --fallocate --disk-rate %dMi --dir %s", 50/node.Slowdown(), directory)
}

func (s installed) wantFilesIn(directory string) {
	s.Helper()
	if files, _ := filepath.Glob(directory + "/hog*"); len(files) == 0 {
		s.Errorf("the hog's files in %s have gone", directory)
	}
}

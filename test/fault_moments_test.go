package test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// whilePodsStart kills the agent among pods that are asking to join. Each must either
// fail to start or be found again.
func (r *crashRig) whilePodsStart() (hit bool) {
	pods := map[string]*nodetest.Process{}
	before := len(faultGlob(r.t, r.n, "/var/lib/evictd/scratch/*"))
	for range 4 {
		name := r.name("joiner")
		pods[name] = r.start(name, "--priority 100 -- hog")
	}
	r.spinUntil(func() bool { return len(faultGlob(r.t, r.n, "/var/lib/evictd/scratch/*")) > before })
	r.dawdle(10 * time.Millisecond)
	r.kill()
	nodetest.Eventually(r.t, func() error {
		for name, p := range pods {
			if p.Running() && !strings.Contains(p.Stdout(), "holding") {
				return fmt.Errorf("%s neither starts nor fails", name)
			}
		}
		return nil
	})

	r.restart()
	listed := faultPodNames(r.a)
	for name, p := range pods {
		if !p.Running() {
			hit = true
			continue
		}
		if !slices.Contains(listed, name) {
			r.t.Fatalf("%s runs, but the agent has lost it: %q", name, listed)
		}
		p.Signal(syscall.SIGTERM)
		p.Wait()
	}
	return hit
}

func (r *crashRig) whileAgentStarts() (hit bool) {
	r.a.Stop()
	starting := r.n.Start(node.Cmd(append([]string{"evictd"}, crashFlags...)...))
	// The socket comes just before the state is opened.
	r.spinUntil(func() bool { return r.n.Exists("/run/evictd/evictd.sock") })
	r.dawdle(2 * time.Millisecond)
	starting.Signal(syscall.SIGKILL)
	hit = starting.Wait() == 137
	r.kills++
	r.restart()
	return hit
}

// inHardEviction has a victim with many files, whose removal keeps the eviction open.
func (r *crashRig) inHardEviction() (hit bool) {
	name := r.name("hard")
	victim := r.start(name, "-- hog --inodes 2500 --inodes-initial 1000")
	r.spinUntil(func() bool { return strings.Contains(r.a.Stderr(), `"evicting a pod" pod=default/`+name+" ") })
	r.dawdle(5 * time.Millisecond)
	r.kill()
	hit = r.underway(name)
	r.restart()
	r.wantKilled(name, victim)
	return hit
}

func (r *crashRig) inGrace() (hit bool) {
	name := r.name("grace")
	grace := node.Scaled(700 * time.Millisecond)
	victim := r.start(name, fmt.Sprintf("--grace-period %s -- hog --disk 150Mi --disk-initial 150Mi --fallocate --ignore-term", grace))
	victim.WaitOutput("got SIGTERM")
	r.dawdle(400 * time.Millisecond)
	r.kill()
	hit = r.underway(name) && victim.Running()
	r.restart()
	r.wantKilled(name, victim)
	return hit
}

// freezeWriter has a victim linger in its grace while a writer is about to fill the
// disk, so that the agent freezes the writer for as long as it ever does. It also
// returns if the writer has got away.
func (r *crashRig) freezeWriter() (writer, lingerer *nodetest.Process, uid string) {
	name, writerName := r.name("lingerer"), r.name("writer")
	writer = r.start(writerName, "--priority 50 -- hog --wait-signal --disk 55Mi --disk-rate 30Mi --fallocate").WaitOutput("ready")
	uid = r.a.PodUID(writerName)
	if r.reshape != nil {
		r.reshape(uid)
	}
	size := r.n.Space("/var/lib").Available - 60*node.MiB
	lingerer = r.start(name, fmt.Sprintf("--grace-period 1h -- hog --disk %[1]d --disk-initial %[1]d --fallocate --unlink --ignore-term", size))
	lingerer.WaitOutput("got SIGTERM")
	r.victims = append(r.victims, name)

	writer.Signal(syscall.SIGUSR1)
	r.spinUntil(func() bool { return faultFrozen(r.n, uid) || strings.Contains(writer.Stdout(), "holding") })
	return writer, lingerer, uid
}

func (r *crashRig) whileFrozen(byCommand bool) (hit bool) {
	writer, lingerer, uid := r.freezeWriter()
	r.dawdle(100 * time.Millisecond)
	r.kill()
	hit = faultFrozen(r.n, uid)

	// With the pressure gone, the next agent has no other cause to touch the writer.
	lingerer.Signal(syscall.SIGHUP)
	nodetest.Eventually(r.t, func() error {
		if r.n.Space("/var/lib").Available < 150*node.MiB {
			return errors.New("the lingerer's bytes are not back")
		}
		return nil
	})
	if byCommand {
		r.n.Run(node.Cmd("evictd", "thaw"))
	} else {
		r.restart()
	}
	if faultFrozen(r.n, uid) {
		r.t.Fatal("the writer stays frozen")
	}
	writer.WaitOutput("holding")
	if byCommand {
		r.restart()
	}
	writer.Signal(syscall.SIGTERM)
	if status := writer.Wait(); status == 137 {
		r.t.Fatalf("the writer was evicted:\n%s", writer.Stderr())
	}
	lingerer.Wait()
	return hit
}

func (r *crashRig) wantKilled(name string, victim *nodetest.Process) {
	r.victims = append(r.victims, name)
	if status := victim.Wait(); status != 137 {
		r.t.Fatalf("%s ended with %d, want 137:\n%s", name, status, victim.Stderr())
	}
}

// spinUntil looks far more often than Eventually, for moments that last milliseconds.
func (r *crashRig) spinUntil(happened func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(node.Patience()); !happened(); time.Sleep(500 * time.Microsecond) {
		if time.Now().After(deadline) {
			r.t.Fatal("the moment never came")
		}
	}
}

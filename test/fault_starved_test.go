package test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/hungfs"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// faultPester asks for reports from several clients at once, until the function that it
// returns is called. That fails the test if any request failed.
func faultPester(t *testing.T, a *agenttest.Agent) (stop func()) {
	var clients sync.WaitGroup
	done := make(chan struct{})
	for _, path := range []string{"/metrics", "/v1/status", "/stats/summary", "/healthz", "/v1/status", "/v1/history"} {
		clients.Go(func() {
			for {
				if _, err := a.Get(path); err != nil {
					t.Error(err)
					return
				}
				select {
				case <-done:
					return
				case <-time.After(node.Scaled(20 * time.Millisecond)):
				}
			}
		})
	}
	stop = sync.OnceFunc(func() {
		close(done)
		clients.Wait()
	})
	t.Cleanup(stop)
	return stop
}

// Go ends a program that needs a thread and cannot have one.
func TestNoFreePID(t *testing.T) {
	n := nodetest.New(t, node.Config{PIDs: 200})
	const mounts = 8
	var filesystems []*hungfs.FS
	config := []string{"filesystems:"}
	for i := range mounts {
		filesystems = append(filesystems, hungfs.Mount(t, n, fmt.Sprint(faultMount, i)))
		config = append(config, fmt.Sprintf("  data%d: %s%[1]d", i, faultMount))
	}
	n.WriteFile("/run/config.yaml", strings.Join(config, "\n"))
	a := agenttest.Start(t, n, "--config=/run/config.yaml", faultMemoryFlag)
	a.Run("leaker", "-- hog --wait-file /tmp/go --memory 280Mi --memory-initial 120Mi --memory-rate "+agenttest.Pace(80*node.MiB)).WaitOutput("ready")
	n.Start(node.Cmd("hog", "--pids", "max")).WaitOutput("fork failed")
	// Lowering the limit keeps the PIDs that the victim gives back from being of use.
	nodetest.Check(t, n.LimitPIDs(100))

	stop := faultPester(t, a)
	nodetest.Eventually(t, func() error {
		if free := faultMetric(t, a, "evictd_available_pids"); free > 0 {
			return fmt.Errorf("%v PIDs are free", free)
		}
		return nil
	})
	// Each stuck call takes a thread, so that the agent is sure to need more.
	for _, fs := range filesystems {
		fs.Hang()
	}
	for _, fs := range filesystems {
		faultAwaitStuck(t, fs)
	}
	faultReload(t, a, "reloaded the settings")
	n.WriteFile("/tmp/go", "")
	a.WaitOutput(`"evicted a pod" pod=default/leaker`)
	faultAwaitSaved(t, n, "leaker")
	for _, fs := range filesystems {
		fs.Resume()
	}
	stop()
	a.Stop()
}

func TestMemoryThrashing(t *testing.T) {
	n := nodetest.New(t, node.Config{Memory: 256 * node.MiB, Disks: []node.Disk{{Size: 384 * node.MiB}}})
	a := agenttest.Start(t, n, "--eviction-hard=memory.available<70Mi")
	leaker := a.Run("leaker", "-- hog --wait-signal --memory 200Mi --memory-initial 100Mi --memory-rate "+agenttest.Pace(15*node.MiB)).WaitOutput("ready")
	reader := a.Run("reader", "-- hog --reread 180Mi")
	nodetest.Eventually(t, func() error {
		if refaults, err := n.MemoryStat("workingset_refault_file"); err != nil || refaults < 10_000 {
			return errors.Join(fmt.Errorf("%d refaults, so the node is not thrashing", refaults), err)
		}
		return nil
	})
	a.WantEvicted()

	stop := faultPester(t, a)
	faultWantLeakerEvicted(t, a, leaker)
	stop()
	a.WantEvicted("leaker")
	if !reader.Running() {
		t.Error("the reader has ended")
	}
	if status := n.ReadFile(fmt.Sprintf("/proc/%d/status", a.PID())); strings.Contains(strings.Join(strings.Fields(status), " "), "VmLck: 0 kB") {
		t.Error("the agent is not locked in memory")
	}
}

func TestLogReaderThatFails(t *testing.T) {
	for name, gone := range map[string]bool{"stopped": false, "gone": true} {
		t.Run(name, func(t *testing.T) {
			n := nodetest.New(t, node.Config{})
			reader, writer, err := os.Pipe()
			nodetest.Check(t, err)
			defer reader.Close()
			_, err = unix.FcntlInt(writer.Fd(), unix.F_SETPIPE_SZ, os.Getpagesize())
			nodetest.Check(t, err)
			// Each reload logs a warning for each filesystem that is not there.
			var missing []string
			for i := range 8 {
				missing = append(missing, fmt.Sprintf("missing%d: /mnt/missing%[1]d", i))
			}
			n.WriteFile("/run/config.yaml", "filesystems: {"+strings.Join(missing, ", ")+"}")
			command := node.Cmd("evictd", "--config=/run/config.yaml", faultMemoryFlag)
			command.Stdout, command.Stderr = writer, writer
			a := faultStartCommand(t, n, command)
			nodetest.Check(t, writer.Close())
			if gone {
				nodetest.Check(t, reader.Close())
			}
			nodetest.Eventually(t, func() error {
				for range 10 {
					a.Signal(syscall.SIGHUP)
					if faultMetric(t, a, "evictd_dropped_log_lines_total") > 0 {
						return nil
					}
				}
				return errors.New("the log has not overflowed")
			})

			faultWantLeakerEvicted(t, a, faultLeaker(a, "leaker"))
			_, err = a.Get("/healthz")
			nodetest.Check(t, err)
			a.Stop()
			if !gone {
				if read, err := io.ReadAll(reader); err != nil || !strings.HasSuffix(string(read), "\n") {
					t.Errorf("the reader is left with a torn line: %q (%v)", read, err)
				}
			}
		})
	}
}

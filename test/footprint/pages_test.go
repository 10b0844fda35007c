package footprint

import (
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// The agent runs from a copy that nothing else reads, so a page that it has not kept is on the disk alone.
func TestEvictionReadsNothingOfTheProgramFromDisk(t *testing.T) {
	const copied = "/mnt/program/evictd"
	n := nodetest.New(t, node.Config{Disks: []node.Disk{{Size: 256 * node.MiB}, {Path: filepath.Dir(copied), Size: 128 * node.MiB}}})
	n.Run(node.Shell("cp $(command -v evictd) " + copied + "; sync " + copied))
	a := agenttest.StartAs(t, n, copied, "--eviction-hard=memory.available<250Mi,nodefs.available<120Mi,pid.available<700",
		"--eviction-pressure-transition-period=0s")
	hogs := map[string]*nodetest.Process{}
	for signal, flags := range map[string]string{
		"memory.available": "--memory 300Mi --memory-rate " + agenttest.Pace(200*node.MiB),
		"nodefs.available": "--disk 150Mi --disk-rate " + agenttest.Pace(200*node.MiB),
		"pid.available":    "--pids 400 --pids-rate " + agenttest.Pace(400),
	} {
		hogs[signal] = n.Start(agenttest.RunCommand(signal, "-- hog --wait-file /run/"+signal+" "+flags)).WaitOutput("ready")
	}
	agenttest.WantExit(t, n.Start(agenttest.RunCommand("ended", "-- true")), 0)

	program, err := elf.Open(filepath.Join(nodetest.Binaries(t).Dir, "evictd"))
	nodetest.Check(t, err)
	defer func() { _ = program.Close() }()
	var loaded int64
	for _, segment := range program.Progs {
		loaded += int64(segment.Filesz)
	}
	majorFaults := func() string {
		_, stat, _ := strings.Cut(n.ReadFile(fmt.Sprintf("/proc/%d/stat", a.PID())), ") ")
		return strings.Fields(stat)[9]
	}
	for _, signal := range []string{"memory.available", "nodefs.available", "pid.available"} {
		if cached := dropCache(t, n, copied); cached >= loaded*9/10 {
			t.Fatalf("%d of the program's %d bytes stay in memory, so little could be missed", cached, loaded)
		}
		before := majorFaults()
		n.WriteFile("/run/"+signal, "")
		agenttest.WantVictim(t, hogs[signal], signal)
		if after := majorFaults(); after != before {
			t.Errorf("the agent's major faults went from %s to %s in the eviction for %s", before, after, signal)
		}
	}
}

// dropCache returns the bytes of a file that the kernel could not drop, since they are mapped.
func dropCache(t *testing.T, n *nodetest.Node, path string) (cached int64) {
	t.Helper()
	nodetest.Check(t, n.Do(func() error {
		fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
		if err != nil {
			return err
		}
		defer unix.Close(fd)
		var file unix.Stat_t
		if err := errors.Join(unix.Fstat(fd, &file), unix.Fadvise(fd, 0, 0, unix.FADV_DONTNEED)); err != nil {
			return err
		}
		mapped, err := unix.Mmap(fd, 0, int(file.Size), unix.PROT_READ, unix.MAP_SHARED)
		if err != nil {
			return err
		}
		pages := make([]byte, len(mapped)/os.Getpagesize()+1)
		if _, _, failure := unix.Syscall(unix.SYS_MINCORE, uintptr(unsafe.Pointer(&mapped[0])), uintptr(len(mapped)), uintptr(unsafe.Pointer(&pages[0]))); failure != 0 {
			err = failure
		}
		for _, page := range pages {
			cached += int64(page&1) * int64(os.Getpagesize())
		}
		return errors.Join(err, unix.Munmap(mapped))
	}))
	t.Logf("%d KiB stay", cached/node.KiB)
	return cached
}

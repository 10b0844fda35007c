package stats

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/evictd/evictd/cgroups"
	"github.com/evictd/evictd/internal/sys/dirtree"
)

const (
	mi = int64(1) << 20
	gi = int64(1) << 30
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// host is plain files in the place of procfs and of a cgroup v2 mount.
type host struct {
	*Provider
	t   *testing.T
	top string
}

func meminfoText(total, available, huge, swapTotal, swapFree int64) string {
	return fmt.Sprintf("MemTotal: %d kB\nMemAvailable: %d kB\nSwapTotal: %d kB\nSwapFree: %d kB\nHugetlb: %d kB\n",
		total>>10, available>>10, swapTotal>>10, swapFree>>10, huge>>10)
}

func newHost(t *testing.T, accounting Accounting, files map[string]string) *host {
	top, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	h := &host{t: t, top: top}
	h.write(map[string]string{
		"proc/meminfo": meminfoText(64*gi, 30*gi, 0, 8*gi, 6*gi), "proc/loadavg": "0.1 0.2 0.3 2/500 999\n",
		"proc/sys/kernel/pid_max": "32768\n", "proc/sys/kernel/threads-max": "20000\n",
		"cgroup/cgroup.controllers": "", "cgroup/memory.stat": fmt.Sprintf("anon %d\nfile %d\nactive_file %d\ninactive_file %d\n", gi, 2*gi, gi, gi),
	})
	h.write(files)
	hierarchy, err := cgroups.Detect(top + "/cgroup")
	check(t, err)
	node, err := hierarchy.Open("/")
	check(t, err)
	h.Provider = NewProvider(Config{Proc: top + "/proc", Hierarchy: hierarchy, Node: node, PodsCgroup: "/pods"})
	t.Cleanup(func() { h.Close(); node.Close() })
	h.Configure(accounting, []Watched{{"nodefs", top}, {"imagefs", top + "/proc"}, {"missing", top + "/missing"}})
	return h
}

func (h *host) write(files map[string]string) {
	for name, content := range files {
		path := filepath.Join(h.top, name)
		check(h.t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)))
	}
}

func (h *host) read() Summary {
	h.Refresh()
	h.Await(h.t.Context(), 0, 0)
	return h.Summary()
}

func (h *host) track(directories ...Directory) {
	group, err := h.config.Hierarchy.Open("/pod")
	check(h.t, err)
	h.t.Cleanup(group.Close)
	h.Track([]Target{{UID: "pod", Cgroups: cgroups.Set{group}, Directories: directories}})
}

func TestNodeMemoryFollowsTheAccounting(t *testing.T) {
	limited := map[string]string{"cgroup/memory.max": fmt.Sprint(4 * gi), "cgroup/memory.current": fmt.Sprint(3 * gi)}
	withSwapLimit := map[string]string{"cgroup/memory.swap.max": fmt.Sprint(2 * gi), "cgroup/memory.swap.current": fmt.Sprint(gi)}
	maps.Copy(withSwapLimit, limited)
	starvedHost := map[string]string{"proc/meminfo": meminfoText(64*gi, 50*mi, 0, 0, 0)}
	maps.Copy(starvedHost, limited)
	hugePages := map[string]string{"proc/meminfo": meminfoText(64*gi, 50*mi, 48*gi, 0, 0)}
	for name, c := range map[string]struct {
		accounting          Accounting
		files               map[string]string
		available, capacity int64
	}{
		"a host":                          {Accounting{}, nil, 30 * gi, 64 * gi},
		"a host by working set":           {Accounting{WorkingSet: true}, nil, 62 * gi, 64 * gi},
		"a host with swap":                {Accounting{Swap: true}, nil, 36 * gi, 72 * gi},
		"huge pages":                      {Accounting{}, hugePages, 50 * mi, 64 * gi},
		"huge pages by working set":       {Accounting{WorkingSet: true}, hugePages, 14 * gi, 64 * gi},
		"a limit, with all cache free":    {Accounting{}, limited, 3 * gi, 4 * gi},
		"a limit by working set":          {Accounting{WorkingSet: true}, limited, 2 * gi, 4 * gi},
		"a limit on swap too":             {Accounting{Swap: true}, withSwapLimit, 4 * gi, 6 * gi},
		"a limit on a host that has less": {Accounting{}, starvedHost, 50 * mi, 4 * gi},
	} {
		if got := newHost(t, c.accounting, c.files).read().Memory; got.Time == 0 || got.Available != c.available || got.Capacity != c.capacity {
			t.Errorf("%s: %+v, want %d of %d", name, got, c.available, c.capacity)
		}
	}
}

func TestPIDsAreTheLesserOfHostAndCgroup(t *testing.T) {
	if got := newHost(t, Accounting{}, nil).read().PIDs; got.Available != 19500 || got.Capacity != 20000 {
		t.Errorf("a host: %+v", got)
	}
	if got := newHost(t, Accounting{}, map[string]string{"cgroup/pids.max": "100", "cgroup/pids.current": "30"}).read().PIDs; got.Available != 70 || got.Capacity != 100 {
		t.Errorf("under a limit: %+v", got)
	}
}

func TestAllocatableExistsOnlyUnderALimit(t *testing.T) {
	h := newHost(t, Accounting{}, map[string]string{"cgroup/pods/memory.max": "max", "cgroup/pods/memory.current": "700", "cgroup/pods/memory.stat": "inactive_file 100"})
	if got := h.read().Allocatable; !got.Absent {
		t.Errorf("with no limit: %+v", got)
	}
	h.write(map[string]string{"cgroup/pods/memory.max": "1000"})
	if got := h.read().Allocatable; got.Available != 400 || got.Capacity != 1000 {
		t.Errorf("with a limit: %+v", got)
	}
}

func TestOneFailedSourceLeavesTheOthers(t *testing.T) {
	h := newHost(t, Accounting{}, nil)
	h.read()
	h.write(map[string]string{"proc/meminfo": "garbage"})
	summary := h.read()
	nodefs, imagefs, missing := summary.Filesystems[0], summary.Filesystems[1], summary.Filesystems[2]
	if summary.Memory.Time != 0 || missing.Bytes.Time != 0 || missing.Bytes.Absent || summary.PIDs.Time == 0 || nodefs.Bytes.Capacity == 0 {
		t.Errorf("%+v", summary)
	}
	if nodefs.Device != imagefs.Device || nodefs.Mount != imagefs.Mount {
		t.Errorf("one filesystem as two: %+v, %+v", nodefs, imagefs)
	}
	for _, source := range h.Sources() {
		if (source.Err != nil) != (source.Name == "memory" || source.Name == "missing") {
			t.Errorf("source %+v", source)
		}
	}
}

func TestPodMemoryLeavesOutCacheAndKnowsWhatWouldStay(t *testing.T) {
	files := map[string]string{
		"cgroup/pod/memory.current": "1000", "cgroup/pod/memory.swap.current": "6000", "cgroup/pod/pids.current": "3",
		"cgroup/pod/memory.stat": "active_file 300\ninactive_file 100\nshmem 250\nfile_mapped 50\n",
	}
	for accounting, want := range map[Accounting]int64{{}: 600, {WorkingSet: true}: 900, {Swap: true}: 6600} {
		h := newHost(t, accounting, files)
		h.track()
		if got := h.read().Pods["pod"]; got.Memory.Amount != want || got.Memory.Kept != 200 || got.Tasks.Amount != 3 {
			t.Errorf("%+v: %+v, want %d", accounting, got, want)
		}
	}
}

func TestPodWithoutStatisticsIsFailedNotZero(t *testing.T) {
	h := newHost(t, Accounting{}, map[string]string{"cgroup/pod/cgroup.procs": ""})
	check(t, os.Symlink(h.top, h.top+"/link"))
	h.track(Directory{Path: h.top + "/link"})
	got := h.read().Pods["pod"]
	if bytes, _ := got.Disk.Total(); got.Memory.Measured() || got.Tasks.Measured() || bytes.Measured() || got.Disk.On(1).Bytes.Measured() {
		t.Errorf("%+v", got)
	}
}

func TestPodIsChargedForTreesAndUnlinkedFilesOnce(t *testing.T) {
	megabyte := string(make([]byte, mi))
	h := newHost(t, Accounting{}, map[string]string{
		"cgroup/pod/cgroup.procs": "5\n6\n", "scratch/a": megabyte, "workspace/b": megabyte + megabyte, "open": megabyte + megabyte + megabyte,
	})
	file, err := os.Open(h.top + "/open")
	check(t, errors.Join(err, os.Remove(h.top+"/open")))
	defer func() { _ = file.Close() }()
	for _, pid := range []string{"5", "6"} {
		check(t, os.Symlink("/proc/"+strconv.Itoa(os.Getpid()), h.top+"/proc/"+pid))
	}
	workspace := Directory{Path: h.top + "/workspace", Kind: "charged", Kept: true}
	h.track(Directory{Path: h.top + "/scratch", Kind: "scratch"}, workspace, workspace,
		Directory{Path: h.top + "/gone"}, Directory{Path: h.top, Kind: "another's", Owner: 54321})
	if h.Walks() != 0 {
		t.Error("tracking a pod walked it")
	}

	summary := h.read()
	usage := summary.Pods["pod"].Disk.On(summary.Filesystems[0].Device)
	inMi := map[string]int64{}
	for kind, bytes := range usage.BytesByKind {
		inMi[kind] = bytes / mi
	}
	if !maps.Equal(inMi, map[string]int64{"scratch": 1, "charged": 2, "unlinked": 3}) || usage.Bytes.Kept/mi != 2 || usage.Inodes.Kept != 2 {
		t.Errorf("%+v", usage)
	}
}

func TestUnlinkedFileIsNotThePodsIfInheritedOrOnAnotherDevice(t *testing.T) {
	h := newHost(t, Accounting{}, map[string]string{"cgroup/pod/cgroup.procs": "5\n", "proc/5/stat": "5 (pod) S 4" + strings.Repeat(" 0", 48), "log": "text"})
	file, err := os.Open(h.top + "/log")
	check(t, errors.Join(err, os.Remove(h.top+"/log"), os.Symlink("/proc/self/fd", h.top+"/proc/5/fd")))
	defer func() { _ = file.Close() }()
	h.track()
	device, target := h.read().Filesystems[0].Device, h.pods["pod"].target
	charged := func(watched uint64) bool {
		found, _, err := sizePod(t.Context(), h.top+"/proc", target, []uint64{watched})
		check(t, err)
		return len(found) > 0
	}
	if !charged(device) || charged(device+1<<40) {
		t.Error("want it charged on a watched device, and only there")
	}
	check(t, os.Symlink("5", h.top+"/proc/4"))
	if charged(device) {
		t.Error("charged for a file that the parent holds")
	}
}

func TestDiskGrowthIsKnownOnlyFromWalksCloseTogether(t *testing.T) {
	reader := newPodReader(t.Context(), Target{})
	defer reader.cancel()
	walk := func(at Instant, bytes int64) Trend {
		found := tallies{}
		found.add(1, "scratch", dirtree.Size{Bytes: bytes}, false)
		reader.recordDisk(at, found, nil, nil)
		reader.diskPacer.ended = at
		return reader.latest.Disk.On(1).Bytes.Growth
	}
	start := Instant(time.Hour)
	first, second := walk(start, gi), walk(start.Add(time.Second), 2*gi)
	if late := walk(start.Add(time.Minute), 9*gi); first.Known || second.Recent != gi || late.Known {
		t.Errorf("first %+v, a second later %+v, a minute later %+v", first, second, late)
	}
}

package stats

import (
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"
)

func arcstats(size, least, evictable int64) string {
	lines := []string{"13 1 0x01 147 39984 5218810341 9153314477612\nname                            type data\n"}
	for name, value := range map[string]int64{
		"c_min": least, "c_max": 32 * gi, "size": size, "data_size": size - mi, "mru_ghost_evictable_data": 9 * gi,
		"mru_evictable_data": evictable / 2, "mru_evictable_metadata": evictable / 4, "mfu_evictable_data": evictable / 8, "mfu_evictable_metadata": evictable / 8,
	} {
		lines = append(lines, fmt.Sprintf("%-31s 4    %d\n", name, value))
	}
	return strings.Join(lines, "")
}

// withZram has 8Gi of swap on zram, where 4Gi are compressed to 1Gi, and 4Gi on a disk.
func withZram(onDisk int64) map[string]string {
	const stored, compressed = 4 * gi, gi
	return map[string]string{
		"proc/meminfo": meminfoText(64*gi, gi, 0, 12*gi, 12*gi-stored-onDisk),
		"proc/swaps": fmt.Sprintf("Filename\tType\tSize\tUsed\tPriority\n/dev/zram0  partition\t%d\t\t%d\t\t100\n/var/zram-less  file\t%d\t%d\t-2\n",
			8*gi>>10, stored>>10, 4*gi>>10, onDisk>>10),
		"sys/block/zram0/mm_stat": fmt.Sprintf("%8d %8d %8d        0 %[3]d 0 0 0 0\n", stored, compressed-mi, compressed),
	}
}

func TestARCAndZramCountForWhatTheyCanGiveBack(t *testing.T) {
	zfs := func(size, least, evictable int64) map[string]string {
		return map[string]string{"proc/meminfo": meminfoText(64*gi, gi, 0, 0, 0), "proc/spl/kstat/zfs/arcstats": arcstats(size, least, evictable)}
	}
	limited := zfs(30*gi, 2*gi, 29*gi)
	limited["cgroup/memory.max"], limited["cgroup/memory.current"] = fmt.Sprint(4*gi), fmt.Sprint(3*gi)
	for name, c := range map[string]struct {
		accounting          Accounting
		files               map[string]string
		available, capacity int64
	}{
		"the ARC down to its minimum": {Accounting{}, zfs(30*gi, 2*gi, 29*gi), 29 * gi, 64 * gi},
		"an ARC below its minimum":    {Accounting{}, zfs(gi, 2*gi, gi), gi, 64 * gi},
		"an ARC that is mostly dirty": {Accounting{}, zfs(30*gi, 2*gi, 4*gi), 5 * gi, 64 * gi},
		"the ARC by working set":      {Accounting{WorkingSet: true}, zfs(30*gi, 2*gi, 29*gi), 60 * gi, 64 * gi},
		"the ARC beside a limit":      {Accounting{}, limited, 3 * gi, 4 * gi},
		"zram":                        {Accounting{}, withZram(gi), gi, 64 * gi},
		"zram with swap":              {Accounting{Swap: true}, withZram(gi), 4 * gi, 68 * gi},
		"zram by working set":         {Accounting{WorkingSet: true}, withZram(gi), 61 * gi, 64 * gi},
	} {
		if got := newHost(t, c.accounting, c.files).read().Memory; got.Available != c.available || got.Capacity != c.capacity {
			t.Errorf("%s: %+v, want %d of %d", name, got, c.available, c.capacity)
		}
	}
}

func TestPodsSwapOnZramIsWorthItsCompressedSize(t *testing.T) {
	for name, c := range map[string]struct {
		accounting Accounting
		onDisk     int64
		limited    string
		want       int64
	}{
		"on zram":                 {Accounting{}, 0, "", 512 * mi},
		"on zram, with swap":      {Accounting{Swap: true}, 0, "", 512 * mi},
		"half on disk":            {Accounting{}, 4 * gi, "", 256 * mi},
		"half on disk, with swap": {Accounting{Swap: true}, 4 * gi, "", 1280 * mi},
		"under the node's limit":  {Accounting{}, 0, "cgroup", 0},
		"under the pods' limit":   {Accounting{}, 0, "cgroup/pods", 0},
	} {
		files := withZram(c.onDisk)
		maps.Copy(files, map[string]string{
			"cgroup/pod/memory.current": "0", "cgroup/pod/memory.swap.current": fmt.Sprint(2 * gi), "cgroup/pod/memory.stat": "inactive_file 0",
			c.limited + "/memory.max": fmt.Sprint(gi), c.limited + "/memory.current": "0", c.limited + "/memory.stat": "inactive_file 0",
		})
		h := newHost(t, c.accounting, files)
		h.track()
		if got := h.read().Pods["pod"].Memory; !got.Measured() || got.Amount != c.want {
			t.Errorf("%s: %+v, want %d", name, got, c.want)
		}
	}
}

func TestIdlePodDoesNotGrowWhenAnothersSwapCompressesBadly(t *testing.T) {
	var account swapAccount
	got := [...]int64{account.record(800, 0.25), account.record(800, 0.75), account.record(1000, 0.5), account.record(500, 0.75)}
	if want := [...]int64{200, 200, 300, 150}; got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestHugePagesFillALimitAndAreNoPodsRelief(t *testing.T) {
	stat := fmt.Sprintf("anon %d\ninactive_file 0\nhugetlb %d\n", gi, 2*gi)
	files := map[string]string{
		"proc/meminfo": meminfoText(8*gi, 3*gi, 4*gi, 0, 0), "cgroup/memory.current": fmt.Sprint(3 * gi), "cgroup/memory.stat": stat,
		"cgroup/pods/memory.max": fmt.Sprint(5 * gi), "cgroup/pods/memory.current": fmt.Sprint(3 * gi), "cgroup/pods/memory.stat": stat,
		"cgroup/pod/memory.current": fmt.Sprint(3 * gi), "cgroup/pod/memory.stat": stat,
	}
	h := newHost(t, Accounting{WorkingSet: true}, files)
	h.track()
	if got := h.read(); got.Pods["pod"].Memory.Amount != gi || got.Memory.Available != 3*gi || got.Allocatable.Available != 2*gi {
		t.Errorf("%+v", got)
	}
}

func TestOnlyTheHostsOwnReclaimIsCounted(t *testing.T) {
	h := newHost(t, Accounting{}, map[string]string{"proc/vmstat": "pgscan_kswapd 1\npgscan_direct 500\nallocstall_dma32 20\nallocstall_normal 300\npgscan_proactive 9\n"})
	if got, err := h.node.proc.reclaims(); got != 321 || err != nil {
		t.Errorf("got %d, %v", got, err)
	}
}

func FuzzARCAndZram(f *testing.F) {
	zram := withZram(gi)
	f.Add(arcstats(30*gi, 2*gi, 29*gi), zram["proc/swaps"], zram["sys/block/zram0/mm_stat"])
	f.Add("size 4 99999999999999999999\n", "/zram0 partition 1 99999999999\n/zram", "-1 -1 -1")
	top := f.TempDir()
	f.Fuzz(func(t *testing.T, arcstats, swaps, stat string) {
		if got := parseARC([]byte(arcstats)); got.reclaimable < 0 || got.reclaimable > got.size {
			t.Errorf("%+v", got)
		}
		(&host{t: t, top: top}).write(map[string]string{"proc/swaps": swaps, "sys/block/zram0/mm_stat": stat})
		p := NewProvider(Config{Proc: top + "/proc"})
		defer p.Close()
		if worth := p.node.swapWorth(Accounting{Swap: true}); !(worth >= 0 && worth <= 1) {
			t.Errorf("a byte of swap is worth %v", worth)
		}
	})
}

func TestPerProcessorListsAreReadWhereTheyLowerTheSignal(t *testing.T) {
	const zone = `Node 0, zone   Normal
  pages free     9000
  pagesets
    cpu: 0
              count:    268
              high:     2190
  vm stats threshold: 24
    cpu: 1
              count: 32
`
	for name, c := range map[string]struct {
		accounting Accounting
		limit      string
		pages      int
	}{"a host": {Accounting{}, "max", 600}, "a limit": {Accounting{}, fmt.Sprint(4 * gi), 0}, "the working set": {Accounting{WorkingSet: true}, "max", 0}} {
		h := newHost(t, c.accounting, map[string]string{
			"proc/zoneinfo": zone + zone, "cgroup/memory.max": c.limit, "cgroup/memory.current": "0", "cgroup/pod/memory.current": "0",
		})
		h.track()
		if got := h.read().PerCPUFree; got != int64(c.pages*os.Getpagesize()) {
			t.Errorf("with %s, %d bytes are on the lists, want %d pages", name, got, c.pages)
		}
	}
}

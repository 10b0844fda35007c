package cgroups

import (
	"slices"
	"testing"
)

// Whatever the files hold, no amount is negative or above the usage, and the processes are in order.
func FuzzCgroupFiles(f *testing.F) {
	f.Add("1000\n", "anon 500\nfile 470\ninactive_file 100\nactive_file 300\nslab_reclaimable 20\npopulated 1\n", "7\n3\n7\n0\n")
	f.Add("max\n", "total_inactive_file 1\ntotal_swap 5\nsome avg10=0.00 total=12\n", "")
	f.Add("0\n", "inactive_file 9223372036854775807\nactive_file 9223372036854775807\n", "-1\n")
	f.Fuzz(func(t *testing.T, number, keyed, procs string) {
		for _, files := range []map[string]string{
			{"cgroup.controllers": "", "a/cgroup.procs": procs, "a/memory.current": number, "a/memory.max": number, "a/memory.stat": keyed},
			{"memory/cgroup.procs": "", "memory/a/cgroup.procs": procs, "memory/a/memory.usage_in_bytes": number, "memory/a/memory.limit_in_bytes": number, "memory/a/memory.stat": keyed},
		} {
			group := open(t, fixture(t, files), "/a")
			memory, _ := group.Memory()
			limit, _ := group.MemoryLimit()
			swap, swapLimit := group.Swap()
			if min(memory.Unreclaimable(), memory.WorkingSet(), limit, swap, swapLimit) < 0 || max(memory.Unreclaimable(), memory.WorkingSet()) > memory.Usage {
				t.Errorf("%+v, limit %d, swap %d of %d", memory, limit, swap, swapLimit)
			}
			processes, err := group.Processes()
			if err != nil || !slices.IsSorted(processes) || len(processes) > 0 && processes[0] < 0 {
				t.Errorf("processes %v, %v", processes, err)
			}
		}
	})
}

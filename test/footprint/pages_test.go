package footprint

import (
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// A page that the agent has not mapped is on the disk alone once memory is short.
func TestEvictionReadsNothingOfTheProgramFromDisk(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	a := agenttest.Start(t, n, "--eviction-hard=memory.available<250Mi,nodefs.available<120Mi,pid.available<700",
		"--eviction-pressure-transition-period=0s")
	hogs := map[string]*nodetest.Process{}
	for signal, flags := range map[string]string{
		"memory.available": "--memory 300Mi --memory-rate " + agenttest.Pace(200*node.MiB),
		"nodefs.available": "--disk 150Mi --disk-rate " + agenttest.Pace(200*node.MiB),
		"pid.available":    "--pids 400 --pids-rate " + agenttest.Pace(400),
	} {
		hogs[signal] = n.Start(agenttest.RunCommand(signal, "-- hog --wait-file /run/"+signal+" "+flags)).WaitOutput("ready")
	}

	program, err := elf.Open(filepath.Join(nodetest.Binaries(t).Dir, "evictd"))
	nodetest.Check(t, err)
	defer func() { _ = program.Close() }()
	for _, signal := range []string{"memory.available", "nodefs.available", "pid.available"} {
		before, mapped := pagesOf(t, n, a.PID(), program), 0
		for _, isMapped := range before {
			if isMapped {
				mapped++
			}
		}
		if mapped == 0 || mapped >= len(before)*9/10 {
			t.Fatalf("%d of the program's %d pages are mapped, so little could be missed", mapped, len(before))
		}
		// A short node has the kernel killing too, and the agent reads of that in its log.
		agenttest.WantExit(t, n.Start(agenttest.RunCommand("limited", "--limit memory=16Mi -- hog --memory 64Mi")), 137)
		n.WriteFile("/run/"+signal, "")
		agenttest.WantVictim(t, hogs[signal], signal)
		for page, isMapped := range pagesOf(t, n, a.PID(), program) {
			if isMapped && !before[page] {
				t.Errorf("the eviction for %s brought in the page at %#x, with %q", signal, page, symbolsIn(program, page))
			}
		}
	}
}

var pageSize = uint64(os.Getpagesize())

// pagesOf says, by address, which pages of its program a process has mapped. See proc_pid_pagemap(5).
func pagesOf(t *testing.T, n *nodetest.Node, pid int, program *elf.File) map[uint64]bool {
	t.Helper()
	// A page that the kernel is moving counts as swapped.
	const entrySize, presentOrSwapped = 8, 0b11 << 62
	pages := map[uint64]bool{}
	nodetest.Check(t, n.Do(func() error {
		pagemap, err := os.Open(fmt.Sprintf("/proc/%d/pagemap", pid))
		if err != nil {
			return err
		}
		defer func() { _ = pagemap.Close() }()
		for _, segment := range program.Progs {
			first, end := segment.Vaddr/pageSize, (segment.Vaddr+segment.Filesz+pageSize-1)/pageSize
			entries := make([]byte, entrySize*(end-first))
			if _, err := pagemap.ReadAt(entries, int64(entrySize*first)); err != nil {
				return err
			}
			for i := range end - first {
				pages[(first+i)*pageSize] = program.ByteOrder.Uint64(entries[entrySize*i:])&presentOrSwapped != 0
			}
		}
		return nil
	}))
	return pages
}

func symbolsIn(program *elf.File, page uint64) (names []string) {
	symbols, _ := program.Symbols() // Without them, the address must do.
	for _, s := range symbols {
		if s.Value < page+pageSize && s.Value+s.Size > page {
			names = append(names, s.Name)
		}
	}
	return names
}

package cgroups

import (
	"context"
	"os"
	"os/exec"
	"strconv"
	"testing"
	"time"
)

// The group is plain files, and stays populated as if its manager kept starting processes.
func TestKillOnV2IsRepeatedUntilTheGroupIsEmpty(t *testing.T) {
	mount := t.TempDir()
	write := func(name, text string) {
		if err := os.WriteFile(mount+"/"+name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("cgroup.controllers", "")
	write("cgroup.procs", "")
	write("cgroup.kill", "")
	write("cgroup.events", "populated 1\n")
	hierarchy, err := Detect(mount)
	if err != nil {
		t.Fatal(err)
	}
	group, err := hierarchy.Open("/")
	if err != nil {
		t.Fatal(err)
	}
	defer group.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	killed := make(chan error, 1)
	go func() { killed <- group.Kill(ctx) }()

	for kills := 0; kills < 3; {
		select {
		case err := <-killed:
			t.Fatalf("it ended after %d kills: %v", kills, err)
		case <-time.After(time.Millisecond):
		}
		if text, _ := os.ReadFile(mount + "/cgroup.kill"); len(text) > 0 {
			write("cgroup.kill", "")
			kills++
		}
	}
	write("cgroup.events", "populated 0\n")
	if err := <-killed; err != nil {
		t.Error(err)
	}
}

// The process is real, and this cgroup.kill does nothing to it.
func TestProcessThatOutlastsCgroupKillIsSignalled(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	survivor := exec.CommandContext(ctx, "sleep", "infinity")
	if err := survivor.Start(); err != nil {
		t.Fatal(err)
	}
	hierarchy := fixture(t, map[string]string{
		"cgroup.controllers": "", "cgroup.kill": "", "cgroup.events": "populated 1\n", "cgroup.procs": strconv.Itoa(survivor.Process.Pid),
	})
	group, killed := open(t, hierarchy, "/"), make(chan error, 1)
	go func() { killed <- group.Kill(ctx) }()

	if err := survivor.Wait(); ctx.Err() != nil {
		t.Fatalf("the process lived until the deadline: %v", err)
	}
	if err := os.WriteFile(hierarchy.mount+"/cgroup.events", []byte("populated 0\n"), 0); err != nil {
		t.Fatal(err)
	}
	if err := <-killed; err != nil {
		t.Error(err)
	}
}

package cgroups

import (
	"context"
	"os"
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

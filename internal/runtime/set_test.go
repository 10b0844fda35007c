package runtime

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"testing"

	"github.com/evictd/evictd/cgroups"
	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/stats"
)

type stuck struct{ Runtime }

func (stuck) Status() Status { return Status{Err: ErrNotSynced, Pending: true} }

func TestEachEndpointIsAnInstanceAndPrecedenceSettlesASharedCgroup(t *testing.T) {
	dir := t.TempDir()
	if err := errors.Join(os.Mkdir(dir+"/pod", 0o700), os.WriteFile(dir+"/cgroup.controllers", nil, 0o600), os.WriteFile(dir+"/pod/cgroup.procs", nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	hierarchy, _ := cgroups.Detect(dir)
	group, err := hierarchy.Open("/pod")
	if err != nil {
		t.Fatal(err)
	}
	defer group.Close()
	open := func(_ context.Context, env Env) (Parts, error) {
		env.Put(Entry{Pod: pod.Pod{Ref: pod.Ref{UID: env.Instance.Name + env.Instance.Endpoint}}, Target: stats.Target{Cgroups: cgroups.Set{group}}})
		return Parts{Runtime: stuck{}}, nil
	}
	set, pods := Set{}, NewStore(func() {})
	err = set.Open(t.Context(), []Descriptor{
		{Name: "high", Precedence: 2, Open: open},
		{Name: "low", Precedence: 1, Open: open, Endpoints: func(*Settings) []string { return []string{"/a", "/b"} }},
		{Name: "broken", Open: func(context.Context, Env) (Parts, error) { return Parts{}, io.EOF }},
	}, Env{Pods: pods, Settings: func() *Settings { return nil }})
	if err == nil || err.Error() != "--runtime=broken: EOF" {
		t.Errorf("the error is %v", err)
	}
	var names []string
	for _, source := range set.Sources() {
		names = append(names, source.Name)
	}
	if !slices.Equal(names, []string{"runtime/high", "runtime/low", "runtime/low-2"}) || !set.Pending() {
		t.Errorf("the sources are %q", names)
	}
	if listed := pods.List(); len(listed) != 1 || listed[0].Pod.UID != "high" {
		t.Errorf("the pods are %+v", listed)
	}
}

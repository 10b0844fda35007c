package local

import (
	"errors"
	"strconv"
	"testing"

	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/pod"
)

func TestUsersCannotUseUpRootsPods(t *testing.T) {
	r := &Runtime{pods: map[string]*localPod{}}
	for i := range maxPods {
		r.pods[strconv.Itoa(i)] = &localPod{record: record{Owner: 1000}}
	}
	for owner, full := range map[uint32]bool{0: false, 1000: true} {
		if err := r.reserve(&localPod{record: record{Owner: owner}}, false); errors.Is(err, ErrConflict) != full {
			t.Errorf("user %d: %v", owner, err)
		}
	}
}

func TestPodNeverLosesASingleProcess(t *testing.T) {
	r := &Runtime{env: runtime.Env{Pods: runtime.NewStore(func() {})}}
	r.enrol(&localPod{record: record{Pod: pod.Pod{Ref: pod.Ref{UID: sampleUID}}}}, nil)
	if entry, listed := r.env.Pods.Get(sampleUID); !listed || entry.Pod.Divisible() {
		t.Errorf("the pod is %+v", entry.Pod)
	}
}

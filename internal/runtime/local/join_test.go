package local

import (
	"errors"
	"strconv"
	"testing"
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

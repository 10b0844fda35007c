package evictor_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/evictd/evictd/internal/config"
	"github.com/evictd/evictd/internal/evictor"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/sys/apierror"
	"github.com/evictd/evictd/internal/sys/peer"
	"github.com/evictd/evictd/test/fake"
)

func TestOrderIsAnsweredByTheBudget(t *testing.T) {
	r := start(t, fake.Options{}).run()
	r.Runtime.Add("web", func(entry *runtime.Entry) { entry.Pod.Budgeted = true })
	order := func(answer error) error {
		result := make(chan error)
		go func() {
			_, err := r.Evictor.Evict(t.Context(), evictor.Order{Pod: "web", Grace: new(time.Hour)}, peer.Caller{})
			result <- err
		}()
		r.Runtime.Await("Stop").Answer(answer)
		return <-result
	}
	if err := order(errors.New("no budget")); apierror.Code(err) != http.StatusTooManyRequests || !strings.Contains(err.Error(), "no budget") {
		t.Errorf("the denial is %v", err)
	}
	if err := order(nil); err != nil || len(r.Evictor.Records()) != 1 || r.Evictor.Departure("web").Gone {
		t.Errorf("got %v, with the history %+v", err, r.Evictor.Records())
	}
	r.Runtime.End("web")
	r.Runtime.Await("Remove").Answer(nil)
	fake.Eventually(t, "the pod has gone", func() bool { return r.Evictor.Departure("web").Gone })
}

func TestUserEvictsOnlyTheirOwnPods(t *testing.T) {
	const user = 4242
	r := start(t, fake.Options{Settings: func(s *config.Settings) { s.DryRun = true }}).run()
	r.Runtime.Add("own", func(entry *runtime.Entry) { entry.User = new(uint32(user)) })
	r.Runtime.Add("kept", func(entry *runtime.Entry) { entry.User, entry.Pod.Protected = new(uint32(user)), true })
	r.Runtime.Add("others", func(entry *runtime.Entry) { entry.User = new(uint32(user + 1)) })
	r.Runtime.Add("container")
	for order, allowed := range map[evictor.Order]bool{{Pod: "own"}: true, {Pod: "own", Drain: true}: false, {Pod: "kept"}: false, {Pod: "others"}: false, {Pod: "container"}: false} {
		if receipt, err := r.Evictor.Evict(t.Context(), order, peer.Caller{UID: user}); allowed && !receipt.DryRun || errors.Is(err, apierror.ErrForbidden) == allowed {
			t.Errorf("%+v gives %+v, %v", order, receipt, err)
		}
	}
}

package quota

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/evictd/evictd/admission"
	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/stats"
)

var (
	ci    = admission.Account{Namespace: "ci"}
	rules = admission.Rules{Quotas: []admission.Quota{{Scope: ci, Allowed: admission.Amounts{admission.Memory: 100}}}}
)

type world struct {
	*Book
	t       *testing.T
	now     stats.Instant
	running []Running
}

func newWorld(t *testing.T) *world {
	w := &world{t: t}
	w.Book = Open(Config{
		File: filepath.Join(t.TempDir(), "reservations.json"), Log: slog.New(slog.DiscardHandler),
		Running: func() []Running { return w.running }, Now: func() stats.Instant { return w.now },
	})
	return w
}

func sized(name, uid string, memory int64) pod.Pod {
	return pod.Pod{Ref: pod.Ref{Name: name, UID: uid}, Requests: pod.Resources{Memory: memory}}
}

func (w *world) admit(name, id string, memory int64) bool {
	review, _, err := w.Admit(rules, Request{
		Candidate: admission.Candidate{Pod: sized(name, "", memory)}, Account: ci, ID: id, Hold: time.Minute,
		Overrule: func(review admission.Review) admission.Review { return review },
	})
	return review.Admit && err == nil
}

func (w *world) run(pods ...pod.Pod) {
	w.running = nil
	for _, p := range pods {
		w.running = append(w.running, Running{p, ci})
	}
	w.Settle()
}

func (w *world) used() int64 { return w.Standings(rules)[0].Used[admission.Memory] }

func (w *world) want(used int64, when string) {
	w.t.Helper()
	if got := w.used(); got != used {
		w.t.Errorf("%s: %d is used, want %d", when, got, used)
	}
}

func TestAPodIsChargedOnceFromItsAdmissionToItsEnd(t *testing.T) {
	w := newWorld(t)
	w.admit("web", "", 60)
	w.admit("web", "4be1", 60)
	w.want(60, "a gate takes over a manifest's reservation")
	w.run(sized("web", "4be1-1", 40))
	w.want(60, "it runs with less than it reserved")
	if w.admit("web", "77aa", 60) {
		t.Error("a namesake passed for the pod")
	}
	w.run()
	w.want(0, "it has ended")

	w.run(sized("db", "9c-1", 60))
	if !w.admit("db", "", 100) || w.admit("db", "9c", 101) {
		t.Error("a resize is not charged by its difference")
	}
	w.now = w.now.Add(time.Minute)
	w.want(60, "the resize never came")
	w.admit("db", "", 10)
	w.want(60, "it has yet to shrink")

	w.admit("brief", "b1", 40)
	w.Release("b1")
	w.want(60, "one ended before it was listed")
}

func TestReadsTheFirstFormat(t *testing.T) {
	w := newWorld(t)
	fixture, err := os.ReadFile("testdata/reservations-v1.json")
	for content, want := range map[string]int64{string(fixture): 1 << 30, "{": 0} {
		if err != nil || os.WriteFile(w.config.File, []byte(content), 0o600) != nil {
			t.Fatal("cannot place the file", err)
		}
		w.Book = Open(w.config)
		w.want(want, content)
	}
}

func TestAdmissionsAtOnceTakeExactlyTheQuota(t *testing.T) {
	w := newWorld(t)
	var admitted atomic.Int64
	var callers sync.WaitGroup
	for i := range 200 {
		callers.Go(func() {
			if w.admit(fmt.Sprint(i), "", 7) {
				admitted.Add(1)
			}
		})
	}
	callers.Wait()
	if admitted.Load() != 14 {
		t.Errorf("%d were admitted, want 14", admitted.Load())
	}
}

func TestNoHistoryExceedsTheQuotaOrLeaksIt(t *testing.T) {
	for seed := range uint64(5) {
		random, w := rand.New(rand.NewPCG(seed, 0)), newWorld(t)
		granted := map[string]int64{}
		var running []pod.Pod
		for range 150 {
			id := fmt.Sprint("c", random.IntN(8))
			others := slices.DeleteFunc(slices.Clone(running), func(p pod.Pod) bool { return p.Name == id })
			switch memory := 1 + random.Int64N(50); random.IntN(7) {
			case 0, 1, 2:
				if w.admit(id, id, memory) {
					granted[id] = memory
				}
			case 3:
				if granted[id] > 0 {
					running = append(slices.Clone(others), sized(id, id+"-1", granted[id]))
				}
			case 4:
				running, granted[id] = others, 0
				w.Release(id)
			case 5:
				w.Book = Open(w.config)
			default:
				w.now = w.now.Add(time.Minute)
				clear(granted)
			}
			w.run(running...)
			var owed int64
			for i := range 8 {
				id := fmt.Sprint("c", i)
				most := granted[id]
				if at := slices.IndexFunc(running, func(p pod.Pod) bool { return p.Name == id }); at >= 0 {
					most = max(most, running[at].Requests.Memory)
				}
				owed += most
			}
			if used := w.used(); used != owed || used > 100 {
				t.Fatalf("seed %d: %d is used, and %d is owed", seed, used, owed)
			}
		}
	}
}

package gc

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/stats"
)

const gi = 1 << 30

var noon = time.Date(2020, 6, 1, 12, 0, 0, 0, time.UTC)

func ago(minutes int) time.Time { return noon.Add(-time.Duration(minutes) * time.Minute) }

func TestKubeletsWorkedExampleOfTheMarks(t *testing.T) {
	for available, want := range map[int64]int64{15 * gi: 5 * gi, 159 * gi / 10: 20*gi - 159*gi/10, 16 * gi: 0} {
		for _, threshold := range []int64{0, 15 * gi} {
			var toFree int64
			if marks := (Policy{HighPercent: 85, LowPercent: 80}).Marks(stats.Reading{Time: 1, Capacity: 100 * gi}, threshold); available < marks.Start {
				toFree = marks.Stop - available
			}
			if toFree != want {
				t.Errorf("with %d available and a threshold of %d it frees %d, want %d", available, threshold, toFree, want)
			}
		}
	}
}

func TestMarksKeepClearOfThresholds(t *testing.T) {
	for name, c := range map[string]struct {
		high, low          int32
		threshold, decline int64
		want               Marks
	}{
		"off":                 {100, 80, 150, 0, Marks{}},
		"a low threshold":     {85, 80, 50, 100, Marks{160, 200}},
		"a high threshold":    {85, 80, 300, 0, Marks{310, 350}},
		"marks past it":       {95, 90, 150, 0, Marks{160, 200}},
		"a decline":           {85, 80, 150, 2, Marks{170, 200}},
		"a very fast decline": {85, 80, 150, 1 << 62, Marks{180, 200}},
	} {
		reading := stats.Reading{Time: 1, Capacity: 1000, Decline: stats.Trend{Sustained: c.decline}}
		if got := (Policy{HighPercent: c.high, LowPercent: c.low}).Marks(reading, c.threshold); got != c.want {
			t.Errorf("%s: %+v, want %+v", name, got, c.want)
		}
	}
}

func TestMarksRoundAsTheKubeletDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 100_000 {
		capacity, high := 1+random.Int64N(2000), 1+random.Int32N(99)
		available := random.Int64N(capacity + 1)
		marks := Policy{HighPercent: high, LowPercent: random.Int32N(high)}.Marks(stats.Reading{Time: 1, Capacity: capacity}, 0)
		if due := 100-available*100/capacity >= int64(high); due != (available < marks.Start) || marks.Stop < marks.Start {
			t.Fatalf("%d of %d at %d%%: %+v", available, capacity, high, marks)
		}
	}
}

func TestKeepPatternMatchesEverySpellingOfAName(t *testing.T) {
	const id, digest = "0123456789abcdef0123", "sha256:ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff"
	for _, c := range [][3]string{
		{"postgres:16", "postgres postgres:* postgres:16 post* * library/postgres docker.io/postgres:16 docker.io/library/postgres:1? index.docker.io/library/postgres", "postgres:15 postgres:latest post other/postgres"},
		{"docker.io/library/postgres:16", "postgres postgres:16 docker.io/*", "postgres:1 quay.io/*"},
		{"registry.example:5000/team/sub/app:1", "registry.example:5000/team/* */app *:1 registry.example:5000/team/sub/app", "app registry.example:5000/other/*"},
		{"localhost/app:1", "app app:1 localhost/app", "ap"},
		{"postgres@" + digest, "postgres postgres:* postgres:16@" + digest + " " + digest, "postgres:16 postgres@sha256:eeeeeeeeeeeeeeee"},
		{"Not a name", id + " sha256:" + id + " " + id[:12] + " Not*", id[:4]},
	} {
		for want, patterns := range map[bool]string{true: c[1], false: c[2]} {
			for pattern := range strings.FieldsSeq(patterns) {
				if (Image{ID: "sha256:" + id, Names: []string{c[0]}}).matches(pattern) != want {
					t.Errorf("%q matches %q: want %t", pattern, c[0], want)
				}
			}
		}
	}
}

func TestWhatSparesAnImage(t *testing.T) {
	policy := Policy{MinImageAge: 2 * time.Minute, KeepImages: []string{"db"}}
	old := times{FirstSeen: ago(60)}
	for _, c := range []struct {
		image knownImage
		want  string
	}{
		{knownImage{Image{Pinned: true}, old}, "pinned"},
		{knownImage{Image{InUse: true}, old}, "in use"},
		{knownImage{Image{Names: []string{"db:1"}}, old}, "keep list"},
		{knownImage{Image{Local: true}, old}, "no registry"},
		{knownImage{Image{BuildCache: true}, old}, "build cache"},
		{knownImage{Image{}, times{FirstSeen: ago(60), Evicted: ago(29)}}, "evicted"},
		{knownImage{Image{}, times{FirstSeen: ago(1)}}, "minimum age"},
		{knownImage{Image{Pulled: ago(1)}, old}, "minimum age"},
		{knownImage{Image{Pulled: ago(3)}, times{FirstSeen: noon}}, ""},
		{knownImage{Image{}, times{FirstSeen: ago(60), Evicted: ago(31), LastUsed: noon}}, ""},
	} {
		if got := policy.keepReason(c.image, noon).why; !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%+v: %q, want %q", c.image, got, c.want)
		}
	}
	if (Policy{MaxImageAge: time.Hour}).expired(knownImage{Image{Pulled: ago(999)}, times{FirstSeen: ago(59)}}, noon) {
		t.Error("time in which a use could not be seen counts towards the maximum age")
	}
}

func TestLeastRecentlyUsedImageGoesFirst(t *testing.T) {
	var order []string
	for _, image := range byLastUsed([]knownImage{
		{Image{ID: "d"}, times{FirstSeen: ago(99), LastUsed: ago(1)}}, {Image{ID: "b"}, times{FirstSeen: ago(1)}},
		{Image{ID: "c"}, times{FirstSeen: ago(9), LastUsed: ago(5)}}, {Image{ID: "a"}, times{FirstSeen: ago(2)}},
	}) {
		order = append(order, image.ID)
	}
	if !slices.Equal(order, []string{"a", "b", "c", "d"}) {
		t.Errorf("the order is %s", order)
	}
}

func isVictim(uid string) bool { return uid == "v" }

func TestWhichContainersGo(t *testing.T) {
	var dead []Container
	// The letter is the pod, and the digit the age in minutes. Pods e and v have ended.
	for id := range strings.FieldsSeq("a1 a2 a3 b4 b5 e6 v7 v8 s9") {
		dead = append(dead, Container{
			ID: id, Pod: pod.Ref{UID: id[:1]}, Created: ago(int(id[1] - '0')), PodEnded: id[0] == 'e' || id[0] == 'v', Sandbox: id[0] == 's',
		})
	}
	for _, c := range []struct {
		each, all, age int32
		thorough       bool
		want           string
	}{
		{-1, -1, 0, false, "s9"},
		{1, -1, 0, false, "s9 b5 a3 a2"},
		{1, -1, 0, true, "s9 e6 b5 a3 a2"},
		{0, -1, 4, false, "s9 e6 b5 b4"},
		{-1, 5, 0, false, "s9 b5 a3 a2"},
		{-1, 2, 0, false, "s9 e6 b5 a3 a2"},
		{-1, 0, 0, true, "s9 e6 b5 b4 a3 a2 a1"},
	} {
		var gone []string
		policy := Policy{MaxDeadPerContainer: c.each, MaxDead: c.all, MinContainerAge: time.Duration(c.age) * time.Minute}
		for _, v := range policy.planContainers(dead, isVictim, c.thorough, noon) {
			if v.remove {
				gone = append(gone, v.ID)
			}
		}
		if got := strings.Join(gone, " "); got != c.want {
			t.Errorf("%+v: %s", c, got)
		}
	}
}

func TestOnlyAVictimThatIsNotDisposableIsKept(t *testing.T) {
	for _, disposable := range []bool{false, true} {
		dead := []Container{{Pod: pod.Ref{UID: "v"}, PodEnded: true, Disposable: disposable}}
		if v := (Policy{}).planContainers(dead, isVictim, true, noon)[0]; v.remove != disposable {
			t.Errorf("got %+v", v)
		}
	}
}

func TestContainerVerdictsKeepTheRulesWhateverTheOrder(t *testing.T) {
	for seed := range uint64(2000) {
		random := rand.New(rand.NewPCG(seed, 0))
		policy := Policy{MaxDeadPerContainer: random.Int32N(4) - 1, MaxDead: random.Int32N(8) - 1, MinContainerAge: time.Duration(random.IntN(3)) * time.Minute}
		dead := make([]Container, random.IntN(20))
		for i := range dead {
			dead[i] = Container{ID: fmt.Sprint(i), Pod: pod.Ref{UID: string("abv"[random.IntN(3)])}, Group: []string{"", "g"}[random.IntN(2)], Created: ago(random.IntN(9))}
		}
		verdicts := policy.planContainers(dead, isVictim, false, noon)
		slices.Reverse(dead)
		if !reflect.DeepEqual(verdicts, policy.planContainers(dead, isVictim, false, noon)) {
			t.Fatalf("seed %d: the order of the inventory matters", seed)
		}
		kept, all := map[group]int32{}, int32(0)
		for _, v := range verdicts {
			switch exempt := isVictim(v.Pod.UID) || noon.Sub(v.Created) < policy.MinContainerAge; {
			case v.why == "", v.remove && (exempt || kept[instanceOf(&v)] > 0):
				t.Fatalf("seed %d: %+v has no reason, is exempt, or is newer than one that stays", seed, v)
			case !v.remove && !exempt:
				kept[instanceOf(&v)]++
				all++
			}
			if policy.MaxDead >= 0 && all > policy.MaxDead || policy.MaxDeadPerContainer >= 0 && kept[instanceOf(&v)] > policy.MaxDeadPerContainer {
				t.Fatalf("seed %d: %v stay under %+v", seed, kept, policy)
			}
		}
	}
}

func TestImageWithOnlyADigestIsNamedInFull(t *testing.T) {
	name := "postgres@sha256:" + strings.Repeat("f", 64)
	if got := imageItem(Image{ID: "sha256:aa", Names: []string{name}}, "").Name; got != name {
		t.Errorf("it is named %q", got)
	}
}

func TestCacheEntryGoesAfterThoseBuiltOnIt(t *testing.T) {
	entry := func(id string, parents ...string) knownImage {
		return knownImage{Image: Image{ID: id, Parents: parents}}
	}
	var order []string
	for _, image := range childrenFirst([]knownImage{entry("first"), entry("base"), entry("other"), entry("step", "base"), entry("merge", "step", "other"), entry("last", "gone")}) {
		order = append(order, image.ID)
	}
	if want := []string{"first", "merge", "step", "base", "other", "last"}; !slices.Equal(order, want) {
		t.Errorf("the order is %v, want %v", order, want)
	}
}

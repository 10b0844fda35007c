package admission

import (
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/evictd/evictd/pod"
)

var ci = Account{Namespace: "ci"}

func memory(bytes int64) pod.Resources { return pod.Resources{Memory: bytes} }

func of(containers ...Container) Candidate { return Candidate{Containers: containers} }

func TestRuleAppliesOnlyWithinItsScope(t *testing.T) {
	for _, c := range []struct {
		scope, account Account
		want           bool
	}{
		{Account{}, ci, true},
		{Account{}, UserAccount(0), true},
		{Account{Namespace: "c*"}, ci, true},
		{Account{Namespace: "c"}, ci, false},
		{Account{Namespace: "*"}, Account{Namespace: "a/b"}, true},
		{Account{Namespace: "*"}, UserAccount(0), false},
		{Account{User: "*"}, ci, false},
		{Account{User: "0"}, UserAccount(0), true},
		{Account{User: "0"}, Account{Namespace: "0"}, false},
	} {
		if c.scope.covers(c.account) != c.want {
			t.Errorf("%v covers %v is not %t", c.scope, c.account, c.want)
		}
	}
}

func TestContainersGetDefaultsAndAddUpToThePod(t *testing.T) {
	full := LimitRange{Min: memory(10), DefaultRequest: memory(20), DefaultLimit: memory(30), Max: memory(90)}
	sized := func(bytes int64, init bool) Container { return Container{Limits: memory(bytes), Init: init} }
	for name, c := range map[string]struct {
		ranges         []LimitRange
		candidate      Candidate
		request, limit int64
		defaults       int
	}{
		"both":                         {[]LimitRange{full}, Candidate{}, 20, 30, 2},
		"its own limit is the request": {[]LimitRange{full}, of(sized(50, false)), 50, 50, 0},
		"the maximum stands in":        {[]LimitRange{{Max: memory(90)}}, Candidate{}, 90, 90, 2},
		"the minimum stands in":        {[]LimitRange{{Min: memory(10)}}, Candidate{}, 10, 0, 1},
		"within every range":           {[]LimitRange{full, {Max: memory(15)}}, Candidate{}, 15, 15, 2},
		"another's range":              {[]LimitRange{{Scope: Account{User: "*"}, Max: memory(90)}}, Candidate{}, 0, 0, 0},
		"each container":               {[]LimitRange{full}, of(Container{Init: true}, Container{}, Container{}), 40, 60, 6},
		"a large init container":       {nil, of(sized(80, true), sized(10, false), sized(20, false)), 80, 80, 0},
		"a sidecar before it":          {nil, of(sized(10, false), sized(80, true), sized(20, false)), 90, 90, 0},
		"fixed":                        {[]LimitRange{{DefaultLimit: memory(30)}}, Candidate{Fixed: true}, 0, 0, 0},
		"sandbox":                      {[]LimitRange{full}, Candidate{Sandbox: true}, 0, 0, 0},
		"critical":                     {[]LimitRange{full}, Candidate{Pod: pod.Pod{Static: true}}, 0, 0, 0},
		"no overflow":                  {nil, of(sized(math.MaxInt64, false), sized(9, false)), math.MaxInt64, math.MaxInt64, 0},
	} {
		got := Rules{LimitRanges: c.ranges}.Review(c.candidate, ci, Holdings{})
		if !got.Admit || got.Pod.Requests.Memory != c.request || got.Pod.Limits.Memory != c.limit || len(got.Defaults) != c.defaults {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestRejectionsNameTheRuleAndTheNumbers(t *testing.T) {
	ranged := func(lr LimitRange) Rules { return Rules{LimitRanges: []LimitRange{{}, lr}} }
	bounded := func(allowed Amounts) Rules {
		return Rules{Quotas: []Quota{{Account{Namespace: "db"}, nil}, {ci, allowed}}}
	}
	ports := Candidate{Pod: pod.Pod{HostPorts: []pod.HostPort{{Port: 53, Protocol: "TCP"}, {Port: 53, Protocol: "UDP"}}}}
	for _, c := range []struct {
		rules           Rules
		candidate       Candidate
		reason, message string
	}{
		{ranged(LimitRange{Max: memory(9)}), Candidate{Fixed: true}, ReasonLimitRange, "the pod has no memory limit, and the maximum is 9."},
		{ranged(LimitRange{Min: memory(9)}), Candidate{Fixed: true}, ReasonLimitRange, "has no memory request, and the minimum is 9."},
		{ranged(LimitRange{DefaultLimit: memory(9)}), of(Container{Name: "a", Requests: memory(10)}), ReasonLimitRange, `container "a" requests 10 of memory, above its limit of 9.`},
		{
			ranged(LimitRange{Max: pod.Resources{EphemeralStorage: 1 << 30}}), of(Container{Name: "a", Init: true, Limits: pod.Resources{EphemeralStorage: 2 << 30}}),
			ReasonLimitRange, `init container "a" has a limit of 2Gi on ephemeral-storage, and the maximum is 1Gi.`,
		},
		{ranged(LimitRange{AllowedHostPorts: []PortRange{}}), ports, ReasonHostPort, "host port 53/TCP is not among the allowed ones, []."},
		{bounded(Amounts{HostPorts: 2}), ports, ReasonQuota, "hostPorts: 2 more requested, 1 used, 2 allowed."},
		{bounded(Amounts{Pods: 0}), Candidate{}, ReasonQuota, "pods: 1 more requested, 0 used, 0 allowed."},
		{bounded(Amounts{Memory: 9}), of(Container{Requests: memory(1)}, Container{Name: "b"}), ReasonQuota, `container "b" has no memory request or limit, which a quota of 9 demands.`},
	} {
		got := c.rules.Review(c.candidate, ci, Holdings{Used: Amounts{HostPorts: 1}})
		if got.Admit || got.Reason != c.reason || !strings.Contains(got.Message, "[1] (") || !strings.HasSuffix(got.Message, c.message) {
			t.Errorf("got %+v, want %s: %s", got.Verdict, c.reason, c.message)
		}
	}
}

func TestPropertiesOfAReview(t *testing.T) {
	admitted := 0
	const seeds = 5000
	for seed := range uint64(seeds) {
		random := rand.New(rand.NewPCG(seed, 0))
		// rising returns amounts in order, of which some are not set.
		rising := func(n int) []pod.Resources {
			amounts, level := make([]pod.Resources, n), int64(1)
			for i := range amounts {
				if level += random.Int64N(20); random.IntN(2) == 0 {
					amounts[i] = memory(level)
				}
			}
			return amounts
		}
		bounds, allowed := rising(4), random.Int64N(200)
		lr := LimitRange{Min: bounds[0], DefaultRequest: bounds[1], DefaultLimit: bounds[2], Max: bounds[3]}
		rules := Rules{LimitRanges: []LimitRange{lr}, Quotas: []Quota{{ci, Amounts{Memory: allowed}}}}
		var candidate Candidate
		for i := range 1 + random.IntN(3) {
			declared := rising(2)
			candidate.Containers = append(candidate.Containers, Container{string(rune('a' + i)), declared[0], declared[1], random.IntN(3) == 0})
		}
		own := random.Int64N(30)
		holdings := Holdings{Used: Amounts{Memory: own + random.Int64N(100)}, Own: Amounts{Memory: own}}

		if bare := (Rules{LimitRanges: rules.LimitRanges}).Review(Candidate{}, ci, Holdings{}); !bare.Admit {
			t.Fatalf("seed %d: a range refuses its own defaults: %s", seed, bare.Message)
		}
		before := slices.Clone(candidate.Containers)
		review := rules.Review(candidate, ci, holdings)
		if !reflect.DeepEqual(before, candidate.Containers) || review.Admit == (review.Reason != "") {
			t.Fatalf("seed %d: the candidate changed, or the verdict is at odds with itself: %+v", seed, review)
		}
		if !review.Admit {
			continue
		}
		admitted++
		if more := review.Pod.Requests.Memory - own; more > 0 && holdings.Used[Memory]+more > allowed {
			t.Fatalf("seed %d: %d more on top of %v exceeds %d", seed, more, holdings.Used, allowed)
		}
		for _, c := range candidate.Containers {
			stated := max(c.Requests.Memory, c.Limits.Memory)
			if lr.Max.Memory > 0 && stated > lr.Max.Memory || stated > 0 && stated < lr.Min.Memory {
				t.Fatalf("seed %d: %+v is outside %+v", seed, c, lr)
			}
		}
		// Once it holds its charge, the same pod passes however full the account is.
		charge := Charge(review.Pod)
		if again := rules.Review(candidate, ci, Holdings{Used: Amounts{Memory: math.MaxInt64}, Own: charge}); !again.Admit {
			t.Fatalf("seed %d: %s", seed, again.Message)
		}
	}
	if admitted < seeds/10 || admitted > seeds*9/10 {
		t.Errorf("%d of %d were admitted, which tests little", admitted, seeds)
	}
}

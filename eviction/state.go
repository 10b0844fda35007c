package eviction

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/stats"
)

// State is what one Step hands to the next. Its JSON form is whole, and holds for one boot.
type State struct{ data stateData } //nolint:recvcheck // Only UnmarshalJSON changes a State.

// MarshalJSON implements [json.Marshaler].
func (s State) MarshalJSON() ([]byte, error) { return json.Marshal(s.data) }

// UnmarshalJSON implements [json.Unmarshaler].
func (s *State) UnmarshalJSON(text []byte) error { return json.Unmarshal(text, &s.data) }

// Restarted returns the state to go on from in a new process. Timers and evictions carry
// on, while freezes, reclaim and whatever else a worker was doing ended with the old one.
func (s State) Restarted() State {
	data := s.data.clone()
	data.Frozen, data.Hooks, data.Setbacks, data.ProcessKills = nil, nil, nil, nil
	data.ReclaimBegan, data.ReclaimEnded, data.ReclaimFutile = 0, 0, false
	data.Met = slices.Clone(data.Met)
	for i := range data.Met {
		data.Met[i].AskedAt = 0
	}
	for i := range data.Conditions {
		data.Conditions[i].RecoveredAt = 0 // Nobody saw the signals meanwhile.
	}
	for i := range data.Episodes {
		data.Episodes[i].FrozenSince, data.Episodes[i].ThawedAt = 0, 0
	}
	for i := range data.Victims {
		data.Victims[i].Noted, data.Victims[i].RetryAt, data.Victims[i].Issued = 0, 0, false
	}
	return State{data}
}

// Brief returns the state without the accounts of pods that have gained nothing. It is quick to store however many
// pods there are, and a Step that goes on from it follows those pods afresh.
func (s State) Brief() State {
	data := s.data.clone()
	for i := range data.Accounts {
		a, noise := &data.Accounts[i], data.Accounts[i].Signal.Resource().noise()
		var gainers []growth
		for j := range a.Pods {
			if a.Pods[j].Record >= noise {
				gainers = append(gainers, a.Pods[j])
			}
		}
		if len(gainers) < len(a.Pods) {
			a.Pods, a.Stamp, a.Balanced = gainers, 0, 0
		}
	}
	return State{data}
}

// Evicting returns the UIDs of the pods whose eviction has begun and not finished.
func (s State) Evicting() []string {
	var uids []string
	for _, v := range s.data.Victims {
		uids = append(uids, v.Pod.UID)
	}
	return uids
}

// Asking reports whether the pod's eviction awaits the answer of its disruption budget.
func (s State) Asking(uid string) bool {
	return slices.ContainsFunc(s.data.Victims, func(v victim) bool { return v.Pod.UID == uid && v.Asking })
}

// Settled returns the evictions that had finished without a figure for Freed, and got one in the last Step.
func (s State) Settled() []Finished { return s.data.Settled }

type stateData struct {
	At         stats.Instant     `json:"at"`
	Met        []metThreshold    `json:"met,omitempty"`
	Conditions [3]conditionState `json:"conditions"`
	Episodes   []episode         `json:"episodes,omitempty"`
	Accounts   []account         `json:"accounts,omitempty"`
	Victims    []victim          `json:"victims,omitempty"`
	Releases   []release         `json:"releases,omitempty"`
	Settled    []Finished        `json:"settled,omitempty"`
	// Evicted holds the UIDs of evicted pods that are still listed.
	Evicted  []string        `json:"evicted,omitempty"`
	Owners   []owner         `json:"owners,omitempty"`
	Rejected []rejectedOwner `json:"rejected,omitempty"`
	// DryRun says whether those evictions were only pretended.
	DryRun bool `json:"dryRun,omitempty"`

	ProcessLosses []processLosses `json:"processLosses,omitempty"`

	Frozen       []frozenPod   `json:"frozen,omitempty"`
	ProcessKills []processKill `json:"processKills,omitempty"`
	Hooks        []hookRun     `json:"hooks,omitempty"`
	Setbacks     []setback     `json:"refusals,omitempty"`
	ReclaimBegan stats.Instant `json:"reclaimBegan,omitempty"`
	ReclaimEnded stats.Instant `json:"reclaimEnded,omitempty"`
	// ReclaimFutile means that garbage and pressure have both outlasted the last reclaim.
	ReclaimFutile bool `json:"reclaimFutile,omitempty"`
}

func (s stateData) clone() stateData {
	s.Episodes = slices.Clone(s.Episodes)
	s.Victims = slices.Clone(s.Victims)
	s.Releases = slices.Clone(s.Releases)
	s.Evicted = slices.Clone(s.Evicted)
	s.Hooks = slices.Clone(s.Hooks)
	s.Owners = slices.Clone(s.Owners)
	s.Rejected = slices.Clone(s.Rejected)
	s.Setbacks = slices.Clone(s.Setbacks)
	s.Accounts = slices.Clone(s.Accounts)
	s.Frozen = slices.Clone(s.Frozen)
	s.ProcessKills = slices.Clone(s.ProcessKills)
	s.ProcessLosses = slices.Clone(s.ProcessLosses)
	return s
}

type metThreshold struct {
	Signal  Signal        `json:"signal"`
	Soft    bool          `json:"soft"`
	Since   stats.Instant `json:"since"`
	Tripped bool          `json:"tripped"`
	AskedAt stats.Instant `json:"askedAt,omitempty"`
}

type conditionState struct {
	Status  Status        `json:"status"`
	Since   stats.Instant `json:"since"`
	LastMet stats.Instant `json:"lastMet"`
	// RaisedBy has the signals that have been met, and RecoveredAt is since when all have been far from it.
	// Both are kept only under a RecoveryPeriod.
	RaisedBy    []Signal      `json:"raisedBy,omitempty"`
	RecoveredAt stats.Instant `json:"recoveredAt,omitempty"`
	// Rises counts, beside a kubelet, the times that the condition has risen with no transition period of calm between.
	Rises int `json:"rises,omitempty"`
}

// pool is a stock that signals draw on. Signals on one device share a pool.
type pool struct {
	Resource Resource `json:"resource"`
	Device   uint64   `json:"device,omitempty"`
}

// episode lasts while a pool has a tripped threshold, or stranded bytes keep a disk on its edge.
type episode struct {
	Pool pool `json:"pool"`
	// Stranded is what evicted writers left in directories that are never deleted.
	Stranded int64 `json:"stranded,omitempty"`
	// Relieving means that the last victim was one of several that are needed.
	Relieving bool `json:"relieving,omitempty"`
	// Misses counts the evictions in a row that did not help.
	Misses       int           `json:"misses,omitempty"`
	LastEviction stats.Instant `json:"lastEviction,omitempty"`
	// FrozenSince is put back by the time of any freeze just before, which ended at ThawedAt.
	FrozenSince stats.Instant `json:"heldSince,omitempty"`
	ThawedAt    stats.Instant `json:"thawedAt,omitempty"`
}

type victim struct {
	Pod pod.Ref `json:"pod"`
	// Watch is the signal that should rise when the victim is gone.
	Watch Signal `json:"watch"`
	Pool  pool   `json:"pool"`
	// Expected is how far it should rise, and Kept what will stay.
	Expected int64 `json:"expected"`
	Kept     int64 `json:"kept"`
	// OthersDecline is the rate at which others go on consuming, hiding the rise.
	OthersDecline int64 `json:"othersDecline"`
	Lowest        int64 `json:"lowest"`
	// Freed is the rise from Lowest. On a disk, Released is what of it was the victim's, once that is known.
	Freed    int64  `json:"freed"`
	Released *int64 `json:"released,omitempty"`

	// Grew means that the victim had a part in causing the shortage.
	Grew bool `json:"grew,omitempty"`

	// Owner is the pod's, and Replacement says that the pod came after one of that owner's was evicted.
	Owner       string `json:"owner,omitempty"`
	Replacement bool   `json:"replacement,omitempty"`
	// Asking means that the pod's manager has yet to allow the eviction.
	Asking bool `json:"asking,omitempty"`
	// ByHand means that the eviction was requested, and that no threshold has chosen the pod since.
	ByHand bool `json:"byHand,omitempty"`

	Hook hookWait `json:"hook,omitzero"`

	// Began is when the grace began, which it has not while the victim waits for the hook.
	Began stats.Instant `json:"began"`
	Grace time.Duration `json:"grace"`
	// Progress is when the victim was killed, or last gave something back.
	Progress stats.Instant `json:"progress,omitempty"`
	Stopped  stats.Instant `json:"stopped,omitempty"`
	Removed  stats.Instant `json:"removed,omitempty"`

	// Noted is the rise that last counted as progress.
	Noted int64 `json:"noted,omitempty"`
	// Issued is false while no worker is acting on the victim: after a restart, or after a stop
	// that failed and is tried again at RetryAt.
	Issued  bool          `json:"issued,omitempty"`
	RetryAt stats.Instant `json:"retryAt,omitempty"`
}

type frozenPod struct {
	Ref  pod.Ref `json:"ref"`
	Pool pool    `json:"pool"`
	// Growth and Surge are the pod's rate and latest gain when it was frozen, which a thaw would bring back.
	Growth int64 `json:"growth"`
	Surge  int64 `json:"surge,omitempty"`
	// Suspected is the decline that only this pod, being slow to measure, could explain.
	Suspected int64 `json:"suspected,omitempty"`
	// Unmeasured means that there is no earlier figure to show what the pod has gained.
	Unmeasured bool `json:"unmeasured,omitempty"`
}

// findOrAdd returns the item that matches, or else appends the fresh one. The result is valid until the list changes.
func findOrAdd[T any](list *[]T, fresh T, matches func(T) bool) *T {
	if i := slices.IndexFunc(*list, matches); i >= 0 {
		return &(*list)[i]
	}
	*list = append(*list, fresh)
	return &(*list)[len(*list)-1]
}

func (p *pass) episodeOf(of pool) *episode {
	return findOrAdd(&p.state.Episodes, episode{Pool: of}, func(e episode) bool { return e.Pool == of })
}

func (p *pass) forgetEndedEpisodes(observations []*observation) {
	p.state.Episodes = slices.DeleteFunc(p.state.Episodes, func(e episode) bool {
		return !slices.ContainsFunc(observations, func(o *observation) bool {
			// A few blocks can take a disk over its threshold and back.
			if e.Stranded > 0 && e.Pool.Resource.onDisk() && o.pool == e.Pool && o.Known {
				return o.Tripped || o.reading.Available < sum(o.Target, e.Pool.Resource.noise())
			}
			// A filesystem with no reading may not have a device to compare yet.
			return o.Tripped && (o.pool == e.Pool || !o.Known && o.pool.Resource == e.Pool.Resource)
		})
	})
	if len(p.state.Evicted) == 0 {
		return
	}
	listed := make(map[string]bool, len(p.Pods))
	for i := range p.Pods {
		listed[p.Pods[i].UID] = true
	}
	p.state.Evicted = slices.DeleteFunc(p.state.Evicted, func(uid string) bool { return !listed[uid] })
}

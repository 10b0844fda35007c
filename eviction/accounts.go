package eviction

import (
	"cmp"
	"slices"
	"sort"

	"github.com/evictd/evictd/stats"
)

// account records how much of a signal's resource each pod has gained since its threshold came near.
type account struct {
	Signal Signal `json:"signal"`
	// Available is the last reading. It tells a threshold that has just been crossed from one that was met from
	// the start.
	Available int64         `json:"available"`
	ReadAt    stats.Instant `json:"readAt,omitempty"`
	// Fell means that Available was below the reading before, by a significant part of the expected decline.
	Fell      bool          `json:"fell,omitempty"`
	CrossedAt stats.Instant `json:"crossedAt,omitempty"`

	// Opened is zero while no pod is followed. Updated is when they last were.
	Opened  stats.Instant `json:"opened,omitempty"`
	Updated stats.Instant `json:"updated,omitempty"`
	Window  stats.Instant `json:"window,omitempty"`
	// Pods is sorted by UID.
	Pods []growth `json:"pods,omitempty"`
	Runs []run    `json:"runs,omitempty"`
	// Stamp is that of the pods' figures which were last taken in.
	Stamp stats.Instant `json:"stamp,omitempty"`

	Unowned growth `json:"unowned,omitzero"`
	// Latest has the last two gains of Unowned as they were read. It takes the median of three, as a
	// pod that moves between its own reading and the node's leaves a spike.
	Latest [2]int64 `json:"latest,omitzero"`
	// Balanced is the time of the newest of the pods' figures behind Unowned, or zero if it has to start from
	// the next ones.
	Balanced stats.Instant `json:"balanced,omitempty"`
	// PerCPUFree is the summary's at the last update. It is read with the pods, so the figure from which Unowned
	// started may have been out of date. PerCPUSettled means that a later one has taken its place.
	PerCPUFree    int64 `json:"perCPUFree,omitempty"`
	PerCPUSettled bool  `json:"perCPUSettled,omitempty"`
}

func (p *pass) accountOf(signal Signal) *account {
	return findOrAdd(&p.state.Accounts, account{Signal: signal}, func(a account) bool { return a.Signal == signal })
}

func (a *account) growthOf(uid string) (growth, bool) { return (&cursor{pods: a.Pods}).growthOf(uid) }

// cursor looks pods up in an account. Those that are asked for in the order of their UIDs need no search.
type cursor struct {
	pods []growth
	next int
}

func (c *cursor) growthOf(uid string) (growth, bool) {
	if c.next == len(c.pods) || c.pods[c.next].UID != uid {
		// By index, since a search by value would copy each record that it looks at.
		if c.next = sort.Search(len(c.pods), func(i int) bool { return c.pods[i].UID >= uid }); c.next == len(c.pods) || c.pods[c.next].UID != uid {
			return growth{}, false
		}
	}
	c.next++
	return c.pods[c.next-1], true
}

// updateAccounts follows the pods for each signal that is near a threshold.
func (p *pass) updateAccounts(observations []*observation) {
	// An account outlasts its shortage, so that growth in steps is recognized at the next step.
	p.state.Accounts = slices.DeleteFunc(p.state.Accounts, func(a account) bool {
		return a.Opened != 0 && !p.within(longestBackoff, a.Updated)
	})
	for _, o := range observations {
		if !o.Known || o.row.stall {
			continue
		}
		a := p.accountOf(o.Threshold.Signal)
		if o.MetSince == p.Now && a.Available >= o.Value {
			a.CrossedAt = p.Now
		}
		if _, maxAge := o.pace(); maxAge > 0 && a.Updated != p.Now {
			p.updateAccount(a, o)
		}
	}
	for _, o := range observations {
		if a := p.accountOf(o.Threshold.Signal); o.Known && o.reading.Time != a.ReadAt {
			a.Fell = a.Available-o.reading.Available > usedIn(o.reading.Time.Sub(a.ReadAt), o.rate(o.reading.Decline))/minorShare
			a.Available, a.ReadAt = o.reading.Available, o.reading.Time
		}
	}
}

func (p *pass) updateAccount(a *account, o *observation) {
	noise := o.pool.Resource.noise()
	if a.Updated = p.Now; a.Opened == 0 {
		a.Opened, a.Window = p.Now, p.Now
	}
	windowEnds, stamp := !p.within(growthWindow, a.Window), p.usageStamp(o)
	if !windowEnds && stamp == a.Stamp {
		return
	}
	a.Stamp = stamp
	if windowEnds {
		a.Window = p.Now
		from := a.Unowned.From
		a.Unowned.endWindow(p.Now, noise)
		a.Latest = [2]int64{a.Latest[0] + from - a.Unowned.From, a.Latest[1] + from - a.Unowned.From}
	}

	p.noteEndedRuns(a)
	perCPUFree := p.perCPUFree(o)
	a.Unowned.From -= when(!a.PerCPUSettled, perCPUFree-a.PerCPUFree)
	a.PerCPUFree = perCPUFree
	unowned, oldest, newest := o.reading.Capacity-o.reading.Available-perCPUFree, p.Now, stats.Instant(0)
	pods, earlier := make([]growth, 0, len(p.Pods)), cursor{pods: a.Pods}
	for i := range p.Pods {
		listed := &p.Pods[i]
		measured := p.Summary.Pods[listed.UID]
		usage, _, _ := o.usage(measured)
		g, followed := earlier.growthOf(listed.UID)
		if !followed {
			g, followed = p.takeOver(a, listed, noise)
		}
		watchedSince := g.WatchedSince
		if windowEnds {
			g.endWindow(p.Now, noise)
		}
		usage.Amount, usage.Kept = usage.Amount-usage.Borrowed, usage.Kept-usage.Borrowed
		current, elsewhere := !usage.Failed && p.within(o.usageLifetime(measured), usage.Time), o.elsewhere(measured)
		// When a watch ends, its figure goes from the usage. That is neither a gain nor a loss.
		if current && watchedSince != 0 && watchedSince != elsewhere.Since {
			g, watchedSince, a.Balanced = growth{UID: listed.UID, From: usage.Amount, KeptFrom: usage.Kept}, 0, 0
		}
		if current && (elsewhere.Bytes != 0 || elsewhere.Inodes != 0) {
			watchedSince = elsewhere.Since
		}
		switch {
		case current && !followed:
			g = growth{UID: listed.UID, From: usage.Amount, KeptFrom: usage.Kept}
			if measured.Started != 0 && measured.Started > a.Opened.Add(-reactionTime) {
				// All that a new pod holds is a gain, but for what would stay, which may have been there before it.
				g.From = usage.Kept
			} else if measured.Started == 0 && g.From >= noise {
				// It may have started since the last balance, and then what it holds was never in Unowned.
				a.Balanced = 0
			}
			a.Unowned.From -= g.From
			fallthrough
		case current:
			g.record(p.Now, a.Window, usage.Amount, noise)
			// What turns out to stay is no growth, while the pod has gained nothing.
			if g.KeptFrom = min(g.KeptFrom, usage.Kept); g.Record < noise && usage.Kept-g.KeptFrom >= noise {
				g.KeptFrom = usage.Kept
			}
			oldest, newest = min(oldest, usage.Time), max(newest, usage.Time)
		case !followed:
			continue
		}
		if unowned -= g.From + g.Gained; o.pool.Resource.onDisk() {
			g.Lineage, g.WatchedSince = measured.Lineage, watchedSince
		}
		pods = append(pods, g)
	}
	slices.SortFunc(pods, func(a, b growth) int { return cmp.Compare(a.UID, b.UID) })
	// What a pod leaves behind, or a victim has yet to give back, belongs to no pod and is no growth.
	before := a.Pods
	a.Pods = pods
	settling := slices.ContainsFunc(p.state.Victims, func(v victim) bool { return !v.inGrace() && !v.ByHand })
	if slices.ContainsFunc(before, func(g growth) bool { return g.From >= noise && !a.follows(g) }) {
		a.Balanced = 0
	}

	switch {
	case settling:
		a.Balanced = 0
	case a.Balanced == 0:
		a.Unowned.From, a.Balanced, a.Latest = unowned-a.Unowned.Gained, max(newest, oldest), [2]int64{a.Unowned.Gained, a.Unowned.Gained}
		a.PerCPUSettled = false
	case oldest > a.Balanced:
		// Every pod must have been measured anew, or its growth would seem to be nobody's.
		three := []int64{a.Latest[0], a.Latest[1], unowned - a.Unowned.From}
		a.Balanced, a.Latest = max(newest, oldest), [2]int64(three[1:])
		a.PerCPUSettled = perCPUFree != 0 && (a.PerCPUSettled || newest != 0)
		slices.Sort(three)
		a.Unowned.record(p.Now, a.Window, a.Unowned.From+three[1], noise)
	}
}

// perCPUFree returns what a signal counts as in use though it is free, on the kernel's per-processor lists. They
// fill slowly enough to pass for a leak.
func (p *pass) perCPUFree(o *observation) int64 {
	return when(o.Threshold.Signal == MemoryAvailable, p.Summary.PerCPUFree)
}

// usageStamp changes when any pod is measured anew, or restarted. Most Steps have only a new node reading.
func (p *pass) usageStamp(o *observation) (stamp stats.Instant) {
	for i := range p.Pods {
		measured := p.Summary.Pods[p.Pods[i].UID]
		usage, _, _ := o.usage(measured)
		if stamp += usage.Time; measured.Lineage != "" {
			stamp += measured.Started
		}
	}
	return stamp
}

// closeAccounts drops a pool's accounts once its shortage has ended with its cause, unless something else is
// leaking.
func (p *pass) closeAccounts(of pool, cause string) {
	p.state.Accounts = slices.DeleteFunc(p.state.Accounts, func(a account) bool {
		leaks := a.Unowned.lasting(p.Now) || slices.ContainsFunc(a.Pods, func(g growth) bool { return g.UID != cause && g.lasting(p.Now) })
		return a.Signal.pool(&p.Summary) == of && !leaks
	})
}

// forgetGrowth clears the record of a pod that has been stopped, and may stay listed for a while.
func (p *pass) forgetGrowth(uid string) {
	for i := range p.state.Accounts {
		a := &p.state.Accounts[i]
		own, _ := a.growthOf(uid)
		a.Runs = slices.DeleteFunc(slices.Clone(a.Runs), func(r run) bool { return r.Growth.UID == uid || r.Growth.Lineage == own.Lineage })
		if j := slices.IndexFunc(a.Pods, func(g growth) bool { return g.UID == uid }); j >= 0 {
			a.Pods = slices.Clone(a.Pods)
			a.Pods[j] = growth{UID: uid, From: a.Pods[j].From + a.Pods[j].Gained, KeptFrom: a.Pods[j].KeptFrom}
		}
	}
}

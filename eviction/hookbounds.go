package eviction

import "slices"

// hookBound is how far a threshold's signal may fall while a victim waits for the before-eviction hook. Every
// threshold has one, since a dump takes memory and disk whatever its pod was short of.
type hookBound struct {
	Signal Signal `json:"signal"`
	Soft   bool   `json:"soft,omitempty"`
	// Short means that the resource was short already. Floor is then exhaustion or the backstop, and otherwise
	// the threshold.
	Short bool  `json:"short,omitempty"`
	Floor int64 `json:"floor"`
	// A victim that grows is frozen below Freeze, and the hook is ended below End.
	Freeze int64 `json:"freeze"`
	End    int64 `json:"end"`
}

// hookBounds shares out what is left, or says why that is too little to start a hook.
func (p *pass) hookBounds() (bounds []hookBound, why string) {
	for _, o := range p.observations {
		if !o.Known || o.row.stall {
			continue
		}
		b, available := hookBound{Signal: o.Threshold.Signal, Soft: o.Threshold.Soft}, o.reading.Available
		b.Short = slices.ContainsFunc(p.observations, func(other *observation) bool { return other.Met && other.pool == o.pool })
		if !b.Short {
			b.Floor, b.Freeze, b.End = o.Value, o.Value+(available-o.Value)/2, o.Value
			bounds = append(bounds, b)
			continue
		}
		backstop := o.Threshold.Backstop.Of(o.reading.Capacity)
		b.Floor = when(backstop < o.Value, backstop)
		if available-b.Floor < max(hookRoom*o.pool.Resource.noise(), usedIn(freshUsage, o.reading.Decline.Recent)) {
			return nil, "too little was left of " + string(b.Signal)
		}
		room := min(available, o.Value) - b.Floor
		b.Freeze, b.End = b.Floor+room/2, b.Floor+room/4
		bounds = append(bounds, b)
	}
	return bounds, ""
}

// checkHookBounds says whether the victim must be frozen for the hook to go on, or else why the hook cannot.
func (p *pass) checkHookBounds(uid string, wait hookWait) (freeze bool, why string) {
	for _, o := range p.observations {
		signal := o.Threshold.Signal
		i := slices.IndexFunc(wait.Bounds, func(b hookBound) bool { return b.Signal == signal && b.Soft == o.Threshold.Soft })
		switch {
		case i >= 0 && !o.Known:
			return false, "there was no reading of " + string(signal)
		case i >= 0:
			grows, exceeded := p.checkHookBound(uid, wait, wait.Bounds[i], o)
			if freeze = freeze || grows; exceeded {
				return false, "too little was left of " + string(signal)
			}
		// A stall has no margin to spend, and a threshold that a reload has added has no bound.
		case o.Known && o.Tripped && o.Threshold.hard():
			return false, string(signal) + " could not wait"
		}
	}
	return freeze, ""
}

func (p *pass) checkHookBound(uid string, wait hookWait, b hookBound, o *observation) (freeze, exceeded bool) {
	available, decline := o.reading.Available, max(o.reading.Decline.Recent, 0)
	own, others := p.ratesBeside(uid, o)
	// Freezing would spoil a dump for nothing if it is the hook that takes the room.
	freeze = wait.FrozenAt == 0 && own > 0 && own >= decline/minorShare &&
		(available < b.Freeze || usedIn(safetyLead, own) >= available-b.Floor)

	// The hook's start is a burst, so the node's decline is projected only a little way. Just after a freeze it
	// is still that of the victim, and the last fall alone shows whether the freeze has worked.
	ahead := when(!freeze && !p.within(secondLook, wait.FrozenAt), usedIn(freshUsage, decline))
	if last := p.accountOf(b.Signal); wait.FrozenAt != 0 && last.ReadAt != 0 {
		ahead = max(ahead, 2*(last.Available-available))
	}
	// No other pod is to be frozen or evicted for want of what the victim holds.
	crowded := b.Short && (decline > 0 || p.freezes(o.pool)) && usedIn(safetyLead, others) >= available-b.Floor
	return freeze, available-ahead < b.End || crowded
}

// ratesBeside returns how fast the pod grows, and all the others together. A frozen one has its rate from before.
func (p *pass) ratesBeside(uid string, o *observation) (own, others int64) {
	for i := range p.Pods {
		listed := p.Pods[i].UID
		usage, _, _ := o.usage(p.Summary.Pods[listed])
		rate := max(when(p.within(shortTimeout, usage.Time), o.rate(usage.Growth)), p.frozenFor(listed, o.pool).Growth)
		if listed == uid {
			own = rate
		} else {
			others = sum(others, rate)
		}
	}
	return own, others
}

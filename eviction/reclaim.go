package eviction

// startReclaim has garbage collected for the most pressing shortage on a disk.
func (p *pass) startReclaim(tripped []*observation) {
	for _, o := range tripped {
		if !p.Garbage || !o.pool.Resource.onDisk() {
			continue
		}
		// Garbage that cannot be removed must not put off eviction for ever.
		rests := p.state.ReclaimFutile && p.within(firstBackoff, p.state.ReclaimEnded)
		if p.state.ReclaimBegan == 0 && !rests && !p.policy.DryRun && !p.MorePods && p.victimAwaitedBy(o) == nil {
			p.state.ReclaimBegan = p.Now
			p.act(Action{Kind: Reclaim, Signal: o.Threshold.Signal, Target: o.Target})
		}
		return
	}
	p.state.ReclaimFutile = false
}

func (s *shortage) awaitGarbage() verdict {
	collecting := s.within(longestWait, s.state.ReclaimBegan) || s.reading.Time <= s.state.ReclaimEnded
	return waitIf(collecting && s.pool.Resource.onDisk() && !s.policy.DryRun, CodeAwaitingGarbage, "removing garbage first")
}

// collectionMayRelieve holds early in a shortage that waits for nothing but garbage. One large pull can
// pass the marks and the threshold together, which is no reason to close a node.
func (p *pass) collectionMayRelieve(o *observation) bool {
	if !p.policy.CollectBeforeCondition || !o.Tripped || o.Threshold.Signal.Condition() != DiskPressure || !p.within(watchPeriod, o.MetSince) {
		return false
	}
	// At the agent's start, collection itself waits for a reading and for the pods.
	return !o.Known || o.Reason != nil && (o.Reason.Code == CodeAwaitingGarbage || o.Reason.Code == CodeAwaitingPods)
}

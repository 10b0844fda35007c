package stats

import (
	"cmp"
	"runtime"
	"slices"
	"sync"
	"time"
)

const (
	// concurrentWalks is the slots of the queue that all pods share, and moverWalks those of the movers' own.
	concurrentWalks, moverWalks = 6, 3
	// walkSlotTimeout is how long a walk holds its slot, so that a huge or hung tree cannot hold up the others.
	walkSlotTimeout = 500 * time.Millisecond
	// batchPeriod is how long the figure of a quiet pod among many may wait to be published. Each publication copies
	// every pod's figures, and costs a Step.
	batchPeriod = 100 * time.Millisecond
)

// walkQueue has the walks that wait for a slot. Its fields are guarded by the provider's mutex.
type walkQueue struct {
	// waiting may have pods that have since moved to another queue.
	waiting []*podReader
	free    int
}

// MeasureDisk starts a measurement of one pod's disk usage, or with no UID of every
// pod's, unless the last is younger than maxAge. A maxAge of zero means that
// somebody is waiting.
func (p *Provider) MeasureDisk(uid string, maxAge time.Duration) {
	var written map[string]Written
	if uid == "" && p.config.Writers != nil {
		written = p.config.Writers()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if uid != "" {
		p.startWalk(p.pods[uid], maxAge)
		return
	}
	many, now := len(p.pods) > maxMovers, Now()
	if many {
		p.walkMovers(written, now, maxAge)
	}
	// While the writers are known, the rest are walked only in case one was missed.
	if many && written != nil && maxAge > 0 {
		maxAge = max(maxAge, manyPodsMaxAge)
	}
	p.walksAwaited = maxAge == 0 || p.walksAwaited && len(p.allWalks.waiting) > 0
	for _, reader := range p.pods {
		if reader.diskPacer.start(now, maxAge) {
			p.enqueue(&p.allWalks, reader, many)
		}
	}
}

// walkMovers measures ahead of the rest the pods that have written most since their last walk, or grew in it. It needs
// p.mu held.
func (p *Provider) walkMovers(written map[string]Written, now Instant, maxAge time.Duration) {
	type mover struct {
		*podReader
		moved int64
	}
	var movers []mover
	for uid, r := range p.pods {
		age := maxAge
		if !r.latest.Disk.Repeated {
			age = 0 // Its rate needs a second walk.
		}
		if r.queue == &p.moversWalks || r.queue == nil && !r.diskPacer.due(now, age) {
			continue
		}
		r.written = weigh(written[uid].Bytes, written[uid].Inodes)
		if moved := max(r.written-r.writtenAtWalk, r.writtenAtWalk-r.written) + r.diskGrowth(); moved >= leastMove {
			movers = append(movers, mover{r, moved})
		}
	}
	slices.SortFunc(movers, func(a, b mover) int { return cmp.Compare(b.moved, a.moved) })
	for _, m := range movers[:min(len(movers), max(maxMovers-len(p.moversWalks.waiting), 0))] {
		m.diskPacer.busy = true
		p.enqueue(&p.moversWalks, m.podReader, false)
	}
}

// weigh puts bytes and inodes on one scale, on which a handful of new files is a move.
func weigh(bytes, inodes int64) int64 { return bytes + inodes*(leastMove/10) }

// diskGrowth is by how much the pod grew in a second, at its last walk.
func (r *podReader) diskGrowth() (growth int64) {
	for _, on := range r.latest.Disk.Devices {
		growth += weigh(max(on.Bytes.Growth.Recent, 0), max(on.Inodes.Growth.Recent, 0))
	}
	return growth
}

// Walks counts the measurements of a pod's disk usage that have been started.
func (p *Provider) Walks() int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.walks
}

// startWalk needs p.mu held, as do enqueue and dispatch.
func (p *Provider) startWalk(reader *podReader, maxAge time.Duration) {
	if reader != nil && reader.diskPacer.start(Now(), maxAge) {
		p.enqueue(&p.allWalks, reader, false)
	}
}

func (p *Provider) enqueue(q *walkQueue, reader *podReader, batched bool) {
	if reader.queue == nil {
		p.walks++
	}
	reader.queue, reader.batched, q.waiting = q, batched, append(q.waiting, reader)
	p.dispatch(q)
}

func (p *Provider) dispatch(q *walkQueue) {
	for q.free > 0 && len(q.waiting) > 0 {
		reader := q.waiting[0]
		q.waiting[0], q.waiting = nil, q.waiting[1:]
		if reader.queue != q || reader.ctx.Err() != nil {
			continue
		}
		var watched []uint64
		for _, mount := range p.mounts {
			watched = append(watched, mount.latest.Device)
		}
		q.free, reader.queue, reader.writtenAtWalk = q.free-1, nil, reader.written
		go p.walk(q, reader, reader.target, watched)
	}
}

func (p *Provider) walk(q *walkQueue, reader *podReader, target Target, watched []uint64) {
	// Each walk starts the next, and such a chain would keep its processor from the agent's loop.
	if q == &p.allWalks {
		runtime.Gosched()
	}
	release := sync.OnceFunc(func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		q.free++
		p.dispatch(q)
	})
	lease := time.AfterFunc(walkSlotTimeout, release)
	began := Now()
	found, parts, err := sizePod(reader.ctx, p.config.Proc, target, watched)
	lease.Stop()
	release()
	elsewhere := p.addElsewhere(target, found)

	p.mu.Lock()
	reader.recordDisk(began, found, parts, err)
	for i, usage := range reader.latest.Disk.Devices {
		reader.latest.Disk.Devices[i].Elsewhere = elsewhere[usage.Device]
	}
	// Whoever waits for all the pods hears of the last ones at once.
	news := !reader.batched || reader.diskGrowth() >= leastMove || p.walksAwaited && len(p.allWalks.waiting) == 0
	if p.podsChanged = p.podsChanged || news; !news && p.batch == nil {
		p.batch = time.AfterFunc(batchPeriod, p.publishBatch)
	}
	p.mu.Unlock()
	if news {
		p.config.Changed()
	}
}

// publishBatch publishes the figures that wait, if any do.
func (p *Provider) publishBatch() {
	p.mu.Lock()
	due := p.batch != nil
	if due {
		p.batch.Stop()
		p.batch, p.podsChanged = nil, true
	}
	p.mu.Unlock()
	if due {
		p.config.Changed()
	}
}

package stats

import (
	"cmp"
	"context"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/evictd/evictd/cgroups"
	"github.com/evictd/evictd/internal/sys/shmem"
)

// Config says where a Provider reads.
type Config struct {
	// Proc is where procfs is mounted; "/proc" if empty.
	Proc      string
	Hierarchy cgroups.Hierarchy
	// Node is the cgroup that stands for the node, or nil. It stays the caller's.
	Node *cgroups.Group
	// PodsCgroup is the path of the pods' common parent, which need not exist.
	PodsCgroup string
	// Changed is called, from any goroutine, when a slow reading has come in.
	Changed func()
	// Elsewhere, if set, is called after each walk of a pod, and gives [DeviceUsage.Elsewhere] by device.
	Elsewhere func(Target) map[uint64]Written
	// Writers, if set, returns by UID what pods have been seen to write, or nil while no writes are watched. Among
	// many pods, those whose figure moves are walked first. It must not wait.
	Writers func() map[string]Written
}

// Watched names a filesystem by a path on it. With no path its readings are unknown.
type Watched struct{ Name, Path string }

// Source is the health of one place that readings come from.
type Source struct {
	Name string
	// Err is nil while it works.
	Err error
}

// Provider keeps a Summary up to date. None of its methods but Await waits for
// a disk or for the pods, and all are safe for concurrent use.
type Provider struct {
	config Config
	// ctx ends the walks when the provider is closed.
	ctx    context.Context
	cancel context.CancelFunc

	// nodeMu keeps the fast readings from queueing behind mu.
	nodeMu sync.Mutex
	node   nodeReader

	mu         sync.Mutex
	accounting Accounting
	summary    Summary
	sources    [4]Source
	watched    []Watched
	mounts     map[string]*mountReader
	pods       map[string]*podReader
	// podsChanged means that summary.Pods is out of date.
	podsChanged           bool
	cgroupsPacer          pacer
	moversPacer           pacer
	growersPacer          pacer
	surveyPacer           pacer
	allWalks, moversWalks walkQueue
	walks                 int64
	// walksAwaited means that a decision waits for every pod's walk.
	walksAwaited bool
	// batch is set while figures wait to be published.
	batch *time.Timer
	// surveyor belongs to the survey in flight.
	surveyor shmem.Surveyor
}

// NewProvider returns a provider that has read nothing yet.
func NewProvider(config Config) *Provider {
	config.Proc = cmp.Or(config.Proc, "/proc")
	if config.Changed == nil {
		config.Changed = func() {}
	}
	if config.Node != nil {
		config.Node.KeepFilesOpen()
	}
	p := &Provider{
		config: config, pods: map[string]*podReader{}, mounts: map[string]*mountReader{},
		allWalks: walkQueue{free: concurrentWalks}, moversWalks: walkQueue{free: moverWalks},
		surveyor: shmem.Surveyor{Proc: config.Proc},
		node: nodeReader{
			proc:      procReader{mount: config.Proc, open: map[string]*os.File{}},
			hierarchy: config.Hierarchy, node: config.Node, podsPath: config.PodsCgroup,
		},
	}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	return p
}

// Close ends the walks and releases the descriptors.
func (p *Provider) Close() {
	p.cancel()
	p.nodeMu.Lock()
	defer p.nodeMu.Unlock()
	for _, file := range p.node.proc.open {
		_ = file.Close()
	}
	if p.node.pods != nil {
		p.node.pods.Close()
	}
}

// Configure sets what is watched and how it is counted.
func (p *Provider) Configure(accounting Accounting, filesystems []Watched) {
	p.mu.Lock()
	recount := p.accounting != accounting
	p.accounting, p.watched = accounting, slices.Clone(filesystems)
	// A reader with a call in flight is kept, so that watching its path again cannot hang a second thread.
	mounts := maps.Clone(p.mounts)
	maps.DeleteFunc(mounts, func(_ string, m *mountReader) bool { return m.busySince == 0 })
	for _, filesystem := range filesystems {
		mounts[filesystem.Path] = cmp.Or(p.mounts[filesystem.Path], p.newMountReader(filesystem.Path))
	}
	p.mounts = mounts
	if recount {
		for _, reader := range p.pods {
			reader.memory.Reset()
			reader.swap = swapAccount{}
		}
	}
	p.mu.Unlock()
	if recount {
		p.ForgetTrends()
	}
}

// Refresh reads the node's memory and PIDs, and starts a reading of each filesystem.
func (p *Provider) Refresh() {
	p.mu.Lock()
	accounting, now := p.accounting, Now()
	for _, watched := range p.watched {
		if m := p.mounts[watched.Path]; m.busySince == 0 && m.path != "" {
			m.busySince = now
			go m.read()
		}
	}
	p.mu.Unlock()

	p.nodeMu.Lock()
	defer p.nodeMu.Unlock()
	memory, memoryErr := p.node.readMemory(Now(), accounting)
	allocatable, allocatableErr := p.node.readAllocatable(Now(), accounting)
	p.node.podsLimited = !allocatable.Absent
	pids, pidsErr := p.node.readPIDs(Now())
	stall, stallErr := Reading{Absent: true}, error(nil)
	if accounting.Stall {
		stall, stallErr = p.node.readStall(Now())
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	p.summary.Memory, p.summary.Allocatable, p.summary.PIDs, p.summary.Stall = memory, allocatable, pids, stall
	p.sources = [...]Source{{"memory", memoryErr}, {"allocatable", allocatableErr}, {"pids", pidsErr}, {"stall", stallErr}}
}

// ForgetTrends starts the node's rates afresh. Call it when the cause of a decline has gone.
func (p *Provider) ForgetTrends() {
	p.nodeMu.Lock()
	defer p.nodeMu.Unlock()
	for _, history := range []interface{ Reset() }{&p.node.memory, &p.node.allocatable, &p.node.pids, &p.node.stall, &p.node.reclaim} {
		history.Reset()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, mount := range p.mounts {
		mount.bytes.Reset()
		mount.inodes.Reset()
	}
}

// Summary returns the latest readings.
func (p *Provider) Summary() (summary Summary) {
	p.mu.Lock()
	if p.podsChanged {
		p.summary.Pods, p.podsChanged = make(map[string]Pod, len(p.pods)), false
		p.summary.Overtaken = p.overtaken(Now())
		for uid, reader := range p.pods {
			p.summary.Pods[uid] = reader.latest
		}
	}
	p.mu.Unlock()
	p.Update(&summary)
	return summary
}

// Update is Summary for the node's readings alone. It writes over the caller's summary, and
// so allocates nothing. The pods' figures are those of the last Summary.
func (p *Provider) Update(summary *Summary) {
	p.mu.Lock()
	defer p.mu.Unlock()
	filesystems := slices.Grow(summary.Filesystems[:0], len(p.watched))
	for _, watched := range p.watched {
		filesystem := p.mounts[watched.Path].latest
		filesystem.Name, filesystem.Path = watched.Name, watched.Path
		filesystems = append(filesystems, filesystem)
	}
	*summary = p.summary
	summary.Filesystems = filesystems
}

// Sources returns the health of the node's readings.
func (p *Provider) Sources() []Source {
	p.mu.Lock()
	defer p.mu.Unlock()
	sources := slices.DeleteFunc(slices.Clone(p.sources[:]), func(s Source) bool {
		return s.Name == "" || s.Name == "allocatable" && p.summary.Allocatable.Absent || s.Name == "stall" && p.summary.Stall.Absent
	})
	for _, watched := range p.watched {
		sources = append(sources, Source{watched.Name, p.mounts[watched.Path].failure(Now())})
	}
	return sources
}

// Track sets the pods that can be measured. It measures nothing.
func (p *Provider) Track(targets []Target) {
	p.mu.Lock()
	defer p.mu.Unlock()
	before := maps.Clone(p.pods)
	clear(p.pods)
	for _, target := range targets {
		reader := before[target.UID]
		if reader == nil {
			reader = newPodReader(p.ctx, target)
		}
		delete(before, target.UID)
		reader.target, p.pods[target.UID] = target, reader
	}
	for _, gone := range before {
		gone.cancel()
	}
	p.podsChanged = true
}

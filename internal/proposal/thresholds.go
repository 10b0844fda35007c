package proposal

import (
	"fmt"
	"slices"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/config"
	"github.com/evictd/evictd/internal/sys/draw"
	"github.com/evictd/evictd/internal/sys/quantity"
	"github.com/evictd/evictd/stats"
)

// On a disk the shares are the kubelet's, and the caps keep a large one from counting as full with room to spare.
// smallMemory is never above the default, and is for a host that roomyMemory does not suit.
var (
	roomyMemory = capped("5", 1<<30)
	smallMemory = capped("10", 100<<20)
	diskBytes   = capped("10", 20<<30)
	diskInodes  = capped("5", 500_000)
	freePIDs    = capped("5", 2000)
)

const (
	// A task that does nothing but reread a mapped file from a fast disk stalls for only about a quarter of the time.
	stallShare = "10%"
	stallGrace = "20s"

	recoveryPeriod = 30 * time.Second
)

func capped(percent string, most int64) eviction.Value {
	return eviction.Value{Fraction: quantity.Fraction(percent), Quantity: most}
}

func (p *proposer) proposeHard() {
	p.section("evictionHard").explain("Act when less than this is left. 10%%:20Gi is the lesser of the two.")
	memory, value := p.Summary.Memory, smallMemory
	// A host that lives near the higher threshold must not lose a pod for having started the agent.
	if roomy := roomyMemory.Of(memory.Capacity); roomy > smallMemory.Of(memory.Capacity) && memory.Available >= 2*roomy {
		value = roomyMemory
	}
	p.threshold(eviction.MemoryAvailable, value, memory, "")
	further := p.proposeDisks()
	p.threshold(eviction.PIDAvailable, freePIDs, p.Summary.PIDs, "")
	if further != nil {
		p.section("filesystems").explain("The daemons keep things on these disks too.")
	}
	for _, f := range further {
		p.section("filesystems").addEntry(f.Name, f.Path, "")
	}
	if len(p.OtherDisks) > 0 {
		p.section("filesystems").explain("Not watched: %s. To watch one, run init with --filesystem NAME=PATH.", draw.Abridged(p.OtherDisks, namesShown))
	}
}

// proposeDisks gives each device thresholds once. It returns the daemons' filesystems that nothing else covers.
func (p *proposer) proposeDisks() (further []stats.Filesystem) {
	for i, f := range p.Summary.Filesystems {
		bytes, inodes := eviction.FilesystemSignals(f.Name)
		known, named := f.Bytes.Time != 0, p.Chooses("filesystems", f.Name)
		shared := known && slices.ContainsFunc(p.Summary.Filesystems[:i], func(e stats.Filesystem) bool { return e.Bytes.Time != 0 && e.Device == f.Device })
		switch {
		// The default of imagefs yields to nodefs on one device, which a threshold of its own would not.
		case f.Name == "imagefs" && (shared || !known):
			continue
		case f.Name == "nodefs", f.Name == "imagefs", named:
		case shared || !known:
			continue
		default:
			further = append(further, f)
		}
		p.threshold(bytes, diskBytes, f.Bytes, " on "+f.Mount)
		if !f.Inodes.Absent {
			p.threshold(inodes, diskInodes, f.Inodes, "")
		}
	}
	return further
}

// threshold leaves alone a signal that has a soft one of the operator's, which a hard one might get ahead of.
func (p *proposer) threshold(signal eviction.Signal, value eviction.Value, reading stats.Reading, where string) {
	if p.Chooses("evictionSoft", string(signal)) {
		return
	}
	remark := "it could not be measured"
	if reading.Time != 0 {
		amount := func(amount int64) string { return config.FormatAmount(signal, amount) }
		remark = fmt.Sprintf("%s of %s%s; %s is left now", amount(value.Of(reading.Capacity)), amount(reading.Capacity), where, amount(reading.Available))
	}
	p.section("evictionHard").addEntry(string(signal), config.FormatValue(value), remark)
}

func (p *proposer) proposeStall() {
	const stall = string(eviction.MemoryStall)
	switch soft, grace := p.section("evictionSoft"), p.section("evictionSoftGracePeriod"); {
	case p.Chooses("evictionHard", stall), p.Chooses("evictionSoft", stall):
	case p.StallErr != nil:
		soft.explain("Thrashing cannot be seen here, which may take booting with psi=1: %v", p.StallErr)
	default:
		soft.explain("Evict when tasks wait for memory this much of the time, for this long. That is thrashing.")
		soft.addEntry(stall, stallShare, "")
		grace.addEntry(stall, stallGrace, "")
	}
}

func (p *proposer) describeSwap() {
	if p.Swap > 0 && !p.Chooses("countSwap") {
		swap := p.section("countSwap")
		swap.explain("The %s of swap does not count as available. To have pods fill it before one is evicted:", quantity.Rounded(p.Swap))
		swap.explain("countSwap: true")
	}
}

func (p *proposer) proposeRecovery() {
	if p.Policy.TransitionPeriod > recoveryPeriod {
		p.set("evictionPressureRecoveryPeriod", textOf(recoveryPeriod.String()),
			fmt.Sprintf("Take new pods again this soon after a clear recovery, and not only after %s.", p.Policy.TransitionPeriod))
	}
}

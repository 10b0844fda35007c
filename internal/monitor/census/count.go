package census

import (
	"path"
	"runtime"
	"slices"

	"github.com/evictd/evictd/cgroups"
	"github.com/evictd/evictd/internal/sys/kernelfile"
	"github.com/evictd/evictd/internal/sys/process"
	"github.com/evictd/evictd/stats"
)

// A count that meets one of these limits gives lower bounds.
const (
	maxProcesses = 1 << 16
	maxCgroups   = 1 << 13
)

// count is one measurement.
type count struct {
	Config
	accounting stats.Accounting
	reader     kernelfile.Reader
	// pods has the pods' cgroups, and abovePods their ancestors.
	pods, abovePods map[string]bool
	cgroups         int
	// listed has the processes that the node's cgroups list, which leaves out zombies.
	listed map[int]bool
	// earlier has the members of the count before, and is nil in a run's first.
	earlier, members map[int]*member
	owners           map[program]owner

	holdings map[owner]*holding
	partial  bool
}

// holding is all that one owner has.
type holding struct {
	amounts amounts
	// foremost is the part that gained most.
	foremost [resourceCount]part
}

// part is a process, or a service's cgroup.
type part struct {
	pid            int
	cgroup         string
	gained, amount int64
}

func takeCount(config Config, accounting stats.Accounting, earlier map[int]*member) *count {
	c := &count{
		Config: config, accounting: accounting, pods: map[string]bool{}, abovePods: map[string]bool{},
		listed: map[int]bool{}, earlier: earlier, members: map[int]*member{}, owners: map[program]owner{}, holdings: map[owner]*holding{},
	}
	for _, pod := range config.Pods() {
		pod = path.Clean("/" + pod)
		for c.pods[pod] = true; pod != "/"; {
			pod = path.Dir(pod)
			c.abovePods[pod] = true
		}
	}
	if config.Node != nil {
		c.visit(config.Node.Path())
	} else {
		c.addProcesses(c.everyProcess(), nil, [resourceCount]bool{})
	}
	c.addZombies()
	return c
}

// visit goes by the cgroups' own lists. The paths in /proc/PID/cgroup are those of the agent's cgroup namespace,
// which need not be the mount's.
func (c *count) visit(cgroup string) {
	if c.cgroups++; c.cgroups > maxCgroups {
		c.partial = true
		return
	}
	runtime.Gosched() // As for each process.
	group, err := c.Hierarchy.Open(cgroup)
	if err != nil {
		c.partial = c.partial || !cgroups.Gone(err)
		return
	}
	switch {
	case c.pods[cgroup]:
		c.list(group.Processes())
		group.Close()
	case path.Ext(cgroup) == ".service" && !c.abovePods[cgroup] && !c.hasUnits(cgroup):
		c.addProcesses(c.list(group.Processes()), group, c.addService(group))
		group.Close()
	default:
		c.addProcesses(c.list(group.OwnProcesses()), group, [resourceCount]bool{})
		group.Close()
		for _, child := range c.Hierarchy.Children(cgroup) {
			c.visit(child)
		}
	}
}

// hasUnits is true of a service manager, such as user@1000.service, whose units have names of their own.
func (c *count) hasUnits(cgroup string) bool {
	return slices.ContainsFunc(c.Hierarchy.Children(cgroup), func(child string) bool {
		return slices.Contains([]string{".service", ".scope", ".slice"}, path.Ext(child))
	})
}

// list passes over a failure, as that of a threaded cgroup, whose parent lists its processes.
func (c *count) list(pids []int, _ error) []int {
	for _, pid := range pids {
		c.listed[pid] = true
	}
	return pids
}

// addService reports which figures the cgroup has. It lacks those of a controller that is not enabled for it.
func (c *count) addService(group *cgroups.Group) (counted [resourceCount]bool) {
	var held amounts
	held[memory], counted[memory] = c.charge(group)
	if n, err := group.Tasks(); err == nil {
		held[tasks], counted[tasks] = n, true
	}
	h := c.holdingOf(owner{process.KindUnit, path.Base(group.Path())})
	for of := range resourceCount {
		if counted[of] {
			h.amounts[of] += held[of]
			h.consider(of, part{cgroup: group.Path(), amount: held[of]})
		}
	}
	return counted
}

// charge reads a cgroup's memory as the signal counts it.
func (c *count) charge(group *cgroups.Group) (bytes int64, known bool) {
	charged, err := group.Memory()
	charged = charged.WithoutHugePages()
	if bytes = charged.Unreclaimable(); c.accounting.WorkingSet {
		bytes = charged.WorkingSet()
	}
	if c.accounting.Swap {
		swap, _ := group.Swap()
		bytes += swap
	}
	return bytes, err == nil
}

func (c *count) holdingOf(who owner) *holding {
	if c.holdings[who] == nil {
		c.holdings[who] = &holding{}
	}
	return c.holdings[who]
}

func (h *holding) consider(of resource, p part) {
	if best := h.foremost[of]; best == (part{}) || p.gained > best.gained || p.gained == best.gained && p.amount > best.amount {
		h.foremost[of] = p
	}
}

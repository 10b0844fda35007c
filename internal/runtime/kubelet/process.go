package kubelet

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
)

var errNoProcess = errors.New("no kubelet is among the host's processes")

// programs run a kubelet, and each has its way to the flags. RKE2 and k0s start a plain one. The names are
// those in /proc/PID/comm.
var programs = map[string]func(*process) error{
	"kubelet": (*process).readArgs, "kubelite": (*process).readKubeliteArgs,
	"k3s-server": (*process).assumeK3sArgs, "k3s-agent": (*process).assumeK3sArgs,
}

// process is a running kubelet.
type process struct {
	procfs.Proc
	// dir is its directory in procfs. With started, that tells it from any other process.
	dir     string
	started uint64
	program string
	args    []string
	// argsHidden means that args are the program's usual ones, to which the operator may have added.
	argsHidden bool
}

// findProcess returns the node's kubelet. Of several, one that names the node comes first, one that may
// run no kubelet at all comes last, and otherwise the oldest is taken.
func findProcess(mount, nodeName string) (*process, error) {
	proc, err := procfs.NewFS(mount)
	if err != nil {
		return nil, err
	}
	all, err := proc.AllProcs()
	failure := cmp.Or(err, errNoProcess)
	var named, unnamed, hidden []*process
	for _, candidate := range all {
		program, _ := candidate.Comm()
		if programs[program] == nil {
			continue
		}
		p := &process{Proc: candidate, dir: filepath.Join(mount, strconv.Itoa(candidate.PID)), program: program}
		// The start is read first, so that a PID that is reused meanwhile is not taken for alive.
		if p.started = p.startTime(); p.started == 0 || !p.belongsToHost(mount) {
			continue
		}
		err := programs[program](p)
		switch override := strings.TrimSpace(p.flag("hostname-override")); {
		case err != nil:
			failure = fmt.Errorf("the flags of %s: %w", p, err)
		case p.argsHidden:
			hidden = append(hidden, p)
		case override == "":
			unnamed = append(unnamed, p)
		case strings.EqualFold(override, nodeName):
			named = append(named, p)
		}
	}
	for _, found := range [][]*process{named, unnamed, hidden} {
		if len(found) > 0 {
			return slices.MinFunc(found, func(a, b *process) int { return cmp.Compare(a.started, b.started) }), nil
		}
	}
	return nil, failure
}

func (p *process) String() string { return fmt.Sprintf("%s (PID %d)", p.program, p.PID) }

// startTime returns zero for a process that has ended.
func (p *process) startTime() uint64 {
	if stat, err := p.Stat(); err == nil && stat.State != "Z" {
		return stat.Starttime
	}
	return 0
}

func (p *process) alive() bool { return p.startTime() == p.started }

// belongsToHost leaves out what a tenant can start under any name: a user's process, one in a PID namespace
// such as that of a nested cluster, and one of a pod that has the host's.
func (p *process) belongsToHost(mount string) bool {
	status, err := p.NewStatus()
	if err != nil || status.UIDs != [4]uint64{} || len(status.NSpids) > 1 {
		return false
	}
	// A user can start a program such as sudo through a link of any name.
	if program, err := os.Stat(p.dir + "/exe"); err == nil && program.Mode()&os.ModeSetuid != 0 {
		return false
	}
	// The node itself may run in a pod, and then its PID 1 does too.
	own, err := podDepth(p.dir)
	node, _ := podDepth(filepath.Join(mount, "1"))
	return err == nil && own <= node
}

// podDepth grows with each pod's cgroup that a process lies within.
func podDepth(dir string) (int, error) {
	memberships, err := os.ReadFile(dir + "/cgroup")
	return strings.Count(string(memberships), "kubepods"), err
}

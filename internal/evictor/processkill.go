package evictor

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/cgroups"
	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/events"
	"github.com/evictd/evictd/internal/journal"
	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/sys/kernelfile"
	"github.com/evictd/evictd/internal/sys/quantity"
)

// member is a process of a pod.
type member struct {
	pid, parent int
	name        string
	// held leaves out files and shared memory, which would stay after it.
	held int64
	// leads means that its container ends with it: its parent is outside the pod, and it was not started by an exec.
	leads bool
	// hasSibling means that its parent has another child of that name in the pod.
	hasSibling bool
}

// grace is none for a process that its container may end with: a leader, or the program under an init or a script.
// It might answer SIGTERM with status 0, after which a restart policy of on-failure leaves the container down.
func (m member) grace(offered time.Duration) time.Duration {
	if m.leads || !m.hasSibling {
		return 0
	}
	return offered
}

func (m member) hasSiblingIn(members []member) bool {
	return slices.ContainsFunc(members, func(other member) bool { return other.parent == m.parent && other.name == m.name && other.pid != m.pid })
}

var errEndedByItself = errors.New("the process has ended by itself")

// killProcess carries out a KillProcess action, and tells the core how that went. Nothing of it is
// stored: after a restart the core decides again.
func (e *Evictor) killProcess(action eviction.Action) {
	outcome := eviction.Outcome{Kind: eviction.ProcessKilled, UID: action.Pod.UID}
	entry, _ := e.Pods.Get(action.Pod.UID)
	var victim member
	var freed *int64
	var err error
	if action.Signal.Resource() == eviction.Storage {
		pid, path := e.WriterOf(action.Pod.UID)
		victim, err = chooseWriter(entry, pid, path)
	} else {
		victim, err = chooseProcess(entry, action.Target, hostHasFreeSwap())
		freed = &victim.held
	}
	if err == nil {
		err = endProcess(entry.Target.Cgroups, victim.pid, victim.grace(action.Grace), func() { e.thaw(action.Pod) })
	}
	// A process that has ended by itself has made the room, and must not cost its pod an eviction.
	if err != nil && !errors.Is(err, errEndedByItself) {
		outcome.Kind = eviction.ProcessSpared
	} else {
		e.ForgetTrends()
	}
	e.update(e.life, func() { e.outcomes = append(e.outcomes, outcome) })
	e.Wake.Send()
	if err != nil {
		e.Log.Info("killing one process will not do", "pod", action.Pod.String(), "why", err)
		return
	}
	record := journal.Record{
		Time: time.Now().UTC(), Action: journal.KillProcess, Ref: action.Pod, Signal: action.Signal, Freed: freed, Reason: journal.Abridge(action.Reason),
		Message: fmt.Sprintf("Only process %d, %q, was killed. %s", victim.pid, victim.name, action.Why),
	}
	e.Metrics.ProcessKills.Inc()
	e.History.Add(record)
	e.Publish(events.Of(record.Action, record))
	e.Log.Warn("killed a process", "pod", action.Pod.String(), "pid", victim.pid, "name", victim.name, "signal", action.Signal, "memory", victim.held)
}

func hostHasFreeSwap() bool {
	var info unix.Sysinfo_t
	return unix.Sysinfo(&info) != nil || info.Freeswap > 0
}

func maySwap(group *cgroups.Group) bool {
	used, limit := group.Swap()
	return used < limit
}

// chooseProcess returns the process to kill, or why the pod should go whole or not at all.
func chooseProcess(entry runtime.Entry, least int64, freeSwap bool) (member, error) {
	groups, evictable := entry.Target.Cgroups, entry.Pod.Evictable()
	switch {
	case !evictable && freeSwap && slices.ContainsFunc(groups, maySwap):
		return member{}, errors.New("it is protected, and the kernel can still swap it")
	case groups.HasOOMGroup():
		return member{}, errors.New("memory.oom.group says that its processes go together")
	case evictable && entry.Handle.Restart && !entry.RestartsInPlace:
		return member{}, errors.New("only an eviction would have it started again")
	}
	members, err := membersOf(entry)
	if err != nil {
		return member{}, err
	}
	return largestMember(members, least, !evictable || entry.RestartsInPlace)
}

// chooseWriter takes only a worker among others. After any other writer, its pod would end or write again.
func chooseWriter(entry runtime.Entry, pid int, path string) (member, error) {
	members, err := membersOf(entry)
	if err != nil {
		return member{}, err
	}
	for _, m := range members {
		if m.pid == pid && !m.leads && m.hasSiblingIn(members) && hasOpen(pid, filepath.Base(path)) {
			m.hasSibling = true
			return m, nil
		}
	}
	return member{}, errors.New("its writer is not one of several workers")
}

// hasOpen reports whether a process holds a file of that name, or one in a directory of that name. The rest of a path
// differs inside a container.
func hasOpen(pid int, name string) bool {
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	return slices.ContainsFunc(descriptors, func(descriptor string) bool {
		path, _ := os.Readlink(descriptor)
		return strings.Contains(path+"/", "/"+name+"/")
	})
}

// membersOf returns the processes that may be killed.
func membersOf(entry runtime.Entry) (members []member, err error) {
	groups := entry.Target.Cgroups
	if len(groups) == 0 || !entry.Pod.Divisible() || slices.ContainsFunc(groups, (*cgroups.Group).HoldsVitalProcess) {
		return nil, errors.New("the pod has gone, or may not be touched")
	}
	if entry.Recheck != nil {
		if err := entry.Recheck(); err != nil {
			return nil, err
		}
	}
	pids, err := groups.Processes()
	for _, pid := range pids {
		if m, ok := describeMember(pid, pids); ok {
			members = append(members, m)
		}
	}
	return members, err
}

// largestMember prefers a leader's own child of half its size or more, since a fork shares its parent's pages.
func largestMember(members []member, least int64, mayLead bool) (member, error) {
	largestOf := func(fits func(member) bool) (largest member) {
		for _, m := range members {
			if m.held >= max(least, largest.held) && fits(m) {
				largest = m
			}
		}
		return largest
	}
	largest := largestOf(func(member) bool { return true })
	if largest.leads {
		largest = cmp.Or(largestOf(func(m member) bool { return m.parent == largest.pid && m.held >= largest.held/2 }), largest)
	}
	switch {
	case largest.pid == 0:
		return member{}, fmt.Errorf("no process holds %s", quantity.Rounded(least))
	case largest.leads && !mayLead:
		return member{}, errors.New("its container would end with its largest process")
	}
	largest.hasSibling = largest.hasSiblingIn(members)
	return largest, nil
}

// describeMember is not ok for a process that has gone, or that is exempt from the kernel's OOM killer.
func describeMember(pid int, pod []int) (m member, ok bool) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	adjustment, _ := os.ReadFile(fmt.Sprintf("/proc/%d/oom_score_adj", pid))
	kibibytes, ok := kernelfile.Field(status, "RssAnon")
	parent := int(kernelfile.Optional(status, "PPid"))
	_, hasParent := slices.BinarySearch(pod, parent)
	name, _, _ := bytes.Cut(bytes.TrimPrefix(status, []byte("Name:\t")), []byte("\n"))
	leads := !hasParent && !joinedNamespace(status)
	return member{pid: pid, parent: parent, name: string(name), held: kibibytes << 10, leads: leads}, ok && string(adjustment) != "-1000\n"
}

// joinedNamespace reports whether a process is in a nested PID namespace that another began.
func joinedNamespace(status []byte) bool {
	_, rest, _ := bytes.Cut(status, []byte("\nNSpid:"))
	line, _, _ := bytes.Cut(rest, []byte("\n"))
	pids := bytes.Fields(line)
	return len(pids) > 1 && string(pids[len(pids)-1]) != "1"
}

// endProcess returns once the process has gone, and its memory with it. It pins the process before it checks
// that it belongs, as its id may have been reused. It calls thaw after each signal, as a frozen process handles
// none, and on cgroup v1 does not die.
func endProcess(groups cgroups.Set, pid int, grace time.Duration, thaw func()) error {
	pidfd, err := unix.PidfdOpen(pid, 0)
	if errors.Is(err, unix.ESRCH) {
		return errEndedByItself
	} else if err != nil {
		return os.NewSyscallError("pidfd_open", err)
	}
	defer unix.Close(pidfd)
	if pids, err := groups.Processes(); err != nil {
		return err
	} else if !slices.Contains(pids, pid) {
		return errEndedByItself
	}
	if grace > 0 && unix.PidfdSendSignal(pidfd, unix.SIGTERM, nil, 0) == nil {
		if thaw(); endsWithin(pidfd, grace) {
			return nil
		}
	}
	if err := unix.PidfdSendSignal(pidfd, unix.SIGKILL, nil, 0); err != nil && !errors.Is(err, unix.ESRCH) {
		return os.NewSyscallError("pidfd_send_signal", err)
	}
	if thaw(); !endsWithin(pidfd, killTimeout) {
		return errors.New("the process has outlived SIGKILL")
	}
	return nil
}

func endsWithin(pidfd int, limit time.Duration) bool {
	for deadline := time.Now().Add(limit); ; {
		left := unix.NsecToTimespec(int64(max(time.Until(deadline), 0)))
		if ready, err := unix.Ppoll([]unix.PollFd{{Fd: int32(pidfd), Events: unix.POLLIN}}, &left, nil); !errors.Is(err, unix.EINTR) {
			return ready > 0
		}
	}
}

package cgroups

import (
	"context"
	"errors"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

// Set is the groups of one pod, of which none lies within another. Most pods have one;
// containers that were given no parent of their own have one each.
type Set []*Group

// each goes on past a group that has been closed, as happens when its container ends.
// That is an error only if all have been.
func (s Set) each(do func(*Group) error) (failure error) {
	closed := 0
	for _, g := range s {
		if err := do(g); errors.Is(err, os.ErrClosed) {
			closed++
		} else {
			failure = errors.Join(failure, err)
		}
	}
	if closed == len(s) {
		return os.ErrClosed
	}
	return failure
}

// Processes lists the live processes of all the groups, in order.
func (s Set) Processes() (processes []int, err error) {
	err = s.each(func(g *Group) error {
		own, err := g.Processes()
		processes = append(processes, own...)
		return err
	})
	slices.Sort(processes)
	return processes, err
}

// Empty reports whether no group has a live process.
func (s Set) Empty() (bool, error) {
	all := true
	err := s.each(func(g *Group) error {
		empty, err := g.Empty()
		all = all && (empty || errors.Is(err, os.ErrClosed))
		return err
	})
	return all && err == nil, err
}

// Signal is [Group.Signal] for each group.
func (s Set) Signal(signal unix.Signal) error {
	return s.each(func(g *Group) error { return g.Signal(signal) })
}

// Kill is [Group.Kill] for each group.
func (s Set) Kill(ctx context.Context) error { return s.KillNotify(ctx, func(*Group, int64) {}) }

// KillNotify is Kill for a caller that must recover from its own crash. Where there is no
// cgroup.kill, a kill holds the group's TaskLimit at 0; notify first gets the limit to restore.
func (s Set) KillNotify(ctx context.Context, notify func(g *Group, taskLimit int64)) error {
	if len(s) > 1 {
		// None may run on while another is slow to die. The kills below report a failure.
		_ = s.Signal(unix.SIGKILL)
	}
	return s.each(func(g *Group) error { return g.kill(ctx, notify) })
}

// Wait returns when every group is empty or the context ends.
func (s Set) Wait(ctx context.Context) error {
	return s.each(func(g *Group) error { return g.Wait(ctx) })
}

package features

import (
	"fmt"
	"slices"

	"golang.org/x/sys/unix"
)

// release is a kernel's major and minor version.
type release [2]int

func (r release) String() string { return fmt.Sprintf("Linux %d.%d", r[0], r[1]) }

func (r release) before(other release) bool { return slices.Compare(r[:], other[:]) < 0 }

// process is what tells one cause of a failure from another.
type process struct {
	kernel release
	// filtered means that a seccomp filter is in force, whatever it allows.
	filtered     bool
	capabilities uint64
}

// result is how the try of one call ended.
type result struct {
	errno unix.Errno
	// fatal means that a filter killed the process that tried.
	fatal bool
	// err is why it could not be tried.
	err error
}

// gaps explains the results, which are in the order of calls.
func (p process) gaps(results []result) []Gap {
	gaps, failed := []Gap{}, map[string]bool{}
	for i, r := range results {
		c := calls[i]
		if r.err != nil {
			return append(gaps, Gap{
				Feature: "the probe of system calls", Cause: Unknown, Why: r.err.Error(), Lost: c.name + " and later calls may be missing unnoticed",
			})
		}
		cause, why := p.explain(c, r)
		// An addition says nothing new of a call that has failed.
		if cause == "" || failed[c.name] {
			continue
		}
		failed[c.name] = true
		gap := Gap{Feature: c.name, Cause: cause, Why: why, Needed: c.needed, Lost: c.lost}
		if c.addition != "" {
			gap.Feature += " with " + c.addition
		}
		switch {
		case r.fatal && c.forWatch:
			gap.Lost = withoutWatch
		case r.fatal:
			gap.Needed, gap.Lost = true, "the agent dies when it first makes that call"
		}
		gaps = append(gaps, gap)
	}
	return gaps
}

func lethalToWatch(results []result) error {
	for i, r := range results {
		if r.fatal && calls[i].forWatch {
			return fmt.Errorf("a seccomp filter kills a process that calls %s", calls[i].name)
		}
	}
	return nil
}

// explain returns no cause for a call that can be used. A kernel's version settles nothing by itself, since
// distributions bring calls back to old ones.
func (p process) explain(c call, r result) (cause Cause, why string) {
	old := p.kernel.before(c.since)
	denied := r.errno == unix.EPERM || r.errno == unix.EACCES
	switch {
	case r.fatal:
		return Seccomp, "a seccomp filter kills a process that calls it"
	case r.errno == unix.EINVAL && c.addition != "", r.errno == unix.ENOSYS && old:
		return Kernel, fmt.Sprintf("this kernel lacks it (it came with %s)", c.since)
	case r.errno == unix.ENOSYS && !p.filtered && c.option != "":
		return Kernel, "this kernel was built without " + c.option
	case r.errno == unix.ENOSYS && !p.filtered:
		return Kernel, "this kernel lacks it"
	case r.errno == unix.ENOSYS && c.option != "":
		return Unknown, "a seccomp filter hides it, or this kernel was built without " + c.option
	case r.errno == unix.ENOSYS:
		return Seccomp, "a seccomp filter hides it"
	// A call may look at its arguments first, and at capabilities only once those are good.
	case c.capability != nil && p.capabilities&(1<<c.capability.bit) == 0:
		return Capability, "the process lacks " + c.capability.name
	case r.errno == 0:
		return "", ""
	case denied && p.filtered && old:
		return Seccomp, fmt.Sprintf("a seccomp filter forbids it, and this kernel may lack it too (it came with %s)", c.since)
	case denied && p.filtered && c.capability != nil:
		return Seccomp, "a seccomp filter forbids it, or else a security module or a user namespace does"
	case denied && p.filtered:
		return Seccomp, "a seccomp filter forbids it"
	case denied:
		return Unknown, "a security module or a user namespace forbids it"
	default:
		return Unknown, fmt.Sprintf("it fails with %q", r.errno.Error())
	}
}

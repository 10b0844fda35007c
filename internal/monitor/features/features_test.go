package features

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

const filteredEnv = "EVICTD_TEST_FILTERED"

func TestMain(m *testing.M) {
	if os.Getenv(filteredEnv) == "" {
		os.Exit(m.Run())
	}
	if err := probeUnderFilter(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func probeUnderFilter() error {
	program := []unix.SockFilter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}} // The call's number.
	for number, action := range map[uint32]uint32{
		unix.SYS_OPENAT2:          unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM),
		unix.SYS_MLOCKALL:         unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS),
		unix.SYS_PROCESS_MRELEASE: unix.SECCOMP_RET_KILL_PROCESS,
		unix.SYS_PERF_EVENT_OPEN:  unix.SECCOMP_RET_KILL_PROCESS,
	} {
		program = append(program, unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: number, Jf: 1}, unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: action})
	}
	program = append(program, unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW})
	runtime.LockOSThread() // The first call is for one thread.
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	filter := unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_TSYNC, uintptr(unsafe.Pointer(&filter))); errno != 0 {
		return errno
	}
	return json.NewEncoder(os.Stdout).Encode(Start(context.Background()).Wait())
}

func TestRealFilterIsNamedAndSurvived(t *testing.T) {
	filtered := exec.Command("/proc/self/exe")
	filtered.Env, filtered.Stderr = append(os.Environ(), filteredEnv+"=1"), t.Output()
	output, err := filtered.Output()
	var gaps []Gap
	if err = errors.Join(err, json.Unmarshal(output, &gaps)); err != nil {
		t.Fatal(err)
	}
	for feature, why := range map[string]string{"openat2": "forbids", "mlockall": "hides", "process_mrelease": "kills", "perf_event_open": "kills"} {
		i := slices.IndexFunc(gaps, func(g Gap) bool { return g.Feature == feature })
		if i < 0 || gaps[i].Cause != Seccomp || !strings.Contains(gaps[i].Why, why) || gaps[i].Needed != (feature == "openat2" || feature == "process_mrelease") {
			t.Errorf("want a filter that %s %s in %s", why, feature, output)
		}
	}
	for _, gap := range gaps {
		if strings.HasPrefix(gap.Feature, "pidfd") || gap.Feature == "statx" {
			t.Errorf("the filter allows it, yet: %s", gap)
		}
	}
}

func TestCauseOfAFailure(t *testing.T) {
	const all = ^uint64(0)
	for _, c := range []struct {
		process process
		// errno is the answer of each row whose name and addition start with failing.
		failing string
		errno   unix.Errno
		want    string
	}{
		{process{release{4, 18}, true, all}, "", 0, ""},
		{process{release{5, 4}, true, all}, "openat2", unix.ENOSYS, "kernel openat2: this kernel lacks it (it came with Linux 5.6)"},
		{process{release{5, 10}, true, all}, "openat2", unix.ENOSYS, "seccomp openat2: a seccomp filter hides it"},
		{process{release{5, 10}, false, all}, "openat2", unix.ENOSYS, "kernel openat2: this kernel lacks it"},
		{process{release{6, 1}, true, all}, "statx", unix.EPERM, "seccomp statx: a seccomp filter forbids it"},
		{
			process{release{5, 10}, true, all}, "process_mrelease", unix.EPERM,
			"seccomp process_mrelease: a seccomp filter forbids it, and this kernel may lack it too (it came with Linux 5.15)",
		},
		{
			process{release{5, 8}, true, all}, "fanotify_init FAN", unix.EINVAL,
			"kernel fanotify_init with FAN_REPORT_DFID_NAME: this kernel lacks it (it came with Linux 5.9)",
		},
		{process{release{6, 1}, false, all}, "fanotify_init", unix.ENOSYS, "kernel fanotify_init: this kernel was built without CONFIG_FANOTIFY"},
		{
			process{release{6, 1}, true, all}, "fanotify_init", unix.ENOSYS,
			"unknown fanotify_init: a seccomp filter hides it, or this kernel was built without CONFIG_FANOTIFY",
		},
		{process{release{6, 1}, false, all}, "fanotify_init", unix.EPERM, "unknown fanotify_init: a security module or a user namespace forbids it"},
		{process{release{6, 1}, false, all}, "fanotify_init", unix.EMFILE, `unknown fanotify_init: it fails with "too many open files"`},
		{process{release{6, 1}, true, all &^ (1 << unix.CAP_DAC_READ_SEARCH)}, "", 0, "capability open_by_handle_at: the process lacks CAP_DAC_READ_SEARCH"},
	} {
		results := make([]result, len(calls))
		for i, row := range calls {
			if strings.HasPrefix(row.name+" "+row.addition, c.failing) {
				results[i].errno = c.errno
			}
		}
		var got []string
		for _, gap := range c.process.gaps(results) {
			got = append(got, fmt.Sprintf("%s %s: %s", gap.Cause, gap.Feature, gap.Why))
		}
		if strings.Join(got, "\n") != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestGapsOfEachLayoutOfCgroups(t *testing.T) {
	for name, c := range map[string]struct{ controllers, files, want string }{
		"v2":         {"memory pids", "psi memory.stat memory.reclaim a/cgroup.events a/cgroup.freeze a/cgroup.kill", ""},
		"v2 on 5.10": {"memory pids", "psi memory.stat a/cgroup.events a/cgroup.freeze", "cgroup.kill, memory.reclaim"},
		"v2, memory disabled": {
			"pids", "memory/cgroup.procs a/cgroup.events a/cgroup.freeze a/cgroup.kill", "the memory cgroup controller, pressure stall information",
		},
		"v2, the root alone": {"memory pids", "psi memory.stat", ""},
		"v1":                 {"", "psi memory/cgroup.procs", "the pids cgroup controller, the freezer cgroup controller"},
		"hybrid":             {"", "psi memory/cgroup.procs pids/cgroup.procs unified/cgroup.controllers", ""},
	} {
		mount, files := t.TempDir(), strings.Fields(c.files)
		if c.controllers != "" {
			files = append(files, "cgroup.controllers")
		}
		for _, file := range files {
			path := filepath.Join(mount, file)
			if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(c.controllers), 0o644)); err != nil {
				t.Fatal(err)
			}
		}
		var got []string
		for _, gap := range cgroupGaps(mount, mount+"/psi") {
			got = append(got, gap.Feature)
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

// An older systemd's groups lack the newer calls, and a line with ~ takes away what came before it.
func TestUnitAllowsEachCallByName(t *testing.T) {
	unit, err := os.ReadFile("../../../deploy/evictd.service")
	if err != nil {
		t.Fatal(err)
	}
	var named, capabilities []string
	for line := range strings.Lines(string(unit)) {
		switch key, value, _ := strings.Cut(line, "="); {
		case key == "CapabilityBoundingSet":
			capabilities = append(capabilities, strings.Fields(value)...)
		case key != "SystemCallFilter":
		case strings.HasPrefix(value, "~"):
			named = nil
		default:
			named = append(named, slices.DeleteFunc(strings.Fields(value), func(name string) bool { return name[0] == '@' })...)
		}
	}
	want := []string{"setpriority", "ioprio_set", "sched_setscheduler", "sched_setattr"} // For hooks.
	for _, c := range calls {
		want = append(want, c.name)
		if c.capability != nil && !slices.Contains(capabilities, c.capability.name) {
			t.Errorf("the unit lacks %s, which %s needs", c.capability.name, c.name)
		}
	}
	slices.Sort(named)
	slices.Sort(want)
	if want = slices.Compact(want); !slices.Equal(named, want) {
		t.Errorf("the unit names\n%q, want\n%q", named, want)
	}
}

package config

import (
	"context"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
)

// expectWarnings wants exactly one warning for each part, in order.
func expectWarnings(t *testing.T, got []string, parts ...string) {
	t.Helper()
	ok := len(got) == len(parts)
	for i := 0; ok && i < len(parts); i++ {
		ok = strings.Contains(got[i], parts[i])
	}
	if !ok {
		t.Errorf("warnings:\n got %q\nwant %q", got, parts)
	}
}

func TestWarnsOfDoubtfulSettings(t *testing.T) {
	for args, want := range map[string][]string{
		"--eviction-hard=":                              {"dropped", "no threshold is set"},
		"--eviction-hard=memory.available<500":          {"is only 500 bytes"},
		"--eviction-hard=pid.available<500":             nil,
		"--eviction-soft-grace-period=pid.available=1m": {"no effect without a soft threshold"},
		"--eviction-minimum-reclaim=pid.available=100":  {"no effect without a threshold"},
		"--filesystem=data=/d":                          {`"data" has no threshold`},
		"--eviction-pressure-recovery-period=5m":        {"not shorter than"},
		"--runtime=systemd":                             {"systemdPods is empty"},
		"--eviction-soft=memory.available<1Gi --eviction-soft-grace-period=memory.available=0s":                          {"makes the soft threshold a hard one"},
		"--eviction-soft=memory.available<50Mi --eviction-soft-grace-period=memory.available=1m":                         {"memory.available<100Mi is met first"},
		"--eviction-soft=nodefs.available<1Gi --eviction-soft-grace-period=nodefs.available=1m":                          nil,
		"--eviction-hard=memory.stall>20% --eviction-soft=memory.stall>40% --eviction-soft-grace-period=memory.stall=1m": {"memory.stall>20% is met first"},
		"--eviction-hard=memory.stall>60% --eviction-soft=memory.stall>40% --eviction-soft-grace-period=memory.stall=1m": nil,
	} {
		expectWarnings(t, load(t, nil, strings.Fields(args)...).Warnings, want...)
	}
	expectWarnings(t, load(t, inFile("systemdPods: [{unit: a.service}]")).Warnings, "without --runtime=systemd")
}

func TestWarnsOfSettingsThatDoNotSuitTheHost(t *testing.T) {
	h := host{memory: 8 * gi, minFree: gi, pids: 32768, lacksPSI: true, root: fstest.MapFS{}, measureDisk: func(path string) (int64, int64, error) {
		switch path {
		case "/hung":
			return 0, 0, context.DeadlineExceeded
		case "/d":
			return 20 * gi, 1000, nil
		default:
			return 20 * gi, 1000, fs.ErrNotExist
		}
	}}
	for args, want := range map[string][]string{
		"":                               nil,
		"--memory-accounting=workingSet": {"memory.available<100Mi cannot fire in time: vm.min_free_kbytes reserves 1024Mi"},
		"--memory-accounting=workingSet --eviction-hard=memory.available<2Gi": nil,
		"--eviction-hard=memory.available<8Gi":                                {"always met, as it is at or above the capacity of 8192Mi"},
		"--eviction-hard=nodefs.inodesFree<1k,pid.available<40k":              {"capacity of 1000", "capacity of 32768"},
		"--filesystem=data=/d --eviction-hard=data.available<30Gi":            {"data.available<30Gi is always met"},
		"--eviction-minimum-reclaim=nodefs.available=95%":                     {"can never clear"},
		"--eviction-hard=memory.stall>40%":                                    {"no pressure stall information"},
		"--count-swap":                                                        {"no swap"},
		"--filesystem=data=/typo":                                             {`"/typo" of the filesystem data does not exist`},
		"--root-dir=/hung":                                                    {"nodefs cannot be measured"},
	} {
		expectWarnings(t, load(t, nil, strings.Fields(args)...).warningsFor(h), want...)
	}
}

func TestHostWarningsReadThisHost(t *testing.T) {
	unmade := filepath.Join(t.TempDir(), "not", "yet")
	s := load(t, nil, "--state-dir="+unmade, "--eviction-hard=memory.available<7Ei,nodefs.available<7Ei,pid.available<1G")
	h := readHost(measureDisk)
	h.root = fstest.MapFS{} // Whatever runtimes it has.
	expectWarnings(t, s.warningsFor(h), "memory.available<7Ei is always met", "nodefs.available<7Ei is always met", "pid.available<1000000000 is always met")
}

package features

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/cgroups"
)

// cgroupGaps only reads. It leaves out what the host's version of cgroups never has, such as cgroup.kill on v1.
func cgroupGaps(mount, stallFile string) (gaps []Gap) {
	lack := func(lacks bool, gap Gap) {
		if gap.Cause = Kernel; lacks {
			gaps = append(gaps, gap)
		}
	}
	// The root of a v2 tree has only some of the files, so its children are asked too.
	has := func(file string) bool {
		_, err := os.Stat(filepath.Join(mount, file))
		inChildren, _ := filepath.Glob(filepath.Join(mount, "*", file))
		return err == nil || len(inChildren) > 0
	}
	hierarchy, _ := cgroups.Detect(mount) // A host without any has no controller either.
	unified := hierarchy.Mode() == cgroups.V2
	offered, _ := os.ReadFile(filepath.Join(mount, "cgroup.controllers"))
	hasController := func(name string) bool {
		_, err := os.Stat(filepath.Join(mount, name, "cgroup.procs"))
		return !unified && err == nil || slices.Contains(strings.Fields(string(offered)), name)
	}
	absent := "it is not offered under " + mount

	lack(!hasController("memory"), Gap{
		Feature: "the memory cgroup controller", Why: absent + " (look for cgroup_disable= in /proc/cmdline)", Needed: true,
		Lost: "no pod's memory can be measured",
	})
	lack(!hasController("pids"), Gap{Feature: "the pids cgroup controller", Why: absent, Needed: true, Lost: "no pod's processes can be counted"})
	const withoutFreezer = "a pod cannot be paused, or held still while the agent decides"
	lack(!unified && !hasController("freezer") && hierarchy.Mode() != cgroups.Hybrid,
		Gap{Feature: "the freezer cgroup controller", Why: absent, Lost: withoutFreezer})
	// Every group but the root has cgroup.events. With the root alone there is nothing to go by.
	if unified && has("cgroup.events") {
		came := func(r release) string { return fmt.Sprintf("this kernel lacks it (it came with %s)", r) }
		lack(!has("cgroup.freeze"), Gap{Feature: "cgroup.freeze", Why: came(release{5, 2}), Lost: withoutFreezer})
		lack(!has("cgroup.kill"), Gap{Feature: "cgroup.kill", Why: came(release{5, 14}), Lost: "a pod is killed process by process, which is slower"})
		lack(has("memory.stat") && !has("memory.reclaim"),
			Gap{Feature: "memory.reclaim", Why: came(release{5, 19}), Lost: "a paused job's memory is not moved to swap"})
	}
	// With psi=0 the file may exist and fail only when read.
	_, err := os.ReadFile(stallFile)
	lack(errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.EOPNOTSUPP), Gap{
		Feature: "pressure stall information", Why: "this kernel was built without CONFIG_PSI, or needs psi=1 at boot",
		Lost: "a threshold on memory.stall is never met",
	})
	return gaps
}

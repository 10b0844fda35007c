package resident

import (
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// keepOwnPages chooses what of the program is about to be locked in memory. Most of what is
// mapped by now has served only to initialise libraries, and goes until it is used again. All
// of the project's own code comes in, so that no kill waits for the disk.
func keepOwnPages() {
	build, known := debug.ReadBuildInfo()
	self, err := procfs.Self()
	if err != nil || !known {
		return
	}
	// In any other build, read-only data has been relocated and no longer equals the file.
	static := slices.Contains(build.Settings, debug.BuildSetting{Key: "-buildmode", Value: "exe"}) &&
		slices.Contains(build.Settings, debug.BuildSetting{Key: "CGO_ENABLED", Value: "0"})
	program, _ := self.Executable()
	mappings, _ := self.ProcMaps()
	mappings = slices.DeleteFunc(mappings, func(m *procfs.ProcMap) bool {
		return m.Pathname != program || m.Perms.Write || !m.Perms.Execute && !static
	})

	page := uintptr(os.Getpagesize())
	var own []uintptr
	for _, m := range mappings {
		for address := m.StartAddr; m.Perms.Execute && address < m.EndAddr; address += page {
			if strings.HasPrefix(runtime.FuncForPC(address).Name(), build.Main.Path+"/") {
				own = append(own, address)
			}
		}
	}
	for _, m := range mappings {
		advise(m.StartAddr, m.EndAddr-m.StartAddr, unix.MADV_DONTNEED)
	}
	for _, address := range own {
		advise(address-page, 2*page, unix.MADV_POPULATE_READ) // Linux 5.14 and later.
	}
}

// advise needs no error: a failure only leaves more or fewer pages mapped.
func advise(address, length uintptr, advice int) {
	_, _, _ = unix.Syscall(unix.SYS_MADVISE, address, length, uintptr(advice))
}

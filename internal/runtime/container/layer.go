package container

import (
	"os"
	"strconv"
	"strings"

	"github.com/moby/sys/mountinfo"
)

// UpperDir returns the writable layer of the container that has this first process, or ""
// if its root is not an overlay.
func UpperDir(pid int) string {
	file, err := os.Open("/proc/" + strconv.Itoa(pid) + "/mountinfo")
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	mounts, _ := mountinfo.GetMountsFromReader(file, mountinfo.SingleEntryFilter("/"))
	if len(mounts) == 0 || mounts[0].FSType != "overlay" || mounts[0].Root != "/" { // The last is a directory of somebody else's overlay.
		return ""
	}
	return strings.ReplaceAll(UpperDirAmong(strings.Split(mounts[0].VFSOptions, ",")), `\040`, " ")
}

// UpperDirAmong returns the writable layer that the options of an overlay name, or "".
func UpperDirAmong(options []string) string {
	for _, option := range options {
		if directory, found := strings.CutPrefix(option, "upperdir="); found {
			return directory
		}
	}
	return ""
}

package container

import (
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/moby/sys/mountinfo"
)

// optionEscapes undoes seq_show_option of the kernel's include/linux/seq_file.h.
var optionEscapes = strings.NewReplacer(`\054`, ",", `\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)

// UpperDir returns the writable layer of the container that has this first process, or ""
// if its root is not an overlay.
func UpperDir(pid int) string {
	file, err := os.Open("/proc/" + strconv.Itoa(pid) + "/mountinfo")
	if err != nil {
		return ""
	}
	defer func() { _ = file.Close() }()
	return upperDirOfRoot(file)
}

func upperDirOfRoot(mountTable io.Reader) string {
	mounts, _ := mountinfo.GetMountsFromReader(mountTable, mountinfo.SingleEntryFilter("/"))
	// A Root other than "/" is a bind mount of a directory in somebody else's overlay.
	if len(mounts) == 0 || mounts[0].FSType != "overlay" || mounts[0].Root != "/" {
		return ""
	}
	return optionEscapes.Replace(UpperDirAmong(strings.Split(mounts[0].VFSOptions, ",")))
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

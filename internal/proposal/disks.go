package proposal

import (
	"slices"
	"strings"

	"github.com/moby/sys/mountinfo"

	"github.com/evictd/evictd/stats"
)

// otherDisks returns a mount point of each writable disk that is not watched. It touches none, since one may hang.
func otherDisks(watched []stats.Filesystem) []string {
	table, _ := mountinfo.GetMounts(nil) // Without it there is only a hint less.
	return disksBeside(watched, table)
}

func disksBeside(watched []stats.Filesystem, table []*mountinfo.Info) (points []string) {
	// The subvolumes of one btrfs have devices of their own, but one source.
	seen := map[string]bool{}
	for _, m := range table {
		if slices.ContainsFunc(watched, func(f stats.Filesystem) bool { return f.Mount == m.Mountpoint }) {
			seen[m.Source] = true
		}
	}
	for _, m := range table {
		forBooting := m.FSType == "vfat" || strings.HasPrefix(m.Mountpoint+"/", "/boot/")
		if strings.HasPrefix(m.Source, "/dev/") && strings.HasPrefix(m.Options, "rw") && !forBooting && !seen[m.Source] {
			seen[m.Source], points = true, append(points, m.Mountpoint)
		}
	}
	return points
}

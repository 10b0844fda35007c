package kubelet

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/internal/sys/mounts"
)

// socketDir, beneath the root directory, has a socket that each start of the kubelet makes anew.
const socketDir = "pod-resources"

// Paths are the kubelet's own, as the host names them. One that is unknown is empty.
type Paths struct {
	// Pending means that the first look is not over.
	Pending                         bool
	RootDir, CRISocket, ImageSocket string
}

// rootDir returns "" if it cannot tell. Where the flags are hidden, it goes by a socket that the kubelet holds.
func (p *process) rootDir() string {
	if !p.argsHidden {
		return cmp.Or(p.pathFlag("root-dir"), DefaultRootDir)
	}
	held, _ := p.FileDescriptorTargets()
	table, _ := os.ReadFile(p.dir + "/net/unix")
	// A row ends with the inode and the path; see proc_net(5). The kubelet binds a temporary name, and renames it.
	const inodeColumn = 6
	for row := range strings.Lines(string(table)) {
		columns := strings.Fields(row)
		if len(columns) <= inodeColumn+1 {
			continue
		}
		dir := path.Dir(strings.Join(columns[inodeColumn+1:], " "))
		if path.IsAbs(dir) && path.Base(dir) == socketDir && slices.Contains(held, fmt.Sprintf("socket:[%s]", columns[inodeColumn])) {
			return path.Dir(dir)
		}
	}
	return ""
}

// Reaches reports whether this process's path leads to the file that the host has at the kubelet's. That is
// not known if the host has none there.
func Reaches(ours, theirs string) (reaches, known bool) {
	fd, err := mounts.OpenOnHost(theirs, unix.O_PATH, 0)
	if err != nil {
		return false, false
	}
	defer unix.Close(fd)
	var want, got unix.Stat_t
	if unix.Fstat(fd, &want) != nil {
		return false, false
	}
	return unix.Stat(ours, &got) == nil && got.Dev == want.Dev && got.Ino == want.Ino, true
}

// Local returns this process's name for a path of the kubelet's. In a pod, the same file may be mounted at the
// usual path alone, and there is no link from /var/run to /run.
func Local(theirs, usual string) string {
	if rest, linked := strings.CutPrefix(theirs, "/var/run/"); linked {
		theirs = "/run/" + rest
	}
	if theirs == "" || theirs == usual {
		return usual
	}
	if reaches, _ := Reaches(usual, theirs); reaches {
		return usual
	}
	return theirs
}

package kernelfile

import "github.com/prometheus/procfs"

// ParentPID returns the parent of a process, given where procfs is mounted. It returns zero if
// the process has ended, or if its parent is outside the PID namespace.
func ParentPID(mount string, pid int) int {
	proc, err := procfs.NewFS(mount)
	if err != nil {
		return 0
	}
	process, err := proc.Proc(pid)
	if err != nil {
		return 0
	}
	stat, _ := process.Stat()
	return stat.PPID
}

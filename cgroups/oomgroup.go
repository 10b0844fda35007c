package cgroups

import (
	"bytes"
	"path"
	"slices"
)

// HasOOMGroup reports whether the kernel's OOM killer would end all of some cgroup of the set, and not one
// process of it. Only cgroup v2 has that setting, which a kubelet makes for each container.
func (s Set) HasOOMGroup() bool {
	return slices.ContainsFunc(s, func(g *Group) bool {
		directories, _ := subtree(g.roots[memory]) // What cannot be read has gone.
		return slices.ContainsFunc(directories, func(directory string) bool {
			text, _ := g.roots[memory].ReadFile(path.Join(directory, "memory.oom.group"))
			return bytes.HasPrefix(text, []byte("1"))
		})
	})
}

package config

import (
	"os"
	"slices"
)

// ClientStateDirs are where this user's commands look for what an agent has stored: in their own agent's directory,
// and then in the system's.
func ClientStateDirs() []string {
	dirs := slices.Compact([]string{defaultStateDir(os.Geteuid()), systemStateDir})
	return slices.DeleteFunc(dirs, func(dir string) bool { return dir == "" })
}

package recording

import (
	"os"
	"path/filepath"
	"time"
)

// List returns the paths of the recordings that an agent has made in a state directory, oldest first.
func List(stateDir string) (paths []string, err error) {
	directory := filepath.Join(stateDir, "recordings")
	entries, err := os.ReadDir(directory)
	for _, entry := range entries {
		if _, renamed := time.Parse(nameLayout, entry.Name()); renamed == nil && entry.Type().IsRegular() {
			paths = append(paths, filepath.Join(directory, entry.Name()))
		}
	}
	return paths, err
}

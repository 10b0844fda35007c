package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// runReleased builds this program again with the package eviction as it was at a commit, and runs it.
// So the old core is the real one, with no copy of it in the tree. It is also why the simulator uses
// only what that package exported then.
func runReleased(commit string, args ...string) ([]byte, error) {
	work, err := os.MkdirTemp("", "evictd-simulator-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(work) }()
	if _, err := output("bash", "-c", `set -o pipefail; git archive "$0" eviction | tar -x -C "$1"`, commit, work); err != nil {
		return nil, err
	}

	// A file that is replaced by no path is left out of the build.
	replace := map[string]string{}
	present, _ := filepath.Glob("eviction/*.go")
	for _, file := range present {
		replace[file] = ""
	}
	released, _ := filepath.Glob(filepath.Join(work, "eviction/*.go"))
	for _, file := range released {
		replace[strings.TrimPrefix(file, work+"/")] = file
	}
	overlay, _ := json.Marshal(map[string]any{"Replace": replace})
	path := filepath.Join(work, "overlay.json")
	if err := os.WriteFile(path, overlay, 0o600); err != nil {
		return nil, err
	}
	return output("go", append([]string{"run", "-overlay", path, "./test/simulator"}, args...)...)
}

func output(program string, args ...string) ([]byte, error) {
	command := exec.Command(program, args...)
	command.Stderr = os.Stderr
	text, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", command, err)
	}
	return text, nil
}

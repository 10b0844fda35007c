package runc

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"
)

// reachesHost matches the keys with which libcontainer would open another path or ask systemd.
var reachesHost = regexp.MustCompile(`(?i)path|systemd|rootless|\\u`)

// No state file takes the agent down, and none is believed unless its process is alive. Only
// the reading is fuzzed: nothing is signalled.
func FuzzStateFile(f *testing.F) {
	root := f.TempDir()
	if err := os.Mkdir(filepath.Join(root, "c"), 0o700); err != nil {
		f.Fatal(err)
	}
	f.Add(`{}`)
	f.Add(`{"id":"c","init_process_pid":0,"config":{"cgroups":{}}}`)
	f.Add(fmt.Sprintf(`{"id":"c","init_process_pid":%d,"init_process_start":1,"config":{"rootfs":"/r","labels":["bundle=/b"],"cgroups":{"memory":1}}}`, os.Getpid()))
	f.Fuzz(func(t *testing.T, text string) {
		if reachesHost.MatchString(text) {
			return
		}
		if err := os.WriteFile(filepath.Join(root, "c", stateFile), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if state, err := readState(root, "c"); state != nil && (err != nil || !state.init.alive()) {
			t.Fatalf("got the process %+v, with the error %v", state.init, err)
		}
	})
}

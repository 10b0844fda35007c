package config

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/spf13/pflag"

	"github.com/evictd/evictd/internal/sys/rundir"
)

func TestRunDirIsFoundDespiteBadSettings(t *testing.T) {
	for _, test := range []struct {
		name, file, flag, want string
		fails                  bool
	}{
		{"good file", "runDir: /a", "", "/a", false},
		{"flag over file", "runDir: /a", "--run-dir=/b", "/b", false},
		{"bad value elsewhere", "runDir: /a\nevictionHard: {memory.available: 5mb}", "", "/a", false},
		{"bad flag elsewhere", "runDir: /a", "--eviction-hard=nonsense", "/a", false},
		{"bad syntax", "{", "", rundir.System, true},
		{"bad syntax and flag", "{", "--run-dir=/b", "/b", true},
		{"bad directory", "runDir: ~/a", "", rundir.System, true},
		{"bad directory in flag", "", "--run-dir=", rundir.System, true},
	} {
		t.Run(test.name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "config.yaml")
			if err := os.WriteFile(path, []byte(test.file), 0o600); err != nil {
				t.Fatal(err)
			}
			set := pflag.NewFlagSet("", pflag.ContinueOnError)
			flags := AddFlags(set)
			flags.uid = 0
			if err := set.Parse([]string{"--config", path, test.flag}); err != nil {
				t.Fatal(err)
			}
			if got, err := flags.RunDir(); got != test.want || (err != nil) != test.fails {
				t.Errorf("got %q and error %v, want %q and failure %t", got, err, test.want, test.fails)
			}
		})
	}
}

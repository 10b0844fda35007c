package config

import (
	"os"
	"strings"
	"testing"
)

func TestDirectoriesOfAUser(t *testing.T) {
	for _, c := range []struct{ runtime, state, wantSocket, wantState string }{
		{"/run/user/7", "/xdg", "/run/user/7/evictd/evictd.sock", "/xdg/evictd"},
		{"", "relative", "/scratch/evictd-7/evictd.sock", "/home/u/.local/state/evictd"},
	} {
		t.Run(c.state, func(t *testing.T) {
			flags := prepare(t, nil)
			flags.uid = 7
			t.Setenv("TMPDIR", "/scratch")
			t.Setenv("HOME", "/home/u")
			t.Setenv("XDG_RUNTIME_DIR", c.runtime)
			t.Setenv("XDG_STATE_HOME", c.state)
			s, err := flags.Load()
			must(t, err)
			equal(t, "paths", []string{s.Socket, s.StateDir, s.RootDir}, []string{c.wantSocket, c.wantState, c.wantState})

			t.Setenv("HOME", "")
			t.Setenv("XDG_STATE_HOME", "")
			expectError(t, flags, "--state-dir: there is no default")
		})
	}
}

func TestSocketPrecedence(t *testing.T) {
	equal(t, "in the run directory", load(t, nil, "--run-dir=/r").Socket, "/r/evictd.sock")
	for flag, want := range map[string]Setting{
		"--run-dir=/r": {"socket", "/env", socketVariable},
		"--socket=/s":  {"socket", "/s", "flag"},
	} {
		flags := prepare(t, nil, flag)
		t.Setenv(socketVariable, "/env")
		s, err := flags.Load()
		must(t, err)
		equal(t, flag, effective(s, "socket"), want)
	}
	flags := prepare(t, nil)
	t.Setenv(socketVariable, strings.Repeat("/e", 60))
	expectError(t, flags, "EVICTD_SOCKET: the socket path")
}

func TestRelativePaths(t *testing.T) {
	s := load(t, files{"conf.d/a.conf": "stateDir: state"}, "--root-dir=root")
	dir, err := os.Getwd()
	must(t, err)
	equal(t, "in a file", s.StateDir, dir+"/conf.d/state")
	equal(t, "in a flag", s.RootDir, dir+"/root")
}

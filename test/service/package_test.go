//go:build guest

package service

import (
	"errors"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node/nodetest"
)

const (
	enablingLink = "/etc/systemd/system/multi-user.target.wants/" + unitName
	historyFile  = agenttest.StateDir + "/history.jsonl"
	manPage      = "/usr/share/man/man8/evictd.8.gz"
)

func (s installed) wantVersion(version string) {
	s.Helper()
	var status struct{ Version string }
	if s.decode("/v1/status", &status); status.Version != version {
		s.Fatalf("version %q is running, want %q", status.Version, version)
	}
}

func (s installed) wantFlagsInManPage() {
	page := strings.ReplaceAll(run(s.T, "zcat", manPage), `\-`, "-")
	for _, command := range []string{"--help", "run --help", "admit --help"} {
		for _, flag := range regexp.MustCompile(`--[a-z-]+`).FindAllString(run(s.T, "evictd", strings.Fields(command)...), -1) {
			if flag != "--help" && !strings.Contains(page, flag) {
				s.Errorf("the man page lacks %s", flag)
			}
		}
	}
}

func TestDebFromInstallationToPurge(t *testing.T) {
	s := install(t)
	s.wantVersion("1.0.0")
	s.wantPaths(true, enablingLink, "/etc/evictd/conf.d", "/usr/share/bash-completion/completions/evictd",
		"/usr/share/zsh/vendor-completions/_evictd", "/usr/share/fish/vendor_completions.d/evictd.fish")
	s.wantFlagsInManPage()
	agenttest.WantText(t, run(t, "sh", "-c", "evictd check 2>&1"), "add --config "+configFile)

	t.Log("the settings of init reach the unit")
	run(t, "sh", "-c", "evictd init | tee "+configFile+" && systemctl restart evictd")
	s.await("memory.stall>10% for 20s", func() string { return s.journal() })

	t.Log("an upgrade keeps the pods, the history and the settings")
	keeper := s.startPod(podUser, "keeper", "-- hog --disk-initial 1Mi --disk 1Mi")
	s.startPod(podUser, "greedy", "--limit ephemeral-storage=1Mi -- hog --disk 8Mi")
	s.awaitEvictions("greedy")
	edited := s.read(configFile) + "\n# edited"
	s.write(configFile, edited)
	run(t, "dpkg", "--install", distFile("evictd_1.0.1_amd64.deb"))
	s.wantVersion("1.0.1")
	s.awaitEvictions("greedy")
	s.awaitPods("keeper")
	keeper.wantRunning()
	if s.read(configFile) != edited {
		t.Error("the upgrade replaced the settings")
	}

	t.Log("a removal stops the agent and thaws")
	keeper.freezeAsAgent()
	run(t, "dpkg", "--remove", "evictd")
	s.awaitProperty(unitName, "ActiveState", "inactive")
	keeper.wantRunning()
	s.wantPaths(false, "/usr/bin/evictd", manPage, agenttest.Socket)
	s.wantPaths(true, configFile, historyFile)

	t.Log("a purge deletes only what is the agent's")
	const ended = agenttest.StateDir + "/scratch/pod-00000000-0000-0000-0000-00000000000"
	precious := t.TempDir()
	for _, file := range []string{precious + "/file", ended + "1/file", ended + "4/own", ended + "4/roots/file", dropIn} {
		s.write(file, "")
	}
	nodetest.Check(t, errors.Join(os.Symlink(precious, ended+"1/link"), os.Symlink(precious, ended+"2"), os.Symlink(precious, "/etc/evictd/conf.d/link")))
	t.Cleanup(func() {
		nodetest.Check(t, errors.Join(os.Remove(ended+"2"), os.RemoveAll(ended+"3"), os.RemoveAll(ended+"4")))
	})
	nodetest.Check(t, os.Chown(ended+"4", podUser, podUser))
	s.mount(ended+"3/bound", "--bind", precious)
	run(t, "dpkg", "--purge", "evictd")
	s.wantPaths(false, "/etc/evictd", historyFile, enablingLink, ended+"1", ended+"4/own")
	s.wantPaths(true, precious+"/file", ended+"4/roots/file")
	s.wantFilesIn(keeper.scratch)
	keeper.wantRunning()
}

// One installation serves them all, since dpkg is slow under emulation.
func TestInstalledAgent(t *testing.T) {
	s := installForSubtests(t)
	t.Run("local pods", func(t *testing.T) { testLocalPods(installed{T: t}) })
	t.Run("units as pods", func(t *testing.T) { testUnitsAndCgroupsAsPods(installed{T: t}) })
	t.Run("unit", func(t *testing.T) { testUnit(installed{T: t}) })
	t.Run("logs", func(t *testing.T) { testLogsAreTrimmedFromTheSandbox(installed{T: t}) })

	run(t, "dpkg", "--purge", "evictd")
	s.wantPaths(false, "/etc/evictd", agenttest.StateDir, "/run/evictd", enablingLink, "/sys/fs/cgroup/"+unitName)
	s.awaitProperty(unitName, "LoadState", "not-found")
}

// The guest has no rpm, so its scripts are run as rpm would run them, on the tarball's files.
func TestTarballWithTheScriptsOfTheRPM(t *testing.T) {
	s := installed{T: t}
	script := func(name, versions string) { run(t, "sh", "../../deploy/packaging/rpm/"+name, versions) }
	unpacked := run(t, "tar", "-xvf", distFile("evictd-1.0.0-linux-amd64.tar.gz"), "--strip-components=1", "--no-overwrite-dir", "-C", "/")
	t.Cleanup(func() {
		script("preun", "0")
		for line := range strings.SplitSeq(unpacked, "\n") {
			if _, path, _ := strings.Cut(line, "/"); !strings.HasSuffix(line, "/") {
				nodetest.Check(t, os.Remove("/"+path))
			}
		}
		script("postun", "0")
		s.wantPaths(false, enablingLink, agenttest.Socket)
		s.awaitProperty(unitName, "LoadState", "not-found")
		nodetest.Check(t, errors.Join(os.RemoveAll("/etc/evictd"), os.RemoveAll(agenttest.StateDir), os.RemoveAll("/run/evictd")))
	})
	script("post", "1")
	s.wantVersion("1.0.0")

	before := s.property(unitName, "MainPID")
	script("post", "2")
	script("preun", "1")
	script("postun", "1")
	s.wantVersion("1.0.0")
	s.wantPaths(true, enablingLink)
	if s.property(unitName, "MainPID") == before {
		t.Error("an upgrade did not restart the agent")
	}
}

package test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// scriptPod is "evictd run" of a shell script.
func scriptPod(name, script string) node.Command {
	return node.Cmd("evictd", "run", "--name", name, "--", "sh", "-ec", script)
}

func TestRunIsTheCallersOwn(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	agenttest.Start(t, n)
	command := scriptPod("mine", `id -u; id -g; pwd; echo "$COLOUR"; cat; echo complaint >&2; cat /proc/self/oom_score_adj`)
	command.UID, command.GID, command.Dir, command.Env = 1000, 1234, "/mnt", []string{"COLOUR=deep blue"}
	command.Stdin = strings.NewReader("input\n")
	process := n.Start(command)

	agenttest.WantExit(t, process, 0)
	want := "1000\n1234\n/mnt\ndeep blue\ninput\n" + n.Run(node.Cmd("cat", "/proc/self/oom_score_adj"))
	if process.Stdout() != want || process.Stderr() != "complaint\n" {
		t.Errorf("standard output is %q and standard error %q", process.Stdout(), process.Stderr())
	}
}

func TestRunIsTransparentToItsCommand(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	agenttest.Start(t, n)
	for name, c := range map[string]struct{ prepare, look string }{
		"descriptors":     {"exec 3</dev/null 7</dev/null", "ls /proc/self/fd"},
		"limits":          {"ulimit -Sn 100; umask 027", `sh -c 'ulimit -Sn; umask'`},
		"ignored signals": {"trap '' HUP INT", "grep -e SigIgn -e SigBlk /proc/self/status"},
		"arguments":       {":", `printf '<%s>' '' --help -- 'a b' "$(printf '\377')"`},
	} {
		want := n.Run(node.Shell(c.prepare + "; " + c.look))
		if got := n.Run(node.Shell(c.prepare + "; evictd run --strict --name look " + c.look)); got != want {
			t.Errorf("%s: a pod has %q, and a plain command %q", name, got, want)
		}
	}
}

func TestRunForwardsSignals(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	agenttest.Start(t, n)
	for _, signal := range []syscall.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2} {
		process := n.Start(scriptPod("trap", fmt.Sprintf(`trap 'kill -9 $!; wait; exit 42' %d; sleep 600 & echo ready; wait`, signal))).WaitOutput("ready")
		process.Signal(signal)
		agenttest.WantExit(t, process, 42)
	}
}

func TestRunExitStatuses(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	a := agenttest.Start(t, n)
	n.Run(node.Shell(`cd /var/lib; echo 'exit $1' >plain; cp plain bare; echo '#!/no/shell' >orphan; chmod +x bare orphan; echo 'kill -9 $$' >suicide`))
	for _, c := range []struct {
		words  string
		status int
		text   string
	}{
		{"--name p -- true", 0, ""},
		{"--name p -- sh /var/lib/plain 7", 7, ""},
		{"--name p -- /var/lib/bare 8", 8, ""},
		{"--name p -- sh /var/lib/suicide", 137, ""},
		{"--name p -- /var/lib/plain", 126, "permission denied"},
		{"--name p -- /var/lib", 126, "is a directory"},
		{"--name p -- no-such-program", 127, "no-such-program"},
		{"--name p -- /var/lib/orphan", 127, "no such file"},
		{"-- true", 2, "--name is required"},
		{"--name p", 2, "no command"},
		{"--name ../escape -- true", 2, `--name "../escape"`},
		{"--name p --namespace a/b -- true", 2, `--namespace "a/b"`},
		{"--name p --priorty 1 -- true", 2, `--priorty; did you mean "--priority"?`},
		{"--name p --priority 9999999999 -- true", 2, "--priority"},
		{"--name p --request memory=500mb -- true", 2, "500Mi"},
		{"--name p --request memory=2Gi --limit memory=1Gi -- true", 2, "above its --limit"},
		{"--name p --charge /no/such -- true", 2, "--charge"},
	} {
		t.Run(c.words, func(t *testing.T) {
			process := n.Start(node.Cmd(strings.Fields("evictd run " + c.words)...))
			agenttest.WantExit(t, process, c.status, c.text)
			if c.text == "" && process.Stderr() != "" {
				t.Errorf("it should say nothing: %s", process.Stderr())
			}
		})
	}
	a.AwaitPods()
}

func TestScratchIsPrivateAndGoesWithThePod(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	agenttest.Start(t, n)
	output := n.Run(scriptPod("tidy", `cd "$TMPDIR"; mkdir locked; touch locked/file; chmod 0 locked; stat -c '%u %a' .; echo "$TMPDIR"`).As(1000))
	owner, scratch, _ := strings.Cut(strings.TrimSpace(output), "\n")
	if owner != "1000 700" || !strings.HasPrefix(scratch, agenttest.StateDir+"/") || n.Exists(scratch) {
		t.Errorf("scratch %q has owner and mode %q; remains: %t", scratch, owner, n.Exists(scratch))
	}
}

func TestRunWithTheAgentDown(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	agenttest.WantExit(t, n.Start(scriptPod("lenient", "exit 7")), 7, "warning", "unguarded")
	agenttest.WantExit(t, n.Start(agenttest.RunCommand("strict", "-- touch /tmp/ran")), 1, "cannot reach the agent")
	if n.Exists("/tmp/ran") {
		t.Error("the command ran in spite of --strict")
	}
}

func TestOnlyRootActsBeyondItsOwn(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	a := agenttest.Start(t, n)
	n.Run(node.Shell("cd /var/lib; mkdir alice bob; chown 1000 alice; chown 1001 bob; ln -s ../bob alice/link"))
	start := func(uid int, name, words string) *nodetest.Process {
		return n.Start(agenttest.RunCommand(name, words).As(uid))
	}

	agenttest.WantExit(t, start(1000, "p", "--priority 2000000000 -- true"), 1, "only root may claim a critical priority")
	agenttest.WantExit(t, start(1000, "p", "--priority 1999999999 --charge /var/lib/alice -- true"), 0)
	agenttest.WantExit(t, start(1000, "p", "--charge /var/lib/bob -- true"), 1, "not a directory of yours")
	agenttest.WantExit(t, start(1000, "p", "--charge /var/lib/alice/link -- true"), 1, "not a directory of yours")
	agenttest.WantExit(t, start(0, "p", "--priority 2000000000 --charge /var/lib/bob -- true"), 0)

	alices := start(1000, "job", "-- hog --disk 1Mi").WaitOutput("holding")
	scratch, end := a.Scratch("job"), "/v1/pods/"+a.PodUID("job")+"/end"
	agenttest.WantExit(t, start(1000, "job", "-- true"), 1, "you have a running pod called default/job")
	agenttest.WantExit(t, start(1001, "job", "-- true"), 0)
	for uid, want := range map[int]int{1001: 403, 1000: 200, 0: 200} {
		if code, body := a.Post(uid, end, ""); code != want {
			t.Errorf("user %d is answered %d, want %d: %s", uid, code, want, body)
		}
	}
	agenttest.WantUnharmed(t, alices)
	if !n.Exists(scratch) {
		t.Error("a pod that still runs has lost its scratch directory")
	}
}

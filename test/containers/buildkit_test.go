//go:build daemons

package containers

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// build starts BuildKit on a Dockerfile that goes on from the hog's image.
func (h engineHost) build(tag, instructions string) *nodetest.Process {
	h.t.Helper()
	directory := "/run/builds/" + tag
	h.Node.Run(node.Cmd("mkdir", "-p", directory))
	h.Node.WriteFile(directory+"/Dockerfile", "FROM "+daemons.HogImage+"\n"+instructions+"\n")
	command := h.Command("build", "--network", "none", "--progress", "plain", "--tag", tag+":1", directory)
	command.Args = append([]string{"env", "DOCKER_BUILDKIT=1"}, command.Args...)
	return h.Node.Start(command)
}

// hogPath spells the path another way for a hog that waits, as a step is named for its program alone.
func hogPath(flags string) string {
	if strings.Contains(flags, "--wait-file") {
		return "/bin/./hog"
	}
	return "/bin/hog"
}

// runHog is a RUN instruction in the exec form, as the image has no shell.
func runHog(options, flags string) string {
	args, _ := json.Marshal(strings.Fields(hogPath(flags) + " " + flags))
	return fmt.Sprintf("RUN %s %s", options, args)
}

// stepName is that of the pod of runHog.
func (h engineHost) stepName(tag, flags string) string {
	if h.has(buildHistory) {
		return tag + ":1 RUN " + hogPath(flags)
	}
	return "RUN " + hogPath(flags)
}

// cue releases the hog of a step that waits for /go or for a signal.
func (h engineHost) cue(flags string) {
	h.t.Helper()
	release := "touch $p/root/go"
	if strings.Contains(flags, "--wait-signal") {
		release = "kill -USR1 ${p#/proc/}"
	}
	// The node has a PID namespace of its own.
	h.Node.Run(node.Shell(`for p in /proc/[0-9]*; do
		if [ "$(tr '\0' ' ' <$p/cmdline)" = "` + hogPath(flags) + " " + flags + ` " ]; then ` + release + `; exit; fi
	done; exit 1`))
}

// startPostgres runs the tools' PostgreSQL in a container, and returns a check that it still takes writes.
func (h engineHost) startPostgres() (wantServing func()) {
	h.t.Helper()
	// PostgreSQL refuses root, and a user who has no name.
	const nobody, data = 65534, "/var/lib/tables"
	if !h.Node.Exists(node.ToolsDir + "/bin/postgres") {
		nodetest.Skip(h.t, "run test/tools first: postgres is missing")
	}
	h.Node.Run(node.Cmd("initdb", "--no-sync", "--auth=trust", "--wal-segsize=1", data).As(nobody))
	h.script("postgres", fmt.Sprintf("--user %d --volume /etc/passwd:/etc/passwd:ro --volume %[2]s:%[2]s:ro --volume %[3]s:%[3]s", nobody, node.ToolsDir, data),
		fmt.Sprintf("exec %s/bin/postgres -D %[2]s -k %[2]s -h '' 2>&1", node.ToolsDir, data))
	h.WaitOutput("postgres", "ready to accept connections")
	return func() {
		h.t.Helper()
		h.Node.Run(node.Cmd("pgbench", "--host="+data, "--initialize", "--init-steps=dt", "postgres").As(nobody))
	}
}

func TestBuildStepThatEatsMemoryOrDiskGoesAlone(t *testing.T) {
	onEngines(t, scope{needs: buildKit}, func(t *testing.T, h engineHost) {
		wantServing := h.startPostgres()
		h.hold("cache", "--rm", "--memory 40Mi --disk 20Mi")
		const modest = "--disk 5Mi --wait-file /go --exit"
		harmless := h.build("docs", runHog("", modest)).WaitOutput(" ready")
		a := h.agent("--eviction-hard=" + h.memoryBelow(250) + "," + strings.TrimPrefix(h.diskBelow(150), "--eviction-hard="))

		var victims []string
		for _, eater := range []struct{ signal, flags string }{
			{"memory.available", "--wait-signal --memory max --memory-rate " + agenttest.Pace(200*node.MiB)},
			{"nodefs.available", "--wait-signal --disk max --disk-rate " + agenttest.Pace(100*node.MiB)},
		} {
			free := h.Node.Space("/var/lib").Available
			build, name := h.build("shop", runHog("", eater.flags)).WaitOutput(" ready"), h.stepName("shop", eater.flags)
			// Among several builds a step gets its tag late, and one that is evicted before then goes on record without it.
			a.AwaitPods(append(slices.Sorted(slices.Values([]string{h.stepName("docs", modest), name})), "cache", "postgres")...)
			h.cue(eater.flags)
			agenttest.WantExit(t, build, 1, "exit code: 137")
			victims = append(victims, name)
			var record agenttest.Record
			a.AwaitSparing(func() error {
				history := a.History()
				if len(history) < len(victims) || history[len(history)-1].Freed == nil {
					return fmt.Errorf("the history does not say what was freed: %+v", history)
				}
				record = history[len(history)-1]
				return nil
			}, victims...)
			if record.Signal != eater.signal || *record.Freed < 100*node.MiB {
				t.Errorf("for %s the record is %+v", eater.signal, record)
			}
			if lost := free - h.Node.Space("/var/lib").Available; lost > 5*node.MiB {
				t.Errorf("the step has left %d MiB on the disk", lost/node.MiB)
			}
		}

		h.cue(modest)
		agenttest.WantExit(t, harmless, 0)
		agenttest.WantExit(t, h.build("shop", runHog("", "--disk 1Mi --exit")), 0)
		a.AwaitPods("cache", "postgres")
		a.WantEvicted(victims...)
		wantServing()
		if kills := h.Node.OOMKills(); kills != 0 {
			t.Errorf("the kernel killed %d", kills)
		}
	})
}

// The hog exits with 0 on SIGTERM, which BuildKit would cache as a finished step.
func TestBuildStepTakesLabelsIsChargedForItsCacheAndFailsWhenEvicted(t *testing.T) {
	onEngines(t, scope{needs: buildKit, contact: true}, func(t *testing.T, h engineHost) {
		const fills, idles = "--disk 30Mi --dir /cache", "--wait-file /go --exit"
		a := h.agent()
		filler := h.build("shop", "ARG evictd/grace-period=1h\n"+runHog("--mount=type=cache,target=/cache", fills)).WaitOutput(" holding")
		release := h.build("release", "ARG evictd/protected=true\n"+runHog("", idles)).WaitOutput(" ready")
		names := []string{h.stepName("shop", fills), h.stepName("release", idles)}
		a.AwaitPods(slices.Sorted(slices.Values(names))...)
		if usage := usageInLine(t, a, names[0], "nodefs.available"); usage < 30*node.MiB {
			t.Errorf("the step is charged %d bytes for a cache of 30Mi", usage)
		}

		agenttest.WantExit(t, h.Node.Start(node.Cmd("evictd", "drain")), 0, "Evicted buildkit/"+names[0], "Left buildkit/"+names[1]+": it is protected")
		agenttest.WantExit(t, filler, 1, "exit code: 137")
		h.cue(idles)
		agenttest.WantExit(t, release, 0)
		agenttest.WantText(t, h.CLI("system", "df", "--verbose"), "exec.cachemount   31.")
	})
}

// Under the systemd driver BuildKit's runc still uses cgroupfs, and takes the slice for a relative path.
func TestBuildStepIsFoundUnderASlice(t *testing.T) {
	eachEngine(t, scope{needs: buildKit}, func(t *testing.T, e engine) {
		settings := map[string]any{"cgroup-parent": "system.slice:docker:"}
		h := e.hostOn(t, daemons.NewNode(t, node.Config{}), daemons.DockerConfig{Settings: settings})
		step := h.stepName("shop", "")
		a := h.agent()
		build := h.build("shop", runHog("", "--memory 8Mi")).WaitOutput(" holding")
		a.AwaitPods(step)
		agenttest.WantText(t, h.Node.Run(node.Shell("cat /proc/[0-9]*/cgroup 2>&1 || true")), "/system.slice:docker:")
		agenttest.WantExit(t, h.Node.Start(node.Cmd("evictd", "evict", step)), 0)
		agenttest.WantExit(t, build, 1, "exit code: 137")
	})
}

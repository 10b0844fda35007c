package main

import (
	"fmt"
	"slices"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node"
)

type dockerHost struct {
	*daemons.Engine
	trial *trial
}

func startDocker(t *trial) platform {
	return dockerHost{daemons.StartDocker29(t, t.node, daemons.DockerConfig{}), t}
}

func (h dockerHost) runArgs(w workload, options ...string) []string {
	args := []string{"run", "--name", w.name, "--network=host", fmt.Sprint("--user=", w.uid), "--env=PATH=" + node.Path, "--entrypoint", w.args[0]}
	for _, m := range h.trial.mounts(w) {
		args = append(args, fmt.Sprintf("--mount=type=bind,source=%s,target=%[1]s,readonly=%t", m.path, m.readOnly))
	}
	return slices.Concat(args, options, []string{daemons.HogImage}, w.args[1:])
}

func (h dockerHost) serve(services ...workload) {
	for _, w := range services {
		h.CLI(h.runArgs(w, "--detach", "--restart=unless-stopped")...)
	}
}

func (h dockerHost) launch(jobs ...workload) (ended []func() bool) {
	for _, w := range jobs {
		client := h.Node.Start(h.Command(h.runArgs(w, "--rm")...))
		ended = append(ended, func() bool { return !client.Running() })
	}
	return ended
}

func (h dockerHost) installAgent() func() string {
	const path = "/run/evictd.yaml"
	settings := h.Node.Run(node.Cmd("evictd", "init"))
	h.Node.WriteFile(path, settings)
	agent := agenttest.Start(h.trial, h.Node, "--config", path)
	return func() string { return settings + agent.Stderr() }
}

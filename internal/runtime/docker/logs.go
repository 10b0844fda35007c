package docker

import (
	"context"
	"fmt"
	"net/url"
	"path/filepath"

	"github.com/moby/moby/client/pkg/versions"

	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/runtime/container"
	"github.com/evictd/evictd/internal/sys/logtrim"
	"github.com/evictd/evictd/pod"
)

// countsOffsetsSince is the API version of Docker 23, which was the first to read logs by its own count of the bytes.
const countsOffsetsSince = "1.42"

// Logs implements [runtime.LogLister].
func (d *daemon) Logs(ctx context.Context) (logs []runtime.ContainerLog, err error) {
	h, err := d.describeHost(ctx)
	if err != nil {
		return nil, err
	}
	var containers []listed
	if err = d.get(ctx, "/containers/json", url.Values{"all": {"true"}}, &containers); err != nil {
		err = fmt.Errorf("list containers: %w", err)
	}
	pods := map[string]pod.Ref{}
	for _, summary := range containers {
		if !container.OwnedByKubelet(summary.Labels) {
			pods[summary.ID] = pod.Ref{Namespace: h.namespace(), Name: ownName(summary.Names), UID: summary.ID}
		}
	}
	for _, entry := range d.env.Pods.List() {
		if entry.Instance == d.env.Instance && !entry.Handle.BuildStep {
			pods[entry.Handle.ID] = entry.Pod.Ref
		}
	}
	version, _ := d.transport.version.Load().(string)
	for id, ref := range pods {
		for _, log := range h.logsOf(id, version) {
			logs = append(logs, runtime.ContainerLog{Log: log, Pod: ref})
		}
	}
	return logs, err
}

// logsOf returns the places that the file drivers use. It goes by no path that a container's settings name, since
// with Podman's --log-opt path that could be any file.
func (h *host) logsOf(id, version string) []logtrim.Log {
	if !isRandom(id) {
		return nil
	}
	if h.podman {
		return []logtrim.Log{{Directory: filepath.Join(h.root, h.driver+"-containers"), Path: id + "/userdata/ctr.log", Format: logtrim.CRI}}
	}
	// Lines stay in place unless the daemon is known to allow otherwise.
	directory, fixed := filepath.Join(h.root, "containers"), version == "" || !versions.LessThan(version, countsOffsetsSince)
	return []logtrim.Log{
		{Directory: directory, Path: id + "/" + id + "-json.log", Format: logtrim.JSON, FixedOffsets: fixed},
		{Directory: directory, Path: id + "/local-logs/container.log", Format: logtrim.Local, FixedOffsets: fixed},
	}
}

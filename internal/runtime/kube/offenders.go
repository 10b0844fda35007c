package kube

import (
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/stats"
)

// offenders returns the annotations by which a kubelet's event names the containers that are
// above their requests. An eviction that is not for pressure has none.
func (r *Runtime) offenders(p description, cgroups map[string]string, signal eviction.Signal) map[string]string {
	starved := signal.Resource()
	if starved != eviction.Memory && starved != eviction.PIDs && signal.Filesystem() == "" {
		return nil
	}
	var names, amounts []string
	for _, c := range p.containers {
		var usage, request int64
		switch starved {
		case eviction.Memory:
			usage, request = r.workingSet(cgroups[c.name]), c.requests.Memory
		case eviction.Storage:
			usage, request = storageOf(r.env.Monitor.Summary().Pods[p.pod.UID].Disk, c), c.requests.EphemeralStorage
		default:
		}
		if usage > request {
			names, amounts = append(names, c.name), append(amounts, resource.NewQuantity(usage, resource.BinarySI).String())
		}
	}
	return map[string]string{
		"offending_containers": strings.Join(names, ","), "offending_containers_usage": strings.Join(amounts, ","), "starved_resource": string(starved),
	}
}

// workingSet is zero for a container that is not running.
func (r *Runtime) workingSet(cgroup string) int64 {
	if cgroup == "" {
		return 0
	}
	group, err := r.env.Hierarchy.Open(cgroup)
	if err != nil {
		return 0
	}
	defer group.Close()
	memory, _ := group.Memory()
	return memory.WorkingSet()
}

func storageOf(disk stats.Disk, c container) (bytes int64) {
	for _, part := range disk.Parts {
		if part.Name == c.name && part.Kind != stats.KindVolume {
			bytes += part.Bytes
		}
	}
	return bytes
}

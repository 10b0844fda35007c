package docker

import (
	api "github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/mount"
	"github.com/moby/moby/api/types/storage"
)

// listed is what is read of a container in a list. Like the other types here it has only what is needed, as plain
// strings and numbers, so that an odd port or address hides no container.
type listed struct {
	ID     string
	Names  []string
	Labels map[string]string
	State  api.ContainerState
}

// inspected is what is read of one container.
type inspected struct {
	ID, Name, Created, Image, LogPath string
	RestartCount                      int
	State                             *containerState
	Config                            *struct {
		Labels       map[string]string
		StopTimeout  *int
		ExposedPorts portSet
	}
	HostConfig *struct {
		updatable
		publishing
		Annotations        map[string]string
		AutoRemove         bool
		LogConfig          api.LogConfig
		Binds, VolumesFrom []string
		Mounts             []struct{ Source string }
	}
	GraphDriver *storage.DriverData
	Mounts      []api.MountPoint
}

type containerState struct {
	Status                api.ContainerState
	Pid                   int
	StartedAt, FinishedAt string
}

// updatable is what "docker update" can change. It is stored with a pending restart.
type updatable struct {
	RestartPolicy                            api.RestartPolicy
	Memory, MemoryReservation, MemorySwap    int64
	NanoCPUs, CPUShares, CPUQuota, CPUPeriod int64
	CpusetCPUs, CpusetMems                   string
	PidsLimit, BlkioWeight                   int64
}

// response returns a complete answer in the client's type, whose other fields stay empty.
func (c inspected) response() api.InspectResponse {
	settings := c.HostConfig
	details := api.InspectResponse{
		ID: c.ID, Name: c.Name, Created: c.Created, Image: c.Image, LogPath: c.LogPath, RestartCount: c.RestartCount,
		GraphDriver: c.GraphDriver, Mounts: c.Mounts,
		State:  &api.State{Status: c.State.Status, Pid: c.State.Pid, StartedAt: c.State.StartedAt, FinishedAt: c.State.FinishedAt},
		Config: &api.Config{Labels: c.Config.Labels, StopTimeout: c.Config.StopTimeout},
		HostConfig: &api.HostConfig{
			Annotations: settings.Annotations, AutoRemove: settings.AutoRemove, LogConfig: settings.LogConfig,
			Binds: settings.Binds, VolumesFrom: settings.VolumesFrom, RestartPolicy: settings.RestartPolicy,
			Resources: api.Resources{Memory: settings.Memory, MemoryReservation: settings.MemoryReservation},
		},
	}
	for _, m := range settings.Mounts {
		details.HostConfig.Mounts = append(details.HostConfig.Mounts, mount.Mount{Source: m.Source})
	}
	return details
}

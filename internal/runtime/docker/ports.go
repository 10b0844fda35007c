package docker

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	api "github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"

	"github.com/evictd/evictd/pod"
)

// hostPorts lists what a container asks to publish. Where the daemon is to choose, the port is zero.
func hostPorts(settings *api.HostConfig, exposed network.PortSet) (ports []pod.HostPort) {
	add := func(inside network.Port, outside string) {
		number, err := strconv.ParseUint(outside, 10, 16)
		if err != nil {
			number = 0
		}
		ports = append(ports, pod.HostPort{Port: uint16(number), Protocol: strings.ToUpper(string(inside.Proto()))})
	}
	for inside, bindings := range settings.PortBindings {
		for _, binding := range bindings {
			add(inside, binding.HostPort)
		}
	}
	for inside := range exposed {
		if settings.PublishAllPorts && len(settings.PortBindings[inside]) == 0 {
			add(inside, "")
		}
	}
	slices.SortFunc(ports, func(a, b pod.HostPort) int {
		return cmp.Or(cmp.Compare(a.Port, b.Port), cmp.Compare(a.Protocol, b.Protocol))
	})
	return ports
}

// storedPorts reads the files in which dockerd stores a container (daemon/container/container.go), since neither
// the bundle nor a list has the ports of one that is starting.
func storedPorts(directory string) ([]pod.HostPort, error) {
	var settings api.HostConfig
	var stored struct {
		Config struct{ ExposedPorts network.PortSet }
	}
	err := readJSON(filepath.Join(directory, "hostconfig.json"), os.O_RDONLY, &settings)
	if err == nil && settings.PublishAllPorts {
		err = readJSON(filepath.Join(directory, "config.v2.json"), os.O_RDONLY, &stored)
	}
	return hostPorts(&settings, stored.Config.ExposedPorts), err
}

func readJSON(path string, openFlags int, into any) error {
	file, err := os.OpenFile(path, openFlags, 0)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	if err := json.NewDecoder(io.LimitReader(file, maxDocument)).Decode(into); err != nil {
		return fmt.Errorf("read %s: %w", path, err)
	}
	return nil
}

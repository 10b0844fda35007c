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

	"github.com/evictd/evictd/pod"
)

// portSet is keyed as in "80/tcp". Before Docker 29 a key may also be a range, or lack the protocol.
type portSet map[string]struct{}

// publishing is the part of a container's HostConfig that takes ports of the host.
type publishing struct {
	PortBindings    map[string][]struct{ HostPort string }
	PublishAllPorts bool
}

// hostPorts lists what a container asks to publish. Where the daemon is to choose, the port is zero.
func (settings publishing) hostPorts(exposed portSet) (ports []pod.HostPort) {
	add := func(inside, outside string) {
		_, protocol, _ := strings.Cut(inside, "/")
		number, err := strconv.ParseUint(outside, 10, 16)
		if err != nil {
			number = 0
		}
		ports = append(ports, pod.HostPort{Port: uint16(number), Protocol: strings.ToUpper(cmp.Or(protocol, "tcp"))})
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
	var settings publishing
	var stored struct {
		Config struct{ ExposedPorts portSet }
	}
	err := readJSON(filepath.Join(directory, "hostconfig.json"), os.O_RDONLY, &settings)
	if err == nil && settings.PublishAllPorts {
		err = readJSON(filepath.Join(directory, "config.v2.json"), os.O_RDONLY, &stored)
	}
	return settings.hostPorts(stored.Config.ExposedPorts), err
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

package config

import (
	"errors"
	"fmt"
	"strings"

	"github.com/evictd/evictd/internal/sys/document"
)

func (l *loader) containerTable() []field {
	return []field{
		{fieldCRIEndpoint, "container-runtime-endpoint", "unix://" + containerdSocket, true, single,
			"`endpoint` of containerd or CRI-O, for the cri and kubernetes runtimes", scalar(&l.CRISocket, optional(l.parseEndpoint))},
		{"imageServiceEndpoint", "image-service-endpoint", "", true, single,
			"`endpoint` of CRI's image service (default: the runtime's endpoint)", scalar(&l.ImageSocket, optional(l.parseEndpoint))},
		{"nriGate", "nri-gate", "false", false, boolean,
			"refuse new CRI pods under pressure, as an NRI plugin", scalar(&l.NRIGate, document.Bool)},
		{"nriEndpoint", "nri-endpoint", "unix:///run/nri/nri.sock", false, single,
			"`endpoint` at which the runtime takes NRI plugins", scalar(&l.NRISocket, l.parseEndpoint)},
		{"dockerEndpoints", "docker-endpoint", "unix://" + dockerSocket, false, list,
			"`list` of the endpoints of Docker and Podman", listOf(&l.DockerSockets, l.parseEndpoint)},
		{"runcRoots", "runc-root", runcRoot, false, list,
			"`list` of runc's state directories", listOf(&l.RuncRoots, l.parsePath)},
		{"disposableContainers", "disposable-containers", "", false, list,
			"`list` of patterns, NAME or LABEL=VALUE, for containers that may be removed with their data", listOf(&l.Disposable, parsePattern)},
	}
}

// parseEndpoint returns the path of a socket.
func (l *loader) parseEndpoint(text string) (string, error) {
	path := strings.TrimPrefix(text, "unix://")
	if strings.Contains(path, "://") {
		return "", fmt.Errorf("%.80q is not on this host: write a socket, such as unix:///run/docker.sock", text)
	}
	path, err := l.parsePath(path)
	if len(path) > maxSocketPath {
		return "", fmt.Errorf("the socket path %.200q is too long: Linux allows %d bytes", path, maxSocketPath)
	}
	return path, err
}

// optional lets a setting be empty, as generated files leave those that are not set.
func optional(parse func(string) (string, error)) func(string) (string, error) {
	return func(text string) (string, error) {
		if text == "" {
			return "", nil
		}
		return parse(text)
	}
}

func parsePattern(text string) (string, error) {
	if text == "" {
		return "", errors.New("the pattern is empty")
	}
	return text, checkPattern(text)
}

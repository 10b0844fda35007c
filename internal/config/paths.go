package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/evictd/evictd/internal/runtime/kube"
	"github.com/evictd/evictd/internal/runtime/kubelet"
	"github.com/evictd/evictd/internal/sys/rundir"
	"github.com/evictd/evictd/stats"
)

const (
	socketVariable = rundir.SocketVariable
	systemStateDir = "/var/lib/evictd"
	kubeletRootDir = kubelet.DefaultRootDir

	// sun_path holds 108 bytes, the last of them a NUL.
	maxSocketPath = 107
	maxPath       = 4095
)

// defaultStateDir returns "" for a user with no home.
func defaultStateDir(uid int) string {
	if uid == 0 {
		return systemStateDir
	}
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return filepath.Join(dir, "evictd")
	}
	if home := os.Getenv("HOME"); filepath.IsAbs(home) {
		return filepath.Join(home, ".local", "state", "evictd")
	}
	return ""
}

// parsePath resolves a path against the directory of the file that names it.
func (l *loader) parsePath(text string) (string, error) {
	switch {
	case text == "":
		return "", errors.New("the path is empty")
	case hasControl(text):
		return "", fmt.Errorf("the path %.80q has a control character", text)
	case len(text) > maxPath:
		return "", fmt.Errorf("the path %.80q is longer than %d bytes", text, maxPath)
	case strings.HasPrefix(text, "~"), strings.HasPrefix(text, "$"):
		return "", fmt.Errorf("%.80q is not expanded; write the path in full", text)
	case filepath.IsAbs(text):
		return filepath.Clean(text), nil
	}
	return filepath.Abs(filepath.Join(l.layer.dir, text))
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

func hasControl(text string) bool { return strings.ContainsFunc(text, unicode.IsControl) }

// derive fills in the settings whose defaults depend on others or on the host.
func (l *loader) derive() (err error) {
	if l.StateDir == "" {
		return errors.New("--state-dir: there is no default, as neither HOME nor XDG_STATE_HOME is set")
	}
	switch l.RootDirGiven = !l.fieldOf(&l.RootDir).isDefault(); {
	case l.RootDirGiven:
	case l.Uses(kube.Name):
		l.RootDir = kubeletRootDir
	default:
		l.RootDir = l.StateDir
	}
	for _, name := range slices.Sorted(maps.Keys(l.filesystems)) {
		l.Filesystems = append(l.Filesystems, stats.Watched{Name: name, Path: l.filesystems[name].value})
	}
	l.WorkingSet = l.accounting == "workingSet"
	l.CRISocket = cmp.Or(l.CRISocket, containerdSocket)
	l.ImageSocket = cmp.Or(l.ImageSocket, l.CRISocket)
	if l.NodeName == "" {
		if l.NodeName, err = os.Hostname(); err != nil {
			return fmt.Errorf("--hostname-override: there is no default: %w", err)
		}
		l.NodeName = strings.ToLower(l.NodeName)
	}
	socket := l.fieldOf(&l.Socket)
	at := socket.node
	if socket.isDefault() {
		if os.Getenv(socketVariable) != "" {
			socket.origin, at.Source = socketVariable, socketVariable
		} else {
			at = l.fieldOf(&l.RunDir).node
		}
		l.Socket, err = filepath.Abs(rundir.Socket(l.RunDir))
	}
	if len(l.Socket) > maxSocketPath {
		err = fmt.Errorf("the socket path %.200q is too long: %d bytes, and Linux allows %d; give a shorter --socket", l.Socket, len(l.Socket), maxSocketPath)
	}
	return at.Wrap(err)
}

package config

import (
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/evictd/evictd/internal/sys/document"
)

func spelt(n *document.Node) string {
	var parts []string
	for _, child := range n.Children {
		parts = append(parts, strings.TrimPrefix(child.Key+"="+spelt(child), "="))
	}
	if n.Kind == document.Scalar {
		return n.Text
	}
	return fmt.Sprint(parts)
}

func TestWhatCountsAsChosen(t *testing.T) {
	packaged, err := os.ReadFile("../../deploy/config.yaml")
	must(t, err)
	for name, c := range map[string]struct {
		contents files
		args     []string
		want     string
	}{
		"nothing":           {want: "[]"},
		"the packaged file": {contents: inFile(string(packaged)), want: "[]"},
		"a default by flag": {args: []string{"--runtime=local", "--eviction-hard=memory.available<100Mi"}, want: "[evictionHard=[memory.available=100Mi] runtime=[local]]"},
		"a flag over a file": {
			contents: inFile("{maxPause: 1m, evictionHard: {pid.available: 9%, nodefs.available: 0%}}"), args: []string{"--max-pause=2m"},
			want: "[evictionHard=[nodefs.available=0% pid.available=9%] maxPause=2m0s]",
		},
		"dropped defaults": {
			contents: inFile("{mergeDefaultEvictionSettings: false, evictionHard: {memory.available: 100Mi, nodefs.available: 10%, nodefs.inodesFree: 5%}}"),
			want:     "[evictionHard=[imagefs.available=0% imagefs.inodesFree=0%]]",
		},
		"relative paths": {
			contents: inFile("{stateDir: state, filesystems: {data: data}, hooks: [{name: a, when: [eviction], command: [./tell, ./x]}]}"),
			want:     "[filesystems=[data=DIR/data] stateDir=DIR/state hooks=[[name=a when=[eviction] command=[DIR/tell ./x]]]]",
		},
	} {
		t.Run(name, func(t *testing.T) {
			_, chosen, err := prepare(t, c.contents, c.args...).LoadChosen()
			must(t, err)
			dir, err := os.Getwd()
			must(t, err)
			equal(t, "the choices", strings.ReplaceAll(spelt(chosen), dir, "DIR"), c.want)
		})
	}
}

func TestUsualDockerSocketsAreThoseThatExist(t *testing.T) {
	socket := &fstest.MapFile{Mode: fs.ModeSocket}
	equal(t, "with none", len(UsualDockerSockets(fstest.MapFS{})), 0)
	equal(t, "with Podman", UsualDockerSockets(fstest.MapFS{"run/podman/podman.sock": socket}), []string{"/run/podman/podman.sock"})
}

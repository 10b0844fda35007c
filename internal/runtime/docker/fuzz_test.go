package docker

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/distribution/reference"
)

// The ID is one of the arguments and no flag, and a global flag in front changes nothing.
func FuzzRuncCommandLine(f *testing.F) {
	f.Add("--root /run/runc --log /log.json create --bundle /b --pid-file=/p abc")
	f.Add("--systemd-cgroup update --resources - abc")
	f.Add("delete create")
	f.Fuzz(func(t *testing.T, line string) {
		args := strings.Split(line, " ")
		c, creates := ParseCreation(args)
		if creates && (!slices.Contains(args, "create") || !slices.Contains(args, c.ID()) || strings.HasPrefix(c.ID(), "-")) {
			t.Fatalf("%q creates %q", args, c.ID())
		}
		if _, updates := ParseUpdate(args); creates && updates {
			t.Fatalf("%q both creates and updates", args)
		}
		if again, ok := ParseCreation(slices.Concat([]string{"--root", "create"}, args)); ok != creates || again != c {
			t.Fatalf("%q is %+v, but %+v after a global flag", args, c, again)
		}
	})
}

// The same files give the same ports in the same order, whatever the order of Go's maps.
func FuzzStoredPorts(f *testing.F) {
	f.Add(`{"PortBindings":{"80/tcp":[{"HostPort":"8080"},{"HostPort":"9000-9010"}],"53/udp":[{}]},"PublishAllPorts":true}`, `{"Config":{"ExposedPorts":{"443/tcp":{}}}}`)
	directory := f.TempDir()
	f.Fuzz(func(t *testing.T, hostConfig, config string) {
		for name, text := range map[string]string{"hostconfig.json": hostConfig, "config.v2.json": config} {
			if err := os.WriteFile(filepath.Join(directory, name), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		ports, _ := storedPorts(directory)
		if again, _ := storedPorts(directory); !slices.Equal(ports, again) || len(ports) > len(hostConfig)+len(config) {
			t.Fatalf("got %v, then %v", ports, again)
		}
	})
}

// repositoryOf agrees with Docker's own parser on every name that it accepts.
func FuzzRepositoryOf(f *testing.F) {
	for _, seed := range []string{"app", "app:1", "localhost:5000/team/app", "[::1]:5000/app:2@sha256:" + strings.Repeat("a", 64)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		got := repositoryOf(name)
		parsed, _ := reference.Parse(name)
		if named, ok := parsed.(reference.Named); ok && got != named.Name() {
			t.Fatalf("the repository of %q is %q, want %q", name, got, named.Name())
		}
	})
}

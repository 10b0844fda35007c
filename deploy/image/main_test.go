package main

import (
	"archive/tar"
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

const testName = "example.com/evictd:1.0"

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	check(t, err)
	return content
}

func compile(t *testing.T, architecture string) string {
	t.Helper()
	dir := t.TempDir()
	check(t, os.WriteFile(dir+"/main.go", []byte("package main\nfunc main() {}"), 0o644))
	build := exec.Command("go", "build", "-C", dir, "-trimpath", "-ldflags=-s", "-o", "program", "main.go")
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+architecture)
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return dir + "/program"
}

func packed(t *testing.T, binaries ...string) string {
	t.Helper()
	output := filepath.Join(t.TempDir(), "image.tar")
	check(t, run(testName, "v1.0", binaries, output))
	return output
}

// wantProgram checks that the image's entry point is the binary.
func wantProgram(t *testing.T, image v1.Image, architecture, binary string) {
	t.Helper()
	config, err := image.ConfigFile()
	check(t, err)
	if config.Architecture != architecture || config.Config.Labels["org.opencontainers.image.version"] != "v1.0" {
		t.Errorf("the image for %s has %+v", architecture, config)
	}
	flat := mutate.Extract(image)
	defer flat.Close()
	for files := tar.NewReader(flat); ; {
		header, err := files.Next()
		check(t, err)
		if "/"+header.Name == config.Config.Entrypoint[0] {
			if content, err := io.ReadAll(files); err != nil || header.Mode != 0o755 || !bytes.Equal(content, read(t, binary)) {
				t.Errorf("the entry point for %s is not its binary: mode %o, %v", architecture, header.Mode, err)
			}
			return
		}
	}
}

func TestArchive(t *testing.T) {
	amd64, arm64 := compile(t, "amd64"), compile(t, "arm64")

	t.Run("one binary gives what docker saves", func(t *testing.T) {
		image, err := tarball.ImageFromPath(packed(t, arm64), nil)
		check(t, err)
		wantProgram(t, image, "arm64", arm64)
	})

	t.Run("several give one named index", func(t *testing.T) {
		dir := t.TempDir()
		check(t, exec.Command("tar", "-C", dir, "-xf", packed(t, amd64, arm64)).Run())
		top, err := layout.ImageIndexFromPath(dir)
		check(t, err)
		check(t, validate.Index(top))
		names, err := top.IndexManifest()
		check(t, err)
		if len(names.Manifests) != 1 || names.Manifests[0].Annotations["io.containerd.image.name"] != testName {
			t.Fatalf("index.json has %+v", names.Manifests)
		}
		index, err := top.ImageIndex(names.Manifests[0].Digest)
		check(t, err)
		platforms, err := index.IndexManifest()
		check(t, err)
		binaries := map[string]string{"linux/amd64": amd64, "linux/arm64": arm64}
		if len(platforms.Manifests) != len(binaries) || platforms.Manifests[0].ArtifactType != "" {
			t.Fatalf("the index has %+v", platforms.Manifests)
		}
		for _, entry := range platforms.Manifests {
			image, err := index.Image(entry.Digest)
			check(t, err)
			wantProgram(t, image, entry.Platform.Architecture, binaries[entry.Platform.String()])
		}
	})

	t.Run("neither the umask nor the order changes a byte", func(t *testing.T) {
		defer syscall.Umask(syscall.Umask(0))
		first := read(t, packed(t, amd64, arm64))
		syscall.Umask(0o077)
		if !bytes.Equal(first, read(t, packed(t, arm64, amd64))) {
			t.Error("the archives differ")
		}
	})

	t.Run("bad arguments are refused", func(t *testing.T) {
		output := filepath.Join(t.TempDir(), "image.tar")
		for want, err := range map[string]error{
			"already a binary for amd64": run(testName, "", []string{amd64, amd64}, output),
			"name the archive last":      run(testName, "", []string{amd64}, arm64),
			"main.go: ":                  run(testName, "", []string{"main.go"}, output),
			"give a tag":                 run("evictd@sha256:"+strings.Repeat("0", 64), "", []string{amd64}, output),
		} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
	})
}

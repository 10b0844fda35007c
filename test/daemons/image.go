package daemons

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/evictd/evictd/test/node/nodetest"
)

// The images that are there from the start. Both run the hog, and share their one layer.
const (
	// HogImage takes the hog's flags as a container's arguments. Its files go to /tmp, in the
	// writable layer. It has no shell.
	HogImage = "localhost/hog:1"
	// PauseImage is containerd's sandbox image.
	PauseImage = "localhost/pause:latest"
)

// Image describes an image, which is built when it is loaded or pushed. Images of different
// names have different ids. Layers are not compressed, and containerd keeps each both packed
// and unpacked, so there an image takes twice its size.
type Image struct {
	// Name is "localhost/NAME:TAG" for an image to load, and "NAME:TAG" for one to push.
	Name string
	// Layers go on top of one that holds /bin/hog, about 3 MiB, which all images share.
	Layers []Layer
	// Bare leaves the hog's layer out.
	Bare bool
	// Entrypoint defaults to the hog.
	Entrypoint []string
	Labels     map[string]string
	// Volumes are paths that get an anonymous volume.
	Volumes []string
	// Created defaults to the start of 2020.
	Created time.Time
}

type object = map[string]any

// built is an image as its blobs.
type built struct {
	config []byte
	layers [][]byte
}

func digest(blob []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(blob)) }

func encode(t testing.TB, value any) []byte {
	t.Helper()
	encoded, err := json.Marshal(value)
	nodetest.Check(t, err)
	return encoded
}

func (i Image) build(t testing.TB) built {
	t.Helper()
	binaries := nodetest.Binaries(t).Dir
	var image built
	var digests []string
	var history []object
	add := func(layer []byte, err error) {
		nodetest.Check(t, err)
		image.layers, digests = append(image.layers, layer), append(digests, digest(layer))
		history = append(history, object{"created": i.created()})
	}
	if !i.Bare {
		add(packHog(binaries))
	}
	for index, layer := range i.Layers {
		layer.Name = cmp.Or(layer.Name, fmt.Sprintf("%s-%d", strings.ReplaceAll(i.Name, "/", "-"), index))
		add(layer.pack(binaries))
	}
	if i.Entrypoint == nil {
		i.Entrypoint = []string{"/bin/hog"}
	}
	volumes := object{}
	for _, path := range i.Volumes {
		volumes[path] = object{}
	}
	image.config = encode(t, object{
		"architecture": runtime.GOARCH, "os": "linux", "created": i.created(), "author": i.Name,
		"config":  object{"Entrypoint": i.Entrypoint, "Env": []string{"PATH=/bin"}, "Labels": i.Labels, "Volumes": volumes},
		"rootfs":  object{"type": "layers", "diff_ids": digests},
		"history": history,
	})
	return image
}

func (i Image) created() time.Time {
	return cmp.Or(i.Created, time.Date(2020, time.January, 1, 0, 0, 0, 0, time.UTC))
}

// Archive builds the image in the format of "docker save", and returns its id as well.
func (i Image) Archive(t testing.TB) (archive []byte, id string) {
	t.Helper()
	image, w := i.build(t), newLayerWriter()
	var layers []string
	for index, layer := range image.layers {
		layers = append(layers, fmt.Sprintf("layer-%d.tar", index))
		w.file(layers[index], 0o644, layer)
	}
	w.file("config.json", 0o644, image.config)
	w.file("manifest.json", 0o644, encode(t, []object{{"Config": "config.json", "RepoTags": []string{i.Name}, "Layers": layers}}))
	archive, err := w.finish()
	nodetest.Check(t, err)
	return archive, digest(image.config)
}

package main

import (
	"archive/tar"
	"bytes"
	"cmp"
	"encoding/json"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"testing/fstest"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// archive packs the images, given by architecture, under one name.
func archive(name string, images map[string]v1.Image) ([]byte, error) {
	dir, err := os.MkdirTemp("", "evictd-image-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	out, err := layout.Write(dir, empty.Index)
	if err != nil {
		return nil, err
	}
	named := layout.WithAnnotations(map[string]string{"io.containerd.image.name": name, "org.opencontainers.image.ref.name": name})
	if all := slices.Collect(maps.Values(images)); len(all) == 1 {
		err = cmp.Or(out.AppendImage(all[0], named), writeDockerManifest(out, name, all[0]))
	} else {
		// Tools take each entry of index.json for an image of its own, so the index lies one level down.
		err = out.AppendIndex(indexOf(images), named)
	}
	if err != nil {
		return nil, err
	}
	files, err := contentsOf(os.DirFS(dir))
	if err != nil {
		return nil, err
	}
	return pack(files)
}

func indexOf(images map[string]v1.Image) v1.ImageIndex {
	var entries []mutate.IndexAddendum
	for _, architecture := range slices.Sorted(maps.Keys(images)) {
		platform := &v1.Platform{OS: "linux", Architecture: architecture}
		entries = append(entries, mutate.IndexAddendum{Add: images[architecture], Descriptor: v1.Descriptor{Platform: platform}})
	}
	return mutate.AppendManifests(empty.Index, entries...)
}

// writeDockerManifest adds the file that Docker's classic image store reads in place of index.json.
func writeDockerManifest(out layout.Path, name string, image v1.Image) error {
	manifest, err := image.Manifest()
	if err != nil {
		return err
	}
	blob := func(d v1.Descriptor) string { return path.Join("blobs", d.Digest.Algorithm, d.Digest.Hex) }
	encoded, err := json.Marshal(tarball.Manifest{{Config: blob(manifest.Config), RepoTags: []string{name}, Layers: []string{blob(manifest.Layers[0])}}})
	return cmp.Or(err, out.WriteFile("manifest.json", encoded, 0o644))
}

// contentsOf drops the files' times, owners and modes, which differ from one build to the next.
func contentsOf(dir fs.FS) (fstest.MapFS, error) {
	files := fstest.MapFS{}
	return files, fs.WalkDir(dir, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() {
			files[name] = &fstest.MapFile{Mode: fs.ModeDir | 0o755}
			return nil
		}
		content, err := fs.ReadFile(dir, name)
		files[name] = &fstest.MapFile{Data: content, Mode: 0o644}
		return err
	})
}

func pack(files fstest.MapFS) ([]byte, error) {
	var packed bytes.Buffer
	w := tar.NewWriter(&packed)
	err := cmp.Or(w.AddFS(files), w.Close())
	return packed.Bytes(), err
}

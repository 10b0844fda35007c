package main

import (
	"archive/tar"
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"strings"
	"testing/fstest"
)

const programPath = "usr/bin/evictd"

type object = map[string]any

// archive holds no time, so that the same binary gives the same bytes.
func archive(name, version, architecture string, program []byte) ([]byte, error) {
	directory := &fstest.MapFile{Mode: fs.ModeDir | 0o755}
	layer, err := pack(fstest.MapFS{"usr": directory, "usr/bin": directory, programPath: {Data: program, Mode: 0o755}})
	if err != nil {
		return nil, err
	}
	config := encode(object{
		"os": "linux", "architecture": architecture,
		"rootfs": object{"type": "layers", "diff_ids": []string{digest(layer)}},
		"config": object{
			"Entrypoint": []string{"/" + programPath}, "Env": []string{"PATH=/usr/bin"},
			"Labels": object{"org.opencontainers.image.version": version, "org.opencontainers.image.licenses": "Apache-2.0"},
		},
	})
	manifest := encode(object{
		"schemaVersion": 2, "mediaType": mediaType("manifest.v1+json"),
		"config": describe("config.v1+json", config), "layers": []object{describe("layer.v1.tar", layer)},
	})
	entry := describe("manifest.v1+json", manifest)
	entry["annotations"] = object{"io.containerd.image.name": name, "org.opencontainers.image.ref.name": name}

	files := fstest.MapFS{"blobs": directory, "blobs/sha256": directory}
	for path, content := range map[string][]byte{
		blobPath(layer): layer, blobPath(config): config, blobPath(manifest): manifest,
		"oci-layout":    encode(object{"imageLayoutVersion": "1.0.0"}),
		"index.json":    encode(object{"schemaVersion": 2, "mediaType": mediaType("index.v1+json"), "manifests": []object{entry}}),
		"manifest.json": encode([]object{{"Config": blobPath(config), "RepoTags": []string{name}, "Layers": []string{blobPath(layer)}}}),
	} {
		files[path] = &fstest.MapFile{Data: content, Mode: 0o644}
	}
	return pack(files)
}

func pack(files fs.FS) ([]byte, error) {
	var packed bytes.Buffer
	w := tar.NewWriter(&packed)
	err := cmp.Or(w.AddFS(files), w.Close())
	return packed.Bytes(), err
}

func encode(value any) []byte {
	encoded, _ := json.Marshal(value) // It holds only text and numbers.
	return encoded
}

func digest(blob []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(blob)) }

func blobPath(blob []byte) string { return "blobs/" + strings.Replace(digest(blob), ":", "/", 1) }

func mediaType(kind string) string { return "application/vnd.oci.image." + kind }

func describe(kind string, blob []byte) object {
	return object{"mediaType": mediaType(kind), "digest": digest(blob), "size": len(blob)}
}

package daemons

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
)

// Layer describes one layer of an Image.
type Layer struct {
	// Name is the directory under /data that holds the files, and decides their content. So
	// images that list the same named Layer share it. A Layer with no name is its image's alone.
	Name string
	// Size is the length in bytes of one file that does not compress.
	Size int64
	// Files is a number of empty files, to use up inodes.
	Files int
	// Programs are copied from the node's binaries to /bin: "evictd", say.
	Programs []string
}

// layerWriter builds a tar archive. Its first error sticks.
type layerWriter struct {
	buffer  bytes.Buffer
	archive *tar.Writer
	err     error
}

func newLayerWriter() *layerWriter {
	w := &layerWriter{}
	w.archive = tar.NewWriter(&w.buffer)
	return w
}

func (w *layerWriter) dir(name string, mode int64) {
	if w.err == nil {
		w.err = w.archive.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: name + "/", Mode: mode})
	}
}

func (w *layerWriter) file(name string, mode int64, content []byte) {
	if w.err == nil {
		w.err = w.archive.WriteHeader(&tar.Header{Name: name, Mode: mode, Size: int64(len(content))})
	}
	if w.err == nil {
		_, w.err = w.archive.Write(content)
	}
}

func (w *layerWriter) programs(binaries string, names ...string) {
	w.dir("bin", 0o755)
	for _, name := range names {
		content, err := os.ReadFile(filepath.Join(binaries, name))
		w.err = errors.Join(w.err, err)
		w.file("bin/"+name, 0o755, content)
	}
}

func (w *layerWriter) finish() ([]byte, error) {
	err := errors.Join(w.err, w.archive.Close())
	return w.buffer.Bytes(), err
}

func (l Layer) pack(binaries string) ([]byte, error) {
	w := newLayerWriter()
	dir := path.Join("data", l.Name)
	w.dir("data", 0o755)
	w.dir(dir, 0o755)
	if l.Size > 0 {
		content := make([]byte, l.Size)
		_, _ = rand.NewChaCha8(sha256.Sum256([]byte(l.Name))).Read(content) // Never fails.
		w.file(dir+"/bulk", 0o644, content)
	}
	for i := range l.Files {
		w.file(fmt.Sprintf("%s/%d", dir, i), 0o644, nil)
	}
	if len(l.Programs) > 0 {
		w.programs(binaries, l.Programs...)
	}
	return w.finish()
}

func packHog(binaries string) ([]byte, error) {
	w := newLayerWriter()
	w.programs(binaries, "hog")
	w.dir("tmp", 0o1777)
	// Lets the hog take without bound: these images never leave a node.
	w.dir("run", 0o755)
	w.file("run/disposable", 0o644, nil)
	return w.finish()
}

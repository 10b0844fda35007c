package cri

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/evictd/evictd/internal/gc"
)

// longestPull bounds how long after its configuration the last layer of an image comes.
const longestPull = time.Hour

// dateOldImages tells which of containerd's images have long been there, which CRI does not.
// Without it all would look new to an agent that starts for the first time. The content
// store lies beside the snapshotter, and has each image's configuration under its ID.
func dateOldImages(images []gc.Image, snapshotter string) {
	if !strings.HasPrefix(filepath.Base(snapshotter), "io.containerd.snapshotter.") {
		return
	}
	blobs := filepath.Join(filepath.Dir(snapshotter), "io.containerd.content.v1.content/blobs/sha256")
	for i, image := range images {
		digits, ok := strings.CutPrefix(image.ID, "sha256:")
		if !ok || len(digits) != 64 || strings.Contains(digits, "/") {
			continue
		}
		if info, err := os.Lstat(filepath.Join(blobs, digits)); err == nil && time.Since(info.ModTime()) > longestPull {
			images[i].Pulled = info.ModTime()
		}
	}
}

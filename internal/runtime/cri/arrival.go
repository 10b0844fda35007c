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

// setPullTimes dates containerd's older images, which CRI does not. Otherwise all would look new at the agent's
// first start. The content store lies beside the snapshotter, and has each image's configuration under its ID
// (containerd's plugins/content/local/store.go).
func setPullTimes(images []gc.Image, snapshotter string) {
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

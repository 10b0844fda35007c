package cri

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/distribution/reference"
	criapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/evictd/evictd/internal/gc"
)

// listImages says of each image whether the sandboxes or their containers have it.
func (c *Client) listImages(ctx context.Context, sandboxes []Sandbox) ([]gc.Image, error) {
	reply, err := c.images.ListImages(ctx, &criapi.ListImagesRequest{})
	if err != nil {
		return nil, fmt.Errorf("list images: %w", err)
	}
	used, pinned, uninspected := imageSet{}, c.pinnedImages(ctx), anyLiveUninspected(sandboxes)
	live := imageSet{}
	for _, s := range sandboxes {
		used.add(s.images...)
		for _, member := range s.Containers {
			used.add(member.ImageID)
			if used.add(member.images...); !member.Exited {
				live.add(member.ImageID)
				live.add(member.images...)
			}
		}
	}
	images := make([]gc.Image, 0, len(reply.GetImages()))
	for _, item := range reply.GetImages() {
		image := gc.Image{ID: item.GetId(), Names: slices.Concat(item.GetRepoTags(), item.GetRepoDigests()), Bytes: int64(min(item.GetSize(), math.MaxInt64))}
		image.InUse, image.MaybeInUse = used.has(image), uninspected
		image.Dormant = image.InUse && !live.has(image)
		image.Pinned = item.GetPinned() || pinned.has(image) || slices.ContainsFunc(image.Names, isPauseImage)
		images = append(images, image)
	}
	return images, nil
}

// pinnedImages returns the images that sandboxes have run, and the one that the runtime is
// configured with, if it says.
func (c *Client) pinnedImages(ctx context.Context) imageSet {
	pinned := imageSet{}
	reply, _ := c.runtime.Status(ctx, &criapi.StatusRequest{Verbose: true})
	var config struct {
		SandboxImage string `json:"sandboxImage"`
	}
	if json.Unmarshal([]byte(reply.GetInfo()["config"]), &config) == nil {
		pinned.add(config.SandboxImage)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.Copy(pinned, c.sandboxImages)
	return pinned
}

// isPauseImage recognizes a sandbox image by the name that every distribution gives it, since containerd 2 does
// not report its own until a sandbox runs.
func isPauseImage(name string) bool {
	named, err := reference.ParseNormalizedNamed(name)
	return err == nil && slices.Contains(strings.Split(path.Base(named.Name()), "-"), "pause")
}

// imageSet holds IDs and names, whatever their spelling.
type imageSet map[string]bool

func (s imageSet) add(images ...string) {
	for _, image := range images {
		s[gc.Canonical(image)] = true
	}
}

func (s imageSet) has(image gc.Image) bool {
	return s[gc.Canonical(image.ID)] || slices.ContainsFunc(image.Names, func(name string) bool { return s[gc.Canonical(name)] })
}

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

// Package cri is the runtime of containerd and CRI-O: their pods, their dead containers
// and their images.
package cri

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	criapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/runtime/container"
)

// Client talks to one runtime, which need not be up. It is safe for concurrent use, and
// its callers set the deadlines.
type Client struct {
	runtimeConn *grpc.ClientConn
	runtime     criapi.RuntimeServiceClient
	images      criapi.ImageServiceClient

	mu sync.Mutex
	// inspected is keyed by the ID of a container or sandbox.
	inspected map[string]inspection
	// sandboxImages has every image that a sandbox has been seen to run.
	sandboxImages imageSet
}

// NewClient returns a client for the sockets of CRI's two services. It is closed when the context ends.
func NewClient(ctx context.Context, runtimeSocket, imageSocket string) (*Client, error) {
	return NewClientBy(ctx, container.SocketDialer(runtimeSocket), container.SocketDialer(imageSocket))
}

// NewClientBy is NewClient for services that are reached in another way.
func NewClientBy(ctx context.Context, dialRuntime, dialImages func(context.Context) (net.Conn, error)) (*Client, error) {
	runtimeConn, err := container.ConnectBy(ctx, dialRuntime)
	if err != nil {
		return nil, err
	}
	imageConn, err := container.ConnectBy(ctx, dialImages)
	if err != nil {
		return nil, err
	}
	return &Client{
		runtimeConn: runtimeConn,
		runtime:     criapi.NewRuntimeServiceClient(runtimeConn), images: criapi.NewImageServiceClient(imageConn),
		inspected: map[string]inspection{}, sandboxImages: imageSet{},
	}, nil
}

// Layout returns where the runtime keeps images and writable layers. It names no nodefs:
// the runtime's own root is imagefs, and the logs are elsewhere.
func (c *Client) Layout(ctx context.Context) (runtime.Layout, error) {
	reply, err := c.images.ImageFsInfo(ctx, &criapi.ImageFsInfoRequest{})
	if err != nil {
		return runtime.Layout{}, fmt.Errorf("find the image filesystem: %w", err)
	}
	images := firstMountpoint(reply.GetImageFilesystems())
	return runtime.Layout{Images: images, Containers: cmp.Or(firstMountpoint(reply.GetContainerFilesystems()), images)}, nil
}

// firstMountpoint goes by the first filesystem, which is that of the default snapshotter.
func firstMountpoint(filesystems []*criapi.FilesystemUsage) string {
	if len(filesystems) == 0 {
		return ""
	}
	return filesystems[0].GetFsId().GetMountpoint()
}

// unlessGone returns the failure of an action on something, or nil if that is no more.
func unlessGone(err error, action string) error {
	if err == nil || status.Code(err) == codes.NotFound {
		return nil
	}
	return fmt.Errorf("%s: %w", action, err)
}

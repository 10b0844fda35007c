// Package cri is the runtime of containerd and CRI-O: their pods, their dead containers
// and their images.
package cri

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/experimental"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"
	criapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/evictd/evictd/internal/runtime"
)

const (
	// maxReply is the limit of the kubelet's CRI client, maxMsgSize.
	maxReply = 16 << 20
	// redialInterval replaces gRPC's, which grows to two minutes.
	redialInterval = 250 * time.Millisecond
	connectTimeout = 5 * time.Second
)

// gRPC's own pool keeps a mebibyte for any answer over 32 KiB, as a list of pods is.
func init() { experimental.SetDefaultBufferPool(mem.NopBufferPool{}) }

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
	runtimeConn, err := connect(ctx, runtimeSocket)
	if err != nil {
		return nil, err
	}
	imageConn, err := connect(ctx, imageSocket)
	if err != nil {
		return nil, err
	}
	return &Client{
		runtimeConn: runtimeConn,
		runtime:     criapi.NewRuntimeServiceClient(runtimeConn), images: criapi.NewImageServiceClient(imageConn),
		inspected: map[string]inspection{}, sandboxImages: imageSet{},
	}, nil
}

func connect(lifetime context.Context, socket string) (*grpc.ClientConn, error) {
	// The path stays out of the target, where it would be read as a URL.
	conn, err := grpc.NewClient("passthrough:///localhost",
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", socket)
		}),
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff: backoff.Config{BaseDelay: redialInterval, MaxDelay: redialInterval, Multiplier: 1}, MinConnectTimeout: connectTimeout,
		}),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxReply)))
	if err != nil {
		return nil, fmt.Errorf("connect to %s: %w", socket, err)
	}
	context.AfterFunc(lifetime, func() { _ = conn.Close() })
	return conn, nil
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
func unlessGone(err error, format, id string) error {
	if err == nil || status.Code(err) == codes.NotFound {
		return nil
	}
	return fmt.Errorf(format+": %w", id, err)
}

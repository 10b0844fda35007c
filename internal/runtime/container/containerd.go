package container

import (
	"context"
	"fmt"
	"net"
	"time"

	introspectionapi "github.com/containerd/containerd/api/services/introspection/v1"
	snapshotsapi "github.com/containerd/containerd/api/services/snapshots/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/experimental"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/metadata"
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

// Connect returns a gRPC connection to a daemon, which need not be up. It is closed when the context ends.
func Connect(lifetime context.Context, socket string) (*grpc.ClientConn, error) {
	return ConnectBy(lifetime, SocketDialer(socket))
}

// SocketDialer returns the way to a Unix socket.
func SocketDialer(socket string) func(context.Context) (net.Conn, error) {
	return func(ctx context.Context) (net.Conn, error) { return new(net.Dialer).DialContext(ctx, "unix", socket) }
}

// ConnectBy is Connect for a daemon that is reached in another way.
func ConnectBy(lifetime context.Context, dial func(context.Context) (net.Conn, error)) (*grpc.ClientConn, error) {
	// A path stays out of the target, where it would be read as a URL.
	conn, err := grpc.NewClient("passthrough:///localhost",
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return dial(ctx) }),
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff: backoff.Config{BaseDelay: redialInterval, MaxDelay: redialInterval, Multiplier: 1}, MinConnectTimeout: connectTimeout,
		}),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxReply)))
	if err != nil {
		return nil, fmt.Errorf("make a gRPC client: %w", err)
	}
	context.AfterFunc(lifetime, func() { _ = conn.Close() })
	return conn, nil
}

// PluginRoot asks containerd where one of its plugins keeps its files, and returns "" if it does not tell.
func PluginRoot(ctx context.Context, conn *grpc.ClientConn, pluginType, id string) string {
	reply, _ := introspectionapi.NewIntrospectionClient(conn).Plugins(ctx, &introspectionapi.PluginsRequest{})
	for _, plugin := range reply.GetPlugins() {
		if plugin.GetType() == pluginType && plugin.GetID() == id {
			return plugin.GetExports()["root"]
		}
	}
	return ""
}

// SnapshotDirectory asks containerd for a writable layer, which it knows of while no process runs too. A
// snapshot that is no overlay, such as a block device, has no directory that could be sized.
func SnapshotDirectory(ctx context.Context, conn *grpc.ClientConn, namespace, snapshotter, key string) string {
	ctx = metadata.AppendToOutgoingContext(ctx, "containerd-namespace", namespace)
	reply, _ := snapshotsapi.NewSnapshotsClient(conn).Mounts(ctx, &snapshotsapi.MountsRequest{Snapshotter: snapshotter, Key: key})
	for _, mount := range reply.GetMounts() {
		if upper := UpperDirAmong(mount.GetOptions()); upper != "" {
			return upper
		}
	}
	return ""
}

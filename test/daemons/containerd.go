package daemons

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials/insecure"
	cri "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// Where containerd listens.
const (
	ContainerdSocket = "/run/containerd/containerd.sock"
	NRISocket        = "/var/run/nri/nri.sock"
)

// ContainerdConfigFile may be rewritten before a Restart.
const ContainerdConfigFile = "/run/containerd.toml"

// ContainerdConfig describes a containerd. Every field has a usable zero value.
type ContainerdConfig struct {
	// Root holds images and writable layers: /var/lib/containerd by default, or a directory on
	// another of the node's disks.
	Root string
	// UnpinnedSandbox leaves PauseImage without the mark by which CRI reports it as pinned.
	UnpinnedSandbox bool
	// TOML is appended to the configuration, which is of version 3. It can only add tables.
	TOML string
}

// Containerd is a containerd that serves CRI and NRI, with runc and the cgroupfs driver.
type Containerd struct {
	*Daemon
	// Runtime and Images outlast a restart. A call waits for the daemon, up to node.Patience
	// if its context has no deadline.
	Runtime cri.RuntimeServiceClient
	Images  cri.ImageServiceClient

	socket string
}

// Lowering oom_score_adj takes a capability that a build machine may lack. The opt plugin
// would write outside the node's own directories.
const containerdTOML = `version = 3
root = %q
disabled_plugins = ["io.containerd.internal.v1.opt"]

[plugins."io.containerd.cri.v1.images".pinned_images]
sandbox = %q

[plugins."io.containerd.cri.v1.runtime"]
restrict_oom_score_adj = true
disable_hugetlb_controller = true
disable_apparmor = true

[plugins."io.containerd.cri.v1.runtime".cni]
conf_dir = "/run/cni"

%s
`

// StartContainerd starts containerd with PauseImage and HogImage.
func StartContainerd(t testing.TB, n *nodetest.Node, config ContainerdConfig) *Containerd {
	t.Helper()
	c := startEmptyContainerd(t, n, config)
	c.loadBaseImages()
	return c
}

func (c *Containerd) loadBaseImages() {
	c.t.Helper()
	c.Load(Image{Name: PauseImage})
	c.Load(Image{Name: HogImage})
}

func startEmptyContainerd(t testing.TB, n *nodetest.Node, config ContainerdConfig) *Containerd {
	t.Helper()
	equip(t, n, "containerd")
	// No pod uses it, but without a network the runtime never reports itself ready.
	n.WriteFile("/run/cni/loopback.conflist", `{"cniVersion": "1.0.0", "name": "none", "plugins": [{"type": "loopback"}]}`)
	sandbox := PauseImage
	if config.UnpinnedSandbox {
		// containerd resolves this name to run the image, but compares it as it is to pin it.
		sandbox = strings.TrimSuffix(sandbox, ":latest")
	}
	n.WriteFile(ContainerdConfigFile, fmt.Sprintf(containerdTOML, cmp.Or(config.Root, "/var/lib/containerd"), sandbox, config.TOML))
	return launchContainerd(t, n, ContainerdSocket, "--config", ContainerdConfigFile)
}

func launchContainerd(t testing.TB, n *nodetest.Node, socket string, flags ...string) *Containerd {
	t.Helper()
	conn := dialCRI(t, n, socket)
	c := &Containerd{Runtime: cri.NewRuntimeServiceClient(conn), Images: cri.NewImageServiceClient(conn), socket: socket}
	c.Daemon = launch(t, n, node.Cmd(append([]string{"containerd"}, flags...)...), func() error {
		_, err := c.Runtime.Status(context.Background(), &cri.StatusRequest{}, grpc.WaitForReady(false))
		return err
	})
	c.await()
	return c
}

func dialCRI(t testing.TB, n *nodetest.Node, socket string) *grpc.ClientConn {
	t.Helper()
	const retry = 20 * time.Millisecond
	conn, err := grpc.NewClient("passthrough:///containerd",
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
			return n.Dial(ctx, "unix", socket)
		}),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff: backoff.Config{BaseDelay: retry, MaxDelay: retry, Multiplier: 1}, MinConnectTimeout: node.Patience(),
		}),
		grpc.WithDefaultCallOptions(grpc.WaitForReady(true)),
		grpc.WithUnaryInterceptor(withPatience))
	nodetest.Check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func withPatience(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	if _, ok := ctx.Deadline(); !ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, node.Patience())
		defer cancel()
	}
	return invoke(ctx, method, request, reply, conn, options...)
}

func (c *Containerd) ctr(args ...string) node.Command {
	return node.Command{Args: append([]string{"ctr", "--address", cmp.Or(c.socket, ContainerdSocket), "--namespace", "k8s.io"}, args...), Uncharged: true}
}

// Ctr runs ctr in CRI's namespace, and returns its output.
func (c *Containerd) Ctr(args ...string) string {
	c.t.Helper()
	return c.Node.Run(c.ctr(args...))
}

// Load imports an image, waits until CRI lists it, and returns its id.
func (c *Containerd) Load(image Image) string {
	c.t.Helper()
	return c.load(image)
}

// LoadPinned is Load for an image that CRI reports as pinned.
func (c *Containerd) LoadPinned(image Image) string {
	c.t.Helper()
	return c.load(image, "--label", "io.cri-containerd.pinned=pinned")
}

func (c *Containerd) load(image Image, flags ...string) string {
	c.t.Helper()
	archive, id := image.Archive(c.t)
	command := c.ctr(append(append([]string{"images", "import", "--local"}, flags...), "-")...)
	command.Stdin = bytes.NewReader(archive)
	c.Node.Run(command)
	nodetest.Eventually(c.t, func() error {
		if c.Image(image.Name).GetId() != id {
			return fmt.Errorf("CRI does not list %s as %s", image.Name, id)
		}
		return nil
	})
	return id
}

// Pull pulls what Registry.Push returned, and returns the image's id.
func (c *Containerd) Pull(reference string) string {
	c.t.Helper()
	reply, err := c.Images.PullImage(context.Background(), &cri.PullImageRequest{Image: &cri.ImageSpec{Image: reference}})
	nodetest.Check(c.t, err)
	return reply.GetImageRef()
}

// Image returns the image of a name or id, or nil if there is none.
func (c *Containerd) Image(reference string) *cri.Image {
	c.t.Helper()
	reply, err := c.Images.ImageStatus(context.Background(), &cri.ImageStatusRequest{Image: &cri.ImageSpec{Image: reference}})
	nodetest.Check(c.t, err)
	return reply.GetImage()
}

// HasImage reports whether there is an image of that name or id.
func (c *Containerd) HasImage(reference string) bool {
	c.t.Helper()
	return c.Image(reference) != nil
}

// ListImages returns every image.
func (c *Containerd) ListImages() []*cri.Image {
	c.t.Helper()
	reply, err := c.Images.ListImages(context.Background(), &cri.ListImagesRequest{})
	nodetest.Check(c.t, err)
	return reply.GetImages()
}

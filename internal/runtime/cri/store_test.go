package cri

import (
	"context"
	"errors"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"google.golang.org/grpc"
	criapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/evictd/evictd/internal/gc"
	"github.com/evictd/evictd/internal/runtime"
)

// fakeRuntime has none of containerd's own services, and can remove nothing.
type fakeRuntime struct {
	criapi.UnimplementedRuntimeServiceServer
	criapi.UnimplementedImageServiceServer
	sandboxes  []*criapi.PodSandbox
	containers []*criapi.Container
	images     []*criapi.Image
	// mute is the sandbox or container whose status cannot be had.
	mute atomic.Value
}

func (f *fakeRuntime) failure(id string) error {
	if f.mute.Load() == id {
		return errors.New("the shim does not answer")
	}
	return nil
}

func (f *fakeRuntime) PodSandboxStatus(_ context.Context, r *criapi.PodSandboxStatusRequest) (*criapi.PodSandboxStatusResponse, error) {
	return &criapi.PodSandboxStatusResponse{}, f.failure(r.GetPodSandboxId())
}

func (f *fakeRuntime) ContainerStatus(_ context.Context, r *criapi.ContainerStatusRequest) (*criapi.ContainerStatusResponse, error) {
	return &criapi.ContainerStatusResponse{}, f.failure(r.GetContainerId())
}

func (f *fakeRuntime) ListPodSandbox(context.Context, *criapi.ListPodSandboxRequest) (*criapi.ListPodSandboxResponse, error) {
	return &criapi.ListPodSandboxResponse{Items: f.sandboxes}, nil
}

func (f *fakeRuntime) ListContainers(context.Context, *criapi.ListContainersRequest) (*criapi.ListContainersResponse, error) {
	return &criapi.ListContainersResponse{Containers: f.containers}, nil
}

func (f *fakeRuntime) ListImages(context.Context, *criapi.ListImagesRequest) (*criapi.ListImagesResponse, error) {
	return &criapi.ListImagesResponse{Images: f.images}, nil
}

func (*fakeRuntime) Status(context.Context, *criapi.StatusRequest) (*criapi.StatusResponse, error) {
	return &criapi.StatusResponse{Info: map[string]string{"config": `{"sandboxImage": "infra"}`}}, nil
}

func (*fakeRuntime) ImageFsInfo(context.Context, *criapi.ImageFsInfoRequest) (*criapi.ImageFsInfoResponse, error) {
	on := func(path string) []*criapi.FilesystemUsage {
		return []*criapi.FilesystemUsage{{FsId: &criapi.FilesystemIdentifier{Mountpoint: path}}}
	}
	return &criapi.ImageFsInfoResponse{ImageFilesystems: on("/images"), ContainerFilesystems: on("/layers")}, nil
}

func (f *fakeRuntime) serve(t *testing.T) *Client {
	t.Helper()
	socket := filepath.Join(t.TempDir(), "s")
	listener, err := net.Listen("unix", socket)
	if err != nil {
		t.Fatal(err)
	}
	server := grpc.NewServer()
	criapi.RegisterRuntimeServiceServer(server, f)
	criapi.RegisterImageServiceServer(server, f)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	client, err := NewClient(t.Context(), socket, socket)
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func TestStoreOffersOnlyGarbage(t *testing.T) {
	const stopped, exited = criapi.PodSandboxState_SANDBOX_NOTREADY, criapi.ContainerState_CONTAINER_EXITED
	used := strings.Repeat("a", 64)
	store := Store{Settings: func() *runtime.Settings { return &runtime.Settings{Disposable: []string{"ci-*"}} }, Client: (&fakeRuntime{
		sandboxes: []*criapi.PodSandbox{
			{Id: "ready"}, {Id: "ready-empty"}, {Id: "empty", State: stopped},
			{Id: "ended", State: stopped, Metadata: &criapi.PodSandboxMetadata{Name: "ci-1"}},
			{Id: "kubelets", State: stopped, Labels: map[string]string{"io.kubernetes.pod.uid": "1"}},
			{Id: "protected", State: stopped, Annotations: map[string]string{"evictd/protected": "true"}},
			{Id: "kept", State: stopped, Labels: map[string]string{"evictd/disposable": "false"}},
		},
		containers: []*criapi.Container{
			{Id: "running", PodSandboxId: "ready", State: criapi.ContainerState_CONTAINER_RUNNING},
			{Id: "starting", PodSandboxId: "ready"}, {Id: "exited", PodSandboxId: "ready", State: exited},
			{Id: "never-started", PodSandboxId: "ended"}, {Id: "of-kubelet", PodSandboxId: "kubelets", State: exited, ImageRef: used},
		},
		images: []*criapi.Image{
			{Id: "sha256:" + used}, {Id: "pinned", Pinned: true}, {Id: "configured", RepoTags: []string{"docker.io/library/infra:latest"}},
			{Id: "by-name", RepoTags: []string{"rancher/mirrored-pause:3.6"}}, {Id: "unused", RepoTags: []string{"pause/app:pause"}},
		},
	}).serve(t)}
	inventory, err := store.Inventory(t.Context())
	if err != nil || inventory.ImageDirectory != "/images" || inventory.ContainerDirectory != "/layers" || !inventory.Kubelet {
		t.Fatalf("got %+v, %v", inventory, err)
	}

	var offered []string
	for _, dead := range inventory.Dead {
		offered = append(offered, dead.ID)
		if dead.Disposable != (dead.ID == "never-started") {
			t.Errorf("%s is disposable: %t", dead.ID, dead.Disposable)
		}
	}
	for _, image := range inventory.Images {
		if !image.InUse && !image.Pinned {
			offered = append(offered, image.ID)
		} else if err := store.RemoveImage(t.Context(), image); !errors.Is(err, errNotGarbage) {
			t.Errorf("removing %s: %v", image.ID, err)
		}
	}
	if want := []string{"empty", "never-started", "exited", "unused"}; !slices.Equal(offered, want) {
		t.Errorf("offered %q, want %q", offered, want)
	}
	for _, id := range []string{"running", "starting", "of-kubelet", "ready-empty", "ended", "protected"} {
		if err := store.RemoveContainer(t.Context(), gc.Container{ID: id}); !errors.Is(err, errNotGarbage) {
			t.Errorf("removing %s: %v", id, err)
		}
	}
}

func TestNoImageGoesWhileALiveContainerIsUnread(t *testing.T) {
	for mute, spared := range map[string]bool{"sandbox": true, "running": true, "exited": false} {
		fake := &fakeRuntime{
			sandboxes: []*criapi.PodSandbox{{Id: "sandbox"}}, images: []*criapi.Image{{Id: "image"}},
			containers: []*criapi.Container{
				{Id: "running", PodSandboxId: "sandbox", State: criapi.ContainerState_CONTAINER_RUNNING},
				{Id: "exited", PodSandboxId: "sandbox", State: criapi.ContainerState_CONTAINER_EXITED},
			},
		}
		store := Store{Client: fake.serve(t), ImagesOnly: true}
		want := func(when string, spared bool) {
			t.Helper()
			inventory, err := store.Inventory(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			image := inventory.Images[0]
			if err := store.RemoveImage(t.Context(), image); image.MaybeInUse != spared || errors.Is(err, errNotGarbage) != spared {
				t.Errorf("%s, %s: got %+v, %v", mute, when, image, err)
			}
		}
		fake.mute.Store(mute)
		want("never read", spared)
		fake.mute.Store("")
		want("read", false)
		fake.mute.Store(mute)
		store.Client.expire(mute)
		want("read before", false)
	}
}

func TestRuntimeWithoutEventsIsPolled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	calls := 0
	err := (&fakeRuntime{}).serve(t).Watch(ctx, func() {
		if calls++; calls == 3 {
			cancel()
		}
	})
	if calls < 3 {
		t.Errorf("the watch ended after %d calls: %v", calls, err)
	}
}

func TestVictimThatIsNoLongerDisposableIsNotRemoved(t *testing.T) {
	client := (&fakeRuntime{sandboxes: []*criapi.PodSandbox{{Id: "s", Metadata: &criapi.PodSandboxMetadata{Name: "job"}}}}).serve(t)
	for pattern, want := range map[string]bool{"job": true, "other": false} {
		env := runtime.Env{Settings: func() *runtime.Settings { return &runtime.Settings{Disposable: []string{pattern}} }}
		err := daemon{client, env}.Remove(t.Context(), runtime.Victim{Handle: runtime.Handle{ID: "s", Disposable: true}})
		if tried := err != nil; tried != want {
			t.Errorf("with the pattern %q: %v", pattern, err)
		}
	}
}

package kube

import (
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/evictd/evictd/internal/runtime"
)

// wantPlacement checks the paths after a list that succeeded or failed. An empty reason means that they are right.
func wantPlacement(t *testing.T, r *Runtime, listed bool, reason string) {
	t.Helper()
	_ = r.checkPlacement(t.Context(), r.env.Settings(), r.witnesses(), listed)
	if err := r.Status().Misplaced; (err == nil) != (reason == "") || !strings.Contains(fmt.Sprint(err), reason) {
		t.Errorf("got %v, want %q", err, reason)
	}
}

func TestRunningPodsTellAWrongPath(t *testing.T) {
	r := idleRuntime(t, neverAsked)
	root, hear := r.env.Settings().RootDir, r.podChanged(t.Context(), nil)
	if err := r.Status().Misplaced; !errors.Is(err, runtime.ErrNotSynced) {
		t.Errorf("before any check: %v", err)
	}
	wantPlacement(t, r, true, "") // An empty node.
	p := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{UID: "6f1c", Namespace: "a", Name: "b"}, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main"}}}}
	hear(watch.Modified, p)
	wantPlacement(t, r, true, "") // Its sandbox is being made.

	p.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "main", ContainerID: "containerd://1"}}
	hear(watch.Modified, p)
	wantPlacement(t, r, false, "no directory of the running pod a/b")
	check(t, os.MkdirAll(root+"/elsewhere/6f1c", 0o700))
	check(t, os.Symlink("elsewhere", root+"/pods"))
	wantPlacement(t, r, false, "") // The runtime is only down.
	wantPlacement(t, r, true, "no sandbox of the running pod a/b")
	wantPlacement(t, r, false, "no sandbox")
	if r.health.set(containerList, nil); r.checkImages() == nil {
		t.Error("images may be removed")
	}
	r.files["6f1c"] = files{}
	wantPlacement(t, r, true, "")

	// It ends between the two looks.
	clear(r.files)
	check(t, os.Remove(root+"/pods"))
	check(t, os.WriteFile(root+"/kubepods/pod6f1c/cgroup.events", []byte("populated 0\n"), 0o600))
	wantPlacement(t, r, true, "")
}

func TestKubeletsPathsTellAWrongOneOnAnEmptyNode(t *testing.T) {
	r, theirs := idleRuntime(t, neverAsked), t.TempDir()
	settings := r.env.Settings()
	settings.Kubelet.RootDir, settings.Kubelet.CRISocket = theirs, theirs+"/cri"
	wantPlacement(t, r, true, "correct --root-dir")
	settings.RootDir += "/link"
	if err := r.Status().Misplaced; !errors.Is(err, runtime.ErrNotSynced) {
		t.Errorf("a new path has the verdict %v", err)
	}
	check(t, os.Symlink(theirs, settings.RootDir))
	wantPlacement(t, r, false, "") // The runtime is down, and its socket gone.
	check(t, os.WriteFile(theirs+"/cri", nil, 0o600))
	wantPlacement(t, r, false, "correct --container-runtime-endpoint")
	settings.CRISocket, settings.Kubelet.ImageSocket = settings.RootDir+"/cri", theirs+"/cri"
	wantPlacement(t, r, true, "correct --image-service-endpoint")
	settings.ImageSocket = settings.CRISocket
	wantPlacement(t, r, true, "")
}

func TestMovedSocketDropsItsConnection(t *testing.T) {
	dir := t.TempDir()
	socket := &movableSocket{}
	var earlier net.Conn
	for _, path := range []string{dir + "/a", dir + "/b"} {
		listener, err := net.Listen("unix", path)
		check(t, err)
		t.Cleanup(func() { _ = listener.Close() })
		if socket.moveTo(path); earlier != nil && !errors.Is(earlier.Close(), net.ErrClosed) {
			t.Error("the connection to the other runtime is open")
		}
		earlier, err = socket.dial(t.Context())
		check(t, err)
		if socket.moveTo(path) || earlier.RemoteAddr().String() != path {
			t.Errorf("connected to %s, want %s", earlier.RemoteAddr(), path)
		}
	}
	check(t, earlier.Close())
}

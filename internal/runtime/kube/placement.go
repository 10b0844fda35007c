package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/evictd/evictd/internal/runtime"
	"github.com/evictd/evictd/internal/runtime/kubelet"
	"github.com/evictd/evictd/internal/sys/wait"
)

// fileCheckTimeout is how long a disk may take to say whether a directory exists.
const fileCheckTimeout = 2 * time.Second

// paths are where the agent looks for the pods' files.
type paths struct{ rootDir, criSocket, imageSocket string }

func pathsOf(s *runtime.Settings) paths { return paths{s.RootDir, s.CRISocket, s.ImageSocket} }

// placement says whether paths are the kubelet's. If they are not, the pod that fills a disk is unseen, and
// another would be evicted for it.
type placement struct {
	paths
	// err is nil unless something speaks against a path.
	err error
	// unlisted is what the runtime's last list lacked, which stands while the runtime is down.
	unlisted error
	// proven means that the runtime had the sandboxes of the running pods.
	proven bool
}

// misplaced is [runtime.Status.Misplaced].
func (r *Runtime) misplaced() error {
	if p := r.placement.Load(); p != nil && p.paths == pathsOf(r.env.Settings()) {
		return p.err
	}
	return runtime.ErrNotSynced
}

// witnesses returns the IDs of the pods for which a kubelet must have a directory, and its runtime a sandbox.
// Both come before the first container, and go after the last process.
func (r *Runtime) witnesses() (ids []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, p := range r.pods {
		if p.isWitness() {
			ids = append(ids, p.id)
		}
	}
	return ids
}

func (p *heldPod) isWitness() bool {
	return p.group != nil && !p.deleted && !p.pod.Terminating && slices.ContainsFunc(p.containers, func(c container) bool { return c.id != "" })
}

// stillRunning names one of those pods that has not ended meanwhile, or returns "".
func (r *Runtime) stillRunning(ids []string) (name string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, p := range r.pods {
		if !slices.Contains(ids, p.id) || !p.isWitness() {
			continue
		}
		// The least, so that each check gives the same reason.
		if empty, err := p.group.Empty(); err == nil && !empty && (name == "" || p.pod.String() < name) {
			name = p.pod.String()
		}
	}
	return name
}

// checkPlacement judges the paths after a list of the containers, which may have failed. The witnesses are from before it.
func (r *Runtime) checkPlacement(ctx context.Context, settings *runtime.Settings, witnesses []string, listed bool) error {
	next := &placement{paths: pathsOf(settings)}
	last := cmp.Or(r.placement.Load(), &placement{})
	if listed {
		next.unlisted = r.checkSandboxes(settings.CRISocket, witnesses)
	} else if last.criSocket == next.criSocket {
		next.unlisted = last.unlisted
	}
	// The pods outweigh the socket's identity, as it may be a proxy's.
	next.proven = listed && len(witnesses) > 0 && next.unlisted == nil || last.proven && last.paths == next.paths && !listed
	next.err = cmp.Or(r.unlessHung(ctx, func() error {
		err := cmp.Or(compareRoots(settings), r.checkDirectories(settings.RootDir, witnesses), compareImageSockets(settings))
		if err == nil && !next.proven {
			err = compareSockets(settings)
		}
		return err
	}), next.unlisted)

	r.placement.Store(next)
	switch was, is := last.err, next.err; {
	case is != nil && (was == nil || last.paths != next.paths):
		r.env.Log.Error("not ready, and evicting nobody for disk or inodes", "error", is)
	case is == nil && was != nil:
		r.env.Log.Info("ready, as the root directory and the CRI socket are the kubelet's")
	case last.paths == next.paths:
		return is
	}
	r.env.Monitor.Relayout()
	return next.err
}

func (r *Runtime) checkSandboxes(socket string, witnesses []string) error {
	r.mu.Lock()
	missing := slices.DeleteFunc(slices.Clone(witnesses), func(id string) bool {
		_, listed := r.files[id]
		return listed
	})
	r.mu.Unlock()
	if name := r.stillRunning(missing); name != "" {
		return fmt.Errorf("the runtime at %q is not the kubelet's: it has no sandbox of the running pod %s; set --container-runtime-endpoint", socket, name)
	}
	return nil
}

// unlessHung finds nothing wrong on a disk that hangs, and leaves one check at most stuck there.
func (r *Runtime) unlessHung(ctx context.Context, check func() error) error {
	if r.fileCheck != nil {
		if _, pending := r.fileCheck.Result(); pending != nil {
			return nil
		}
	}
	r.fileCheck = wait.Go(func() (error, error) { return check(), nil })
	ctx, cancel := context.WithTimeout(ctx, fileCheckTimeout)
	defer cancel()
	wrong, _ := r.fileCheck.Wait(ctx)
	return wrong
}

func (r *Runtime) checkDirectories(rootDir string, witnesses []string) error {
	missing := slices.DeleteFunc(slices.Clone(witnesses), func(id string) bool {
		_, err := os.Stat(filepath.Join(rootDir, "pods", id))
		return !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR)
	})
	if name := r.stillRunning(missing); name != "" {
		return fmt.Errorf("the root directory %q is not the kubelet's: it has no directory of the running pod %s; set --root-dir", rootDir, name)
	}
	return nil
}

// PathWarnings says which of the paths are known not to be the kubelet's, without a look at the pods.
func PathWarnings(settings *runtime.Settings) (warnings []string) {
	for _, err := range []error{compareRoots(settings), compareSockets(settings), compareImageSockets(settings)} {
		if err != nil {
			warnings = append(warnings, err.Error())
		}
	}
	return warnings
}

func compareRoots(s *runtime.Settings) error {
	return comparePaths("root directory", "--root-dir", s.RootDir, s.Kubelet.RootDir)
}

func compareSockets(s *runtime.Settings) error {
	return comparePaths("CRI socket", "--container-runtime-endpoint", s.CRISocket, s.Kubelet.CRISocket)
}

// compareImageSockets lets the runtime's own socket pass, which has the images whatever stands in front of it.
func compareImageSockets(s *runtime.Settings) error {
	if s.ImageSocket == s.CRISocket {
		return nil
	}
	return comparePaths("image socket", "--image-service-endpoint", s.ImageSocket, s.Kubelet.ImageSocket)
}

func comparePaths(what, flag, ours, theirs string) error {
	if theirs == "" {
		return nil
	}
	switch reaches, known := kubelet.Reaches(ours, theirs); {
	case reaches, !known:
		return nil
	case ours == kubelet.Local(theirs, ""):
		return fmt.Errorf("the kubelet's %s %q is not mounted where the agent runs; mount it at that path", what, ours)
	default:
		return fmt.Errorf("the %s %q is not the kubelet's, which is %q; correct %s, or leave it out", what, ours, theirs, flag)
	}
}

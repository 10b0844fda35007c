// Package hungfs mounts an empty FUSE filesystem in a node, and hangs it on demand.
//
// The server is in the test's process, so the kernel fails every stuck call when the
// test ends, however it ends.
package hungfs

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/test/node/nodetest"
)

// FS is a mounted filesystem.
type FS struct {
	device *os.File

	mu   sync.Mutex
	hung bool
	held []request
}

// Mount mounts a filesystem that answers until Hang is called.
func Mount(t testing.TB, n *nodetest.Node, target string) *FS {
	t.Helper()
	fd, err := unix.Open("/dev/fuse", unix.O_RDWR|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		nodetest.Skip(t, fmt.Errorf("open /dev/fuse: %w", err))
	}
	options := fmt.Sprintf("fd=%d,rootmode=40755,user_id=0,group_id=0,allow_other", fd)
	if err := n.Mount("hungfs", target, "fuse", 0, options); err != nil {
		t.Fatal(errors.Join(err, unix.Close(fd)))
	}
	// The device cannot be polled before it is mounted.
	f := &FS{device: os.NewFile(uintptr(fd), "/dev/fuse")}
	done := make(chan struct{})
	go func() {
		defer close(done)
		f.serve()
	}()
	t.Cleanup(func() {
		_ = f.device.Close()
		<-done
	})
	return f
}

// Hang makes the server take requests and not answer them. Not even SIGKILL ends a
// caller whose request has been taken.
func (f *FS) Hang() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.hung = true
}

// Resume answers the requests that are stuck, and those that follow.
func (f *FS) Resume() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, r := range f.held {
		f.answer(r)
	}
	f.hung, f.held = false, nil
}

// Stuck counts the calls that wait for an answer.
func (f *FS) Stuck() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.held)
}

func (f *FS) serve() {
	buffer := make([]byte, 64<<10)
	for {
		size, err := f.device.Read(buffer)
		if errors.Is(err, unix.ENOENT) { // The request was withdrawn.
			continue
		} else if err != nil {
			return
		}
		if r := parse(buffer[:size]); r.wantsAnswer() {
			f.take(r)
		}
	}
}

func (f *FS) take(r request) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.hung && r.opcode != opInit {
		f.held = append(f.held, r)
	} else {
		f.answer(r)
	}
}

func (f *FS) answer(r request) {
	_, _ = f.device.Write(r.reply()) // It fails only if the caller or the mount has gone.
}

package node

import (
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// capture collects what is written to a pipe. It does not wait for the end of the stream, which
// a daemon may hold open long after its parent has gone.
type capture struct {
	pipe syscall.RawConn

	mu   sync.Mutex
	text []byte
	eof  bool
}

// newCapture also returns the writing end, which the caller must close.
func newCapture() (*capture, *os.File, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	c := &capture{}
	if c.pipe, err = r.SyscallConn(); err != nil {
		r.Close()
		w.Close()
		return nil, nil, err
	}
	go func() {
		defer r.Close()
		_ = c.pipe.Read(c.drain)
	}()
	return c, w, nil
}

// drain takes what the pipe holds now, and reports whether it has ended.
func (c *capture) drain(fd uintptr) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	var chunk [16 << 10]byte
	for {
		count, err := unix.Read(int(fd), chunk[:])
		if count <= 0 {
			c.eof = err == nil
			return c.eof
		}
		c.text = append(c.text, chunk[:count]...)
	}
}

// String returns everything written before the call.
func (c *capture) String() string {
	if c == nil {
		return ""
	}
	_ = c.pipe.Control(func(fd uintptr) { c.drain(fd) }) // Closed only once it has been drained.
	c.mu.Lock()
	defer c.mu.Unlock()
	return string(c.text)
}

func (c *capture) ended() bool {
	if c == nil {
		return true
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.eof
}

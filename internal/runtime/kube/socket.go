package kube

import (
	"context"
	"net"
	"sync"
)

// movableSocket connects to a socket whose path can change, as when the kubelet's has been learned.
type movableSocket struct {
	mu   sync.Mutex
	path string
	// conn is the latest. gRPC holds one at a time, and dials again when that is closed.
	conn net.Conn
}

func (s *movableSocket) dial(ctx context.Context) (conn net.Conn, err error) {
	// A Unix socket connects or refuses at once.
	s.mu.Lock()
	defer s.mu.Unlock()
	s.conn, err = new(net.Dialer).DialContext(ctx, "unix", s.path)
	return s.conn, err
}

// moveTo reports whether the path is another.
func (s *movableSocket) moveTo(path string) (moved bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if moved = path != s.path; moved && s.conn != nil {
		_ = s.conn.Close() // gRPC may have done so already.
	}
	s.path = path
	return moved
}

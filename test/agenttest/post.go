package agenttest

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"strings"
	"syscall"

	"github.com/evictd/evictd/test/node/nodetest"
)

// Post sends a body to the socket as a user, and returns the answer. The agent sees
// a caller outside its PID namespace, which cannot become a pod.
func (a *Agent) Post(uid int, path, body string) (code int, answer string) {
	a.t.Helper()
	return a.Request(uid, http.MethodPost, path, body)
}

// Request is Post for any method.
func (a *Agent) Request(uid int, method, path, body string) (code int, answer string) {
	a.t.Helper()
	request, err := http.NewRequestWithContext(a.t.Context(), method, "http://evictd"+path, strings.NewReader(body))
	nodetest.Check(a.t, err)
	request.Header.Set("Content-Type", "application/json")
	conn, err := a.DialAs(uid)
	nodetest.Check(a.t, err)
	defer func() { _ = conn.Close() }()
	// A refusal may come before the whole body is sent. An http.Client would then report the write.
	_ = request.Write(conn)
	response, err := http.ReadResponse(bufio.NewReader(conn), request)
	nodetest.Check(a.t, err)
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	nodetest.Check(a.t, err)
	return response.StatusCode, string(text)
}

// DialAs connects to the socket as a user.
func (a *Agent) DialAs(uid int) (conn net.Conn, err error) {
	err = a.Node.Do(func() error {
		// The raw call changes this thread alone, which ends with Do.
		const unchanged = ^uintptr(0)
		if _, _, errno := syscall.RawSyscall(syscall.SYS_SETRESUID, unchanged, uintptr(uid), unchanged); errno != 0 {
			return errno
		}
		defer func() { _, _, _ = syscall.RawSyscall(syscall.SYS_SETRESUID, unchanged, 0, unchanged) }()
		conn, err = net.Dial("unix", Socket)
		return err
	})
	return conn, err
}

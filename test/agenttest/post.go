package agenttest

import (
	"context"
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
	client := http.Client{Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext:       func(context.Context, string, string) (net.Conn, error) { return a.dialAs(uid) },
	}}
	response, err := client.Post("http://evictd"+path, "application/json", strings.NewReader(body))
	nodetest.Check(a.t, err)
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	nodetest.Check(a.t, err)
	return response.StatusCode, string(text)
}

func (a *Agent) dialAs(uid int) (conn net.Conn, err error) {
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

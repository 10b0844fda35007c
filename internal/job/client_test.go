package job

import (
	"bufio"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
)

// agentThat listens on a socket, and handles one connection at a time.
func agentThat(t *testing.T, handle func(net.Conn)) *client {
	socket := filepath.Join(t.TempDir(), "s")
	listener, err := net.Listen("unix", socket)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			handle(conn)
			_ = conn.Close()
		}
	}()
	return newClient(socket)
}

func answering(answer string) func(net.Conn) {
	return func(conn net.Conn) {
		if request, err := http.ReadRequest(bufio.NewReader(conn)); err == nil {
			_, _ = io.Copy(io.Discard, request.Body)
			_, _ = io.WriteString(conn, answer)
		}
	}
}

func TestFailuresOfACall(t *testing.T) {
	hung := agentThat(t, func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) })
	hung.timeout = 20 * time.Millisecond
	for want, c := range map[string]struct {
		agent                    *client
		unavailable, unreachable bool
	}{
		"none is listening there":    {newClient(filepath.Join(t.TempDir(), "none")), true, true},
		"did not answer within 20ms": {hung, true, true},
		"EOF":                        {agentThat(t, answering("")), true, true},
		"not HTTP":                   {agentThat(t, answering("hello\n")), true, true},
		"not a whole JSON object":    {agentThat(t, answering("HTTP/1.0 200 OK\r\n\r\n{\"pod\":")), true, true},
		"is over 16777216 bytes":     {agentThat(t, answering(strings.Repeat("x", 2*maxAnswer))), true, true},
		"not yours":                  {agentThat(t, answering("HTTP/1.0 403 Forbidden\r\n\r\n{\"error\":\"not yours\"}\n")), false, false},
		"the agent answered 404 Not": {agentThat(t, answering("HTTP/1.0 404 Not Found\r\n\r\n404 page not found\n")), false, false},
		"the agent answered 500":     {agentThat(t, answering("HTTP/1.0 500 Oops\r\n\r\n")), true, false},
		"too many": {agentThat(t, func(conn net.Conn) { // It does not read the request.
			_, _ = io.WriteString(conn, "HTTP/1.1 503 Service Unavailable\r\n\r\n{\"error\":\"too many\"}\n")
		}), true, true},
	} {
		// More than a socket holds.
		_, err := c.agent.post("/v1/pods", make(object, 1<<20))
		if err == nil || !strings.Contains(err.Error(), want) || unavailable(err) != c.unavailable || unreachable(err) != c.unreachable {
			t.Errorf("%s: got %v; unavailable %t, unreachable %t", want, err, unavailable(err), unreachable(err))
		}
	}
}

// The stand-in for the agent allocates too, so only what is allocated beneath awaitTurn is counted.
func TestWaitingMakesNoGarbage(t *testing.T) {
	defer func(rate int) { runtime.MemProfileRate = rate }(runtime.MemProfileRate)
	runtime.MemProfileRate = 1
	const rounds = 300
	asked := 0
	agent := agentThat(t, func(conn net.Conn) {
		place := `{"granted":false,"place":2,"of":9,"hold":"order","why":"others are first","arrived":7,"askAgainNanoseconds":1}`
		if asked++; asked == rounds {
			place = `{"granted":true}`
		}
		answering("HTTP/1.0 200 OK\r\n\r\n" + place + "\n")(conn)
	})
	before := allocationsBeneath(".awaitTurn")
	if ticket, err := newWaiter(&Order{waitLimit: Forever, Strict: true}, agent).awaitTurn(); ticket == "" || err != nil {
		t.Fatalf("no ticket: %v", err)
	}
	if count := allocationsBeneath(".awaitTurn") - before; count == 0 || count > rounds/4 {
		t.Errorf("%d allocations in %d rounds; want only those of the first and of two messages", count, rounds)
	}
}

func allocationsBeneath(function string) (count int64) {
	runtime.GC()
	runtime.GC() // The profile is two collections behind.
	n, _ := runtime.MemProfile(nil, true)
	records := make([]runtime.MemProfileRecord, 2*n+100)
	n, _ = runtime.MemProfile(records, true)
	for _, record := range records[:n] {
		for frames, more := runtime.CallersFrames(record.Stack()), true; more; {
			var frame runtime.Frame
			if frame, more = frames.Next(); strings.HasSuffix(frame.Function, function) {
				count += record.AllocObjects
				break
			}
		}
	}
	return count
}

func TestCommandIsFoundAsTheLibraryFindsIt(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := errors.Join(os.MkdirAll("a/tool", 0o755), os.Mkdir("b", 0o755), os.WriteFile("b/tool", nil, 0o755),
		os.WriteFile("a/text", nil, 0o644), os.WriteFile("here", nil, 0o755)); err != nil {
		t.Fatal(err)
	}
	for _, directories := range []string{"", ":", "a:b", "a::/no/such", "b/tool", "b/"} {
		t.Setenv("PATH", directories)
		for _, name := range []string{"", ".", "..", "tool", "text", "here", "./here", "a/text", "a/tool", "a/none"} {
			want, wantErr := exec.LookPath(name)
			got, err := lookPath(name)
			if wantErr = errors.Unwrap(wantErr); wantErr == nil || errors.Is(wantErr, exec.ErrDot) {
				if got != want || err != nil {
					t.Errorf("%q in %q is %q (%v), want %q", name, directories, got, err, want)
				}
			} else if err == nil || err.Error() != wantErr.Error() {
				t.Errorf("%q in %q gives %v, want %v", name, directories, err, wantErr)
			}
		}
	}
}

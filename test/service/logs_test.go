//go:build guest

package service

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"sync/atomic"

	"github.com/evictd/evictd/test/node/nodetest"
)

// serveDocker answers as a Docker 23 with one container, since the guest has no Docker. What is tested is what the
// sandbox lets the agent do to the files.
func (s installed) serveDocker(socket, id string, root *atomic.Value) {
	listener, err := net.Listen("unix", socket)
	nodetest.Check(s, err)
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Api-Version", "1.42")
		switch path := r.URL.Path; {
		case strings.HasSuffix(path, "/info"):
			_, _ = fmt.Fprintf(w, `{"DockerRootDir": %q, "Driver": "overlay2"}`, root.Load())
		case strings.HasSuffix(path, "/containers/json"):
			_, _ = fmt.Fprintf(w, `[{"Id": %q, "Names": ["/chatty"], "State": "exited"}]`, id)
		case strings.HasSuffix(path, "/events"):
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		case strings.HasSuffix(path, "/images/json"):
			_, _ = fmt.Fprint(w, "[]")
		default:
			_, _ = fmt.Fprint(w, "{}")
		}
	})}
	go func() { _ = server.Serve(listener) }()
	s.Cleanup(func() { _ = server.Close() })
}

func testLogsAreTrimmedFromTheSandbox(s installed) {
	const socket, settings = "/run/test-docker.sock", "runtime: [docker]\ndockerEndpoints: [unix:///run/test-docker.sock]\ntrimContainerLogs: 64Ki\n"
	id, line := strings.Repeat("a", 64), `{"log":"`+strings.Repeat("x", 1000)+`\n","stream":"stdout"}`+"\n"
	path := "/var/lib/docker/containers/" + id + "/" + id + "-json.log"
	s.write(path, strings.Repeat(line, 3000))
	s.Cleanup(func() { nodetest.Check(s, os.RemoveAll("/var/lib/docker")) })
	log, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	nodetest.Check(s, err)
	defer log.Close()
	_, err = log.WriteString(line[:100]) // As a full disk leaves it.
	nodetest.Check(s, err)

	var root atomic.Value
	root.Store("/var/lib/docker")
	s.serveDocker(socket, id, &root)
	s.write(dropIn, settings+"evictionHard: {nodefs.available: 99%}")
	s.systemctl("restart", unitName)
	s.await("trimmed a log", s.agentLog)

	// The copy at the top of the file follows, and is all that is left once the file is closed.
	_, err = log.WriteString(`{"log":"next\n","stream":"stdout"}` + "\n")
	nodetest.Check(s, err)
	s.await("next", func() string { return s.read(path)[:100<<10] })
	nodetest.Check(s, log.Close())
	nodetest.Eventually(s, func() error {
		if size := len(s.read(path)); size > 100<<10 {
			return fmt.Errorf("the log has %d bytes", size)
		}
		return nil
	})
	if warnings := fmt.Sprint(s.status().Warnings); strings.Contains(warnings, "log") {
		s.Errorf("the warnings are %s", warnings)
	}

	root.Store("/opt")
	s.write(dropIn, settings)
	s.systemctl("restart", unitName)
	s.await("no log in /opt can be trimmed", func() string { return fmt.Sprint(s.status().Warnings) })
}

package daemons

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// Engine is Docker or Podman. State, Inspect, InspectImage, HasImage and WaitState ask its
// API, and so start no process. The rest run its real command. A container is named by its name or id.
type Engine struct {
	*Daemon
	// Name is "docker" or "podman".
	Name string
	// Socket serves the Docker API.
	Socket string
	// Root holds images, writable layers, logs and volumes.
	Root string
	// Containerd is the one beneath Docker, and nil for Podman.
	Containerd *Containerd

	client node.Command
}

func (e *Engine) start(daemon *Daemon) *Engine {
	daemon.t.Helper()
	e.Daemon = daemon
	e.await()
	e.Load(Image{Name: HogImage})
	return e
}

func (e *Engine) ping() error {
	_, err := e.get("/_ping")
	return err
}

func (e *Engine) get(path string) ([]byte, error) {
	return fetch(e.Node.HTTPClient("unix", e.Socket), "http://engine"+path)
}

// Command returns the docker or podman command with the arguments, for Node.Start.
func (e *Engine) Command(args ...string) node.Command {
	command := e.client
	command.Args, command.Env = append([]string{e.Name}, args...), slices.Clone(command.Env)
	return command
}

// CLI runs docker or podman, and returns its output without the space around it.
func (e *Engine) CLI(args ...string) string {
	e.t.Helper()
	output, err := e.TryCLI(args...)
	nodetest.Check(e.t, err)
	return output
}

// TryCLI is CLI for a command that may fail. The error quotes its standard error.
func (e *Engine) TryCLI(args ...string) (string, error) {
	output, err := e.Node.Node.Run(e.Command(args...))
	return strings.TrimSpace(output), err
}

// Run is "run --detach --network none" with the arguments. It returns the container's id.
func (e *Engine) Run(args ...string) string {
	e.t.Helper()
	return e.CLI(append([]string{"run", "--detach", "--network", "none"}, args...)...)
}

// Load loads an image, and returns its id. On Docker it then has no RepoDigests.
func (e *Engine) Load(image Image) string {
	e.t.Helper()
	archive, id := image.Archive(e.t)
	command := e.Command("load", "--quiet")
	command.Stdin = bytes.NewReader(archive)
	e.Node.Run(command)
	return id
}

// Pull pulls what Registry.Push returned, and returns the image's id.
func (e *Engine) Pull(reference string) string {
	e.t.Helper()
	e.CLI("pull", "--quiet", reference)
	var image struct{ ID string }
	e.InspectImage(reference, &image)
	return image.ID
}

// HasImage reports whether there is an image of that name or id.
func (e *Engine) HasImage(reference string) bool {
	e.t.Helper()
	return e.InspectImage(reference, &struct{}{})
}

// InspectImage decodes what the API says of an image, and reports whether it exists.
func (e *Engine) InspectImage(reference string, into any) bool {
	e.t.Helper()
	return e.decode("/images/"+reference+"/json", into)
}

// Inspect decodes what the API says of a container, and reports whether it exists.
func (e *Engine) Inspect(container string, into any) bool {
	e.t.Helper()
	return e.decode("/containers/"+container+"/json", into)
}

func (e *Engine) decode(path string, into any) (found bool) {
	e.t.Helper()
	var body []byte
	// Podman answers 500 for what is just being removed.
	nodetest.Eventually(e.t, func() (err error) {
		body, err = e.get(path)
		if found = err == nil; errors.Is(err, errNotFound) {
			return nil
		}
		return err
	})
	if found {
		nodetest.Check(e.t, json.Unmarshal(body, into))
	}
	return found
}

// State returns a container's status, such as "running", "paused" or "exited", or Gone.
func (e *Engine) State(container string) string {
	e.t.Helper()
	var details struct{ State struct{ Status string } }
	if !e.Inspect(container, &details) {
		return Gone
	}
	return details.State.Status
}

// WaitState waits until State returns state.
func (e *Engine) WaitState(container, state string) {
	e.t.Helper()
	waitState(e.t, container, state, e.State)
}

// WaitOutput waits for text on a container's standard output.
func (e *Engine) WaitOutput(container, text string) {
	e.t.Helper()
	waitOutput(e.t, container, text, func() (string, error) {
		// Each line is framed whole, so the frames do not hide the text.
		output, err := e.get("/containers/" + container + "/logs?stdout=true")
		return string(output), err
	})
}

package docker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/client"
)

// maxAnswer bounds what is read of an answer. A list takes about 2 KiB for each container.
const maxAnswer = 64 << 20

// errUnreachable marks a call that got no answer.
var errUnreachable = errors.New("the daemon does not answer")

// get decodes the answer for a path of Docker's API, such as "/containers/json", in the newest version that both
// sides know. The caller escapes what it puts in the path, and the query may be nil.
//
// Give it a struct of only the fields that are needed. The client's own types refuse values that older daemons
// send, such as a range of exposed ports (https://github.com/moby/moby/issues/51537).
//
// Tell its errors apart with [errdefs.IsNotFound] and [isUnreachable].
func (d *daemon) get(ctx context.Context, path string, query url.Values, into any) error {
	if len(query) > 0 {
		path += "?" + query.Encode()
	}
	_, err := d.call(ctx, http.MethodGet, "/v"+client.MaxAPIVersion+path, into)
	return err
}

// call takes a path with a version, which [negotiator] corrects if it is one of Docker's API.
func (d *daemon) call(ctx context.Context, method, path string, into any) (status int, err error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://"+client.DummyHost+path, http.NoBody)
	if err != nil {
		return 0, err
	}
	response, err := d.transport.RoundTrip(request)
	if err != nil {
		return 0, fmt.Errorf("%w: %w", errUnreachable, err)
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer+1))
	switch status = response.StatusCode; {
	case err != nil:
		return status, fmt.Errorf("%w: %w", errUnreachable, err)
	case len(body) > maxAnswer:
		return status, fmt.Errorf("the answer is longer than %d MiB", maxAnswer>>20)
	case status == http.StatusOK:
		return status, json.Unmarshal(body, into)
	case status == http.StatusNoContent, status == http.StatusNotModified:
		return status, nil
	case status == http.StatusNotFound:
		return status, errdefs.ErrNotFound
	}
	var failure struct{ Message string }
	_ = json.Unmarshal(body, &failure) // The status says enough otherwise.
	return status, fmt.Errorf("%s: %.300s", response.Status, failure.Message)
}

// isUnreachable reports whether a call, by [daemon.get] or by the client, got no answer.
func isUnreachable(err error) bool {
	return errors.Is(err, errUnreachable) || client.IsErrConnectionFailed(err)
}

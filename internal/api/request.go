package api

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"

	"github.com/evictd/evictd/internal/sys/apierror"
	"github.com/evictd/evictd/internal/sys/peer"
)

const (
	maxBody = 256 << 10
	// maxValues bounds what a body decodes into, since the three bytes "{}," make a whole
	// container. It does not bind an admin: a gate passes on every port of a published range.
	maxValues = 1024
)

type request struct {
	*http.Request
	caller peer.Caller
}

func badRequest(format string, args ...any) error {
	return apierror.New(http.StatusBadRequest, format, args...)
}

func (r request) decode(into any) error {
	body, err := io.ReadAll(io.LimitReader(r.Body, maxBody+1))
	switch {
	case len(body) > maxBody:
		return apierror.New(http.StatusRequestEntityTooLarge, "the request body is over %d bytes", maxBody)
	// Each value of a list or object but the first follows a comma.
	case bytes.Count(body, []byte(",")) >= maxValues && !r.caller.Admin():
		return apierror.New(http.StatusRequestEntityTooLarge, "the request body has over %d values", maxValues)
	case err == nil:
		decoder := json.NewDecoder(bytes.NewReader(body))
		decoder.DisallowUnknownFields()
		if err = decoder.Decode(into); err == nil && len(bytes.Trim(body[decoder.InputOffset():], " \t\r\n")) > 0 {
			err = errors.New("there is more after the JSON value")
		}
	}
	if err != nil {
		return badRequest("request body: %.512s", err)
	}
	return nil
}

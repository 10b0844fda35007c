// Package apierror has the error that carries its HTTP status to the caller of the socket.
package apierror

import (
	"errors"
	"fmt"
	"net/http"
)

// ErrForbidden is wrapped by what a caller may not do.
var ErrForbidden = New(http.StatusForbidden, "not allowed")

// Error is the body of any answer but 200.
type Error struct {
	Code    int    `json:"-"`
	Message string `json:"error"`
}

func (e *Error) Error() string { return e.Message }

// New returns an error that is answered with the status code.
func New(code int, format string, args ...any) error {
	return &Error{code, fmt.Sprintf(format, args...)}
}

// Code returns the status for an error. One that carries none is the agent's own failure.
func Code(err error) int {
	if coded, ok := errors.AsType[*Error](err); ok {
		return coded.Code
	}
	return http.StatusServiceUnavailable
}

package daemons

import (
	"errors"
	"fmt"
	"io"
	"net/http"
)

var errNotFound = errors.New("not found")

// fetch returns the body of a GET. Any status but 200 is an error.
func fetch(client *http.Client, url string) ([]byte, error) {
	response, err := client.Get(url)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	switch response.StatusCode {
	case http.StatusOK:
		return body, err
	case http.StatusNotFound:
		return nil, fmt.Errorf("GET %s: %w", url, errNotFound)
	default:
		return nil, fmt.Errorf("GET %s: %s: %s", url, response.Status, body)
	}
}

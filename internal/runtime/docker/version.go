package docker

import (
	"net/http"
	"regexp"
	"sync/atomic"

	"github.com/moby/moby/client"
	"github.com/moby/moby/client/pkg/versions"
)

var (
	versionPrefix = regexp.MustCompile(`^/v1\.\d+/`)
	versionNumber = regexp.MustCompile(`^1\.\d{1,4}$`)
)

// negotiator sends each request in the newest version of the API that the daemon and the client both know. The
// client negotiates only once, and Docker 29 refuses the version that Docker 20.10 speaks.
//
// A daemon names its version in every answer, even a refusal (dockerd's daemon/server/middleware/version.go).
type negotiator struct {
	next http.RoundTripper
	// version is a string, once a daemon has answered.
	version atomic.Value
}

func (n *negotiator) RoundTrip(request *http.Request) (*http.Response, error) {
	used, _ := n.version.Load().(string)
	response, err := n.next.RoundTrip(inVersion(request, used))
	if err != nil {
		return nil, err
	}
	offered := response.Header.Get("Api-Version")
	if !versionNumber.MatchString(offered) {
		return response, nil
	}
	if versions.GreaterThan(offered, client.MaxAPIVersion) {
		offered = client.MaxAPIVersion
	}
	n.version.Store(offered)
	// A daemon refuses a version with 400, before it does anything.
	if offered == used || response.StatusCode != http.StatusBadRequest || !versionPrefix.MatchString(request.URL.Path) {
		return response, nil
	}
	again := inVersion(request, offered)
	if request.GetBody != nil {
		again.Body, err = request.GetBody()
	}
	_ = response.Body.Close()
	if err != nil {
		return nil, err
	}
	return n.next.RoundTrip(again)
}

// inVersion returns a copy of the request, with the version in its path replaced unless that is empty.
func inVersion(request *http.Request, version string) *http.Request {
	request = request.Clone(request.Context())
	if address := request.URL; version != "" {
		address.Path = versionPrefix.ReplaceAllLiteralString(address.Path, "/v"+version+"/")
		address.RawPath = versionPrefix.ReplaceAllLiteralString(address.RawPath, "/v"+version+"/")
	}
	return request
}

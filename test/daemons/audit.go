package daemons

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/evictd/evictd/test/node/nodetest"
)

const auditLog = clusterDir + "audit.log"

const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - level: None
    users: [admin, controllers, "system:anonymous", "system:apiserver", "system:kube-scheduler", "system:node:` + NodeName + `"]
  - level: Metadata
`

// Request is one request that the API server has answered.
type Request struct {
	Received time.Time
	// Verb is as in RBAC: "watch", "patch" and so on.
	Verb string
	// Resource is like "pods" or "pods/eviction". URI has the query too.
	Resource, Name, URI string
	Code                int
}

// Requests returns what a ServiceAccount has asked of the API server, across its restarts, in
// the order of the answers. A watch counts once, when it begins.
func (c *Cluster) Requests(namespace, account string) []Request {
	c.t.Helper()
	var requests []Request
	seen := map[string]bool{}
	for line := range strings.Lines(c.Node.ReadFile(auditLog)) {
		if !strings.HasSuffix(line, "\n") {
			break // Still being written.
		}
		var event struct {
			AuditID, Verb, RequestURI string
			RequestReceivedTimestamp  time.Time
			User                      struct{ Username string }
			ObjectRef                 struct{ Resource, Subresource, Name string }
			ResponseStatus            struct{ Code int }
		}
		nodetest.Check(c.t, json.Unmarshal([]byte(line), &event))
		if event.User.Username != "system:serviceaccount:"+namespace+":"+account || seen[event.AuditID] {
			continue
		}
		seen[event.AuditID] = true
		requests = append(requests, Request{
			Received: event.RequestReceivedTimestamp, Verb: event.Verb,
			Resource: strings.TrimSuffix(event.ObjectRef.Resource+"/"+event.ObjectRef.Subresource, "/"),
			Name:     event.ObjectRef.Name, URI: event.RequestURI, Code: event.ResponseStatus.Code,
		})
	}
	return requests
}

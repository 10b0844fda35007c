package resident

import (
	"bytes"
	"slices"
)

// needs says which packages an eviction may run before its victim is dead. The first prefix that matches
// decides. Of the rest, the standard library is needed and other modules are not.
var needs = []struct {
	needed   bool
	prefixes []string
}{
	{false, []string{
		own + "internal/cli", own + "internal/cluster", own + "internal/job", own + "internal/proposal", own + "internal/usage",
		own + "internal/inspect", own + "internal/sys/document", own + "internal/sys/draw",
		"crypto", "vendor/", "net/http.http2", "net/http.(*http2", "net/http/", "mime", "go/", "text/", "database/", "flag.", "encoding/asn1", "encoding/xml",
	}},
	{true, []string{
		own, "golang.org/x/sys/", "golang.org/x/sync/", "github.com/prometheus/client_golang/prometheus.", "github.com/moby/sys/mountinfo",
		"github.com/opencontainers/runc/libcontainer/system", "github.com/beorn7/", "github.com/cespare/", "github.com/google/uuid", "github.com/euank/go-kmsg-parser/",
		"github.com/prometheus/procfs.Proc.", "github.com/prometheus/procfs.FS.Proc", "github.com/prometheus/procfs/internal/",
		"k8s.io/apimachinery/pkg/api/resource", "k8s.io/apimachinery/pkg/util/wait", "k8s.io/apimachinery/pkg/util/runtime", "k8s.io/utils/clock",
	}},
}

const own = "github.com/evictd/evictd/"

// needed takes the name of a function, and the prefixes of further ones that are needed.
func needed(name []byte, also []string) bool {
	// The compiler names a type's comparison after the type.
	name = bytes.TrimPrefix(name, []byte("type:.eq."))
	begins := func(prefix string) bool { return len(name) >= len(prefix) && string(name[:len(prefix)]) == prefix }
	if slices.ContainsFunc(also, begins) {
		return true
	}
	for _, rule := range needs {
		if slices.ContainsFunc(rule.prefixes, begins) {
			return rule.needed
		}
	}
	// A module's path begins with a host's name. What the compiler generates begins with "type:" or "go:".
	untilPath, _, _ := bytes.Cut(name, []byte("["))
	host, _, hasPath := bytes.Cut(untilPath, []byte("/"))
	return !hasPath || !bytes.Contains(host, []byte(".")) || bytes.Contains(host, []byte(":"))
}

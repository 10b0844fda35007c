package agenttest

import (
	"encoding/json"
	"regexp"
	"testing"

	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// Usage is what "evictd du -o json" prints of one filesystem.
type Usage struct {
	Mount            string
	Used, UsedInodes int64
	Owners           []Owner
	Warnings         []string

	t testing.TB
}

// Owner is one row of it.
type Owner struct {
	Kind, Name, State, Path, Writer, Remedy, Advice string
	Bytes, Inodes                                   int64
	Growth, Reclaimable                             *int64
	Parts                                           map[string]int64
}

// Du runs "evictd du" as root.
func Du(t testing.TB, n *nodetest.Node, args ...string) Usage {
	t.Helper()
	return ParseUsage(t, n.Run(DuCommand(args...)))
}

// DuCommand asks for JSON.
func DuCommand(args ...string) node.Command {
	return node.Cmd(append([]string{"evictd", "du", "-o", "json"}, args...)...)
}

var hash = regexp.MustCompile(`[0-9a-f]{32}`)

// ParseUsage wants one filesystem, whose rows add up, and have no hash in their names.
func ParseUsage(t testing.TB, text string) Usage {
	t.Helper()
	var report struct {
		Filesystems []Usage
		Warnings    []string
	}
	nodetest.Check(t, json.Unmarshal([]byte(text), &report))
	if len(report.Filesystems) != 1 {
		t.Fatalf("want one filesystem:\n%s", text)
	}
	u := report.Filesystems[0]
	u.t, u.Warnings = t, report.Warnings
	var sum int64
	for _, o := range u.Owners {
		if sum += o.Bytes; hash.MatchString(o.Name) {
			t.Errorf("a row is named %q", o.Name)
		}
	}
	if sum != u.Used {
		t.Errorf("the rows add up to %d, not %d", sum, u.Used)
	}
	return u
}

// Find returns the row of a kind and a name, or an empty one.
func (u Usage) Find(kind, name string) Owner {
	for _, o := range u.Owners {
		if o.Kind == kind && o.Name == name {
			return o
		}
	}
	return Owner{}
}

// Want returns a row, which must have so many mebibytes, and less than half a one more.
func (u Usage) Want(kind, name string, mebibytes int64) Owner {
	u.t.Helper()
	o := u.Find(kind, name)
	if excess := o.Bytes - mebibytes*node.MiB; o.Kind == "" || excess < 0 || excess >= node.MiB/2 {
		u.t.Fatalf("want %s %q with %d MiB, got %d bytes", kind, name, mebibytes, o.Bytes)
	}
	return o
}

// Frees returns the whole mebibytes that are reclaimable, or -1 if that is unknown.
func (o Owner) Frees() int64 {
	if o.Reclaimable == nil {
		return -1
	}
	return *o.Reclaimable / node.MiB
}

package daemons

import (
	"encoding/json"
	"fmt"
	"net/url"
	"testing"

	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

const (
	prometheusAddress = "127.0.0.1:9090"
	prometheusHome    = "/run/prometheus"
)

// Prometheus is a Prometheus server on a node's loopback.
type Prometheus struct{ *Daemon }

// StartPrometheus starts Prometheus with the text of its configuration. Its data are in the
// node's memory. It takes 5 s more to notice its targets.
func StartPrometheus(t testing.TB, n *nodetest.Node, config string) Prometheus {
	t.Helper()
	equip(t, n, "prometheus", "promtool")
	n.WriteFile(prometheusHome+"/config.yaml", config)
	p := Prometheus{launch(t, n, node.Cmd("prometheus", "--config.file="+prometheusHome+"/config.yaml",
		"--storage.tsdb.path="+prometheusHome+"/data", "--web.listen-address="+prometheusAddress), func() error {
		_, err := fetch(n.HTTPClient("tcp", prometheusAddress), "http://prometheus/-/ready")
		return err
	})}
	p.await()
	return p
}

// Get decodes the data of an answer of the API, at a path beneath /api/v1/.
func (p Prometheus) Get(path string, query url.Values, data any) error {
	body, err := fetch(p.Node.HTTPClient("tcp", prometheusAddress), "http://prometheus/api/v1/"+path+"?"+query.Encode())
	if err != nil {
		return err
	}
	if err := json.Unmarshal(body, &struct{ Data any }{data}); err != nil {
		return fmt.Errorf("decode %s: %w", path, err)
	}
	return nil
}

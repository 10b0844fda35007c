package manifest

import (
	"bytes"
	"os"
	"strings"
	"testing"
)

func FuzzRead(f *testing.F) {
	example, err := os.ReadFile("testdata/pod.yaml")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(example)
	f.Add([]byte(named + "spec: {hostNetwork: true, containers: [{name: a, ports: [{containerPort: 80}], resources: {limits: {memory: 1Gi}}}]}"))
	f.Add([]byte(named + "spec: {resources: {limits: {memory: 8Ei}}, overhead: {memory: 1}, initContainers: [&a {restartPolicy: Always}], containers: [*a, null]}"))
	f.Add([]byte(`{"apiVersion":"v1","kind":"Pod","metadata":{"generateName":"a-"},"spec":{"containers":[{"ports":[null]}]}}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		c, err := Read("pod.yaml", bytes.NewReader(text))
		switch {
		case err != nil:
			if !strings.HasPrefix(err.Error(), "pod.yaml") {
				t.Errorf("the error does not name the file: %v", err)
			}
		case c.Name == "" || len(c.Name) > 253 || c.Namespace == "" || len(c.Containers) == 0:
			t.Errorf("accepted a pod that has no proper name or no container: %+v", c)
		case min(c.Requests.Memory, c.Requests.EphemeralStorage, c.Limits.Memory, c.Limits.EphemeralStorage, int64(c.GracePeriod)) < 0:
			t.Errorf("accepted a negative amount: %+v", c)
		}
	})
}

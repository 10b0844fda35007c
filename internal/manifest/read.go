// Package manifest turns a Kubernetes Pod into the pod that admission judges.
package manifest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"reflect"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/evictd/evictd/admission"
	"github.com/evictd/evictd/internal/sys/document"
)

// Read parses one Pod manifest, in YAML or JSON. Errors begin with name.
func Read(name string, r io.Reader) (admission.Candidate, error) {
	root, err := document.Read(name, r)
	if err != nil {
		return admission.Candidate{}, err
	}
	if err := checkKind(root); err != nil {
		return admission.Candidate{}, err
	}
	value, err := convert(root, reflect.TypeFor[corev1.Pod]())
	if err != nil {
		return admission.Candidate{}, err
	}
	var p corev1.Pod
	if err := recode(value, &p); err != nil {
		return admission.Candidate{}, fmt.Errorf("%s: %w", name, err)
	}
	if err := cmp.Or(validate(root, &p), validateContainers(root.Get("spec"), &p)); err != nil {
		return admission.Candidate{}, err
	}
	return candidateOf(&p), nil
}

func recode(from, into any) error {
	data, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, into)
}

func checkKind(root *document.Node) error {
	if root.Kind == document.Null {
		return root.Errorf("empty; expected a Pod manifest")
	}
	if err := root.Expect(document.Map); err != nil {
		return err
	}
	for _, want := range [][2]string{{"kind", "Pod"}, {"apiVersion", "v1"}} {
		switch n := root.Get(want[0]); {
		case n.Kind == document.Null:
			return n.Errorf("missing; expected %q", want[1])
		case n.Text != want[1]:
			return n.Errorf("expected %q, found %.80q; only a single Pod can be judged", want[1], n.Text)
		}
	}
	return nil
}

// validate checks the values that bear on the verdict, and leaves the rest to the API server.
func validate(root *document.Node, p *corev1.Pod) error {
	metadata, spec := root.Get("metadata"), root.Get("spec")
	switch name := nameOf(p); {
	case name == "":
		return metadata.Get("name").Errorf("missing")
	case len(validation.IsDNS1123Subdomain(name)) > 0:
		return metadata.Get("name").Errorf("%.80q is not a pod name: use up to 253 lower-case letters, digits, hyphens and dots", name)
	case p.Namespace != "" && len(validation.IsDNS1123Label(p.Namespace)) > 0:
		return metadata.Get("namespace").Errorf("%.80q is not a namespace: use up to 63 lower-case letters, digits and hyphens", p.Namespace)
	case len(p.Spec.Containers) == 0:
		return spec.Get("containers").Errorf("a pod needs at least one container")
	case p.Spec.TerminationGracePeriodSeconds != nil && *p.Spec.TerminationGracePeriodSeconds < 0:
		return spec.Get("terminationGracePeriodSeconds").Errorf("%d is negative", *p.Spec.TerminationGracePeriodSeconds)
	}
	// Kubernetes reserves the prefix, so any other such class is a mistake.
	if class := p.Spec.PriorityClassName; strings.HasPrefix(class, "system-") && systemPriorities[class] == 0 {
		return spec.Get("priorityClassName").Errorf("unknown class %.80q; %s", class, document.Suggest(class, []string{clusterCritical, nodeCritical}))
	}
	return nil
}

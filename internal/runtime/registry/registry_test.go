package registry

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/evictd/evictd/internal/runtime"
)

func TestEveryDescriptorIsComplete(t *testing.T) {
	for i, d := range All {
		advice := fmt.Sprintf(d.Advice.Request, "memory", 1) + fmt.Sprintf(d.Advice.Priority, 1)
		if d.Name == "" || d.Open == nil || d.Advice.Protection == "" || strings.Contains(advice, "%!") {
			t.Errorf("%+v is incomplete", d)
		}
		if slices.ContainsFunc(All[:i], func(other runtime.Descriptor) bool { return other.Name == d.Name || other.Precedence == d.Precedence }) {
			t.Errorf("%s shares its name or precedence", d.Name)
		}
	}
}

package resident

import (
	"crypto/tls"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
)

// With a Go whose table is of another layout, this fails, and the agent would keep all its pages.
func TestFunctionTableAgreesWithTheRuntime(t *testing.T) {
	mappings, _ := ownMappings()
	table := findFunctionTable(mappings)
	if table == nil {
		t.Fatal("the table of functions is not found")
	}
	count := 0
	for f := range table.functions() {
		code := f.spans[0]
		// The runtime leaves out type arguments, and names an inlined call where there is one.
		known := runtime.FuncForPC(code.start)
		if name, _, _ := strings.Cut(known.Name(), "["); strings.HasPrefix(string(f.name), name) {
			count++
		}
		if known.Entry() != code.start || code.end < code.start {
			t.Fatalf("%s is at %x, and the runtime has it at %x", f.name, code, known.Entry())
		}
	}
	if count < table.count*9/10 {
		t.Errorf("only %d of %d functions have the runtime's names", count, table.count)
	}

	pages := neededPages(table, mappings, nil)
	if !pages.holds(reflect.ValueOf(Trim).Pointer()) || pages.holds(reflect.ValueOf(tls.Dial).Pointer()) {
		t.Error("this package's code should be kept, and that of TLS should not")
	}
	if !neededPages(table, mappings, []string{"crypto/tls."}).holds(reflect.ValueOf(tls.Dial).Pointer()) {
		t.Error("the code of a daemon's client should be kept")
	}
}

func TestNeededFunctions(t *testing.T) {
	for name, want := range map[string]bool{
		own + "eviction.Step": true, own + "internal/cli.Main": false, "runtime.mallocgc": true, "encoding/json.Marshal": true,
		"slices.Sort[[]k8s.io/api/core/v1.Pod]": true, "golang.org/x/sys/unix.Kill": true, "k8s.io/api/core/v1.(*Pod).Marshal": false,
		"type:.eq." + own + "pod.Ref": true, "type:.eq.k8s.io/api/core/v1.Taint": false, "crypto/tls.Dial": false,
	} {
		if needed([]byte(name), nil) != want {
			t.Errorf("%s is needed: want %t", name, want)
		}
	}
}

func TestHeapIsTrimmedOnceAfterEachPeak(t *testing.T) {
	const busy, scraped, calm = busyBytes, busyBytes / 2, calmBytes / 2
	heap, allocated := peak{due: true}, uint64(0)
	var trims []int
	for period, bytes := range []uint64{scraped, calm, calm, scraped, calm, busy, busy, scraped, calm, calm} {
		if allocated += bytes; heap.passed(allocated) {
			trims = append(trims, period)
		}
	}
	if want := []int{1, 8}; !slices.Equal(trims, want) {
		t.Errorf("trimmed after the periods %v, want %v", trims, want)
	}
}

package config

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/evictd/evictd/internal/runtime/cri"
	"github.com/evictd/evictd/internal/runtime/kube"
	"github.com/evictd/evictd/internal/sys/document"
)

// field is a row of the table: all that there is to know of one setting.
type field struct {
	name string
	flag string // empty for a setting that only a file can hold
	help string // for --help and the manual
	// initial is the default, as a flag would spell it. Empty means none, or a derived one.
	initial string
	store
	// check, if set, is called each time that a value has been stored.
	check func() error

	// readBy names the runtimes of which one is needed for the setting to have an effect.
	// Nil means that it always has one.
	readBy []string
	// periodicGC means that it steers the collection that a kubelet does for its own pods.
	periodicGC bool
	// restart means that a reload cannot apply a change.
	restart      bool
	mainFileOnly bool

	// kubelet means that it is read from a KubeletConfiguration too. kubeletNamesake means
	// that it is not, although the kubelet has a field of that name.
	kubelet, kubeletNamesake bool
	// kubeletInitial, if set, is the default when the first file is a KubeletConfiguration.
	kubeletInitial string
	// kubeletZeroIsUnset means that 0s in a KubeletConfiguration stands for the default.
	kubeletZeroIsUnset bool

	source // filled in by the loader
}

// fieldOf returns the row that stores into target. It panics if there is none.
func (l *loader) fieldOf(target any) *field {
	return l.fields[slices.IndexFunc(l.fields, func(f *field) bool { return f.target == target })]
}

// value is the variable that the row stores into.
func (f *field) value() reflect.Value { return reflect.ValueOf(f.target).Elem() }

// source is where a value was set.
type source struct {
	origin string
	node   *document.Node
}

func (s source) isDefault() bool { return s.origin == originDefault }

// NeedingRestart returns a warning for each change in next that a reload cannot apply.
func (s *Settings) NeedingRestart(next *Settings) (warnings []string) {
	applied := *next
	if s.Uses(kube.Name) && !s.Uses(cri.Name) {
		// That runtime follows the kubelet from one socket to another.
		applied.CRISocket, applied.ImageSocket = s.CRISocket, s.ImageSocket
	}
	wanted := (&loader{Settings: applied}).table()
	for i, f := range (&loader{Settings: *s}).table() {
		if running := fmt.Sprint(f.value()); f.restart && running != fmt.Sprint(wanted[i].value()) {
			warnings = append(warnings, fmt.Sprintf("%s stays %q until the agent is restarted", f.name, running))
		}
	}
	return warnings
}

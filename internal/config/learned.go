package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/evictd/evictd/internal/runtime/kube"
	"github.com/evictd/evictd/internal/runtime/kubelet"
	"github.com/evictd/evictd/internal/sys/document"
)

// originKubelet is the origin of a value that was learned from the kubelet.
const originKubelet = "kubelet"

// given is what the operator's files and flags held when they were read.
type given struct {
	uid      int
	layers   []layer
	warnings []string
}

// Beside returns the settings as they are next to that kubelet. It reads --kubelet-config again, but none
// of the agent's own files, whose changes wait for a reload.
func (s *Settings) Beside(found kubelet.Findings) (*Settings, error) {
	l := newLoader(s.given.uid)
	l.given, l.found, l.Warnings = s.given, found, slices.Clone(s.given.warnings)
	if err := l.load(s.given.layers...); err != nil {
		return nil, err
	}
	return new(l.Settings), nil
}

// learnKubelet sets the backstop and the kubelet's paths. A file that the operator named comes before what
// was found, and the default file after it.
func (l *loader) learnKubelet() {
	if l.given == nil {
		return // These are the kubelet's own settings.
	}
	var running *loader
	var source string
	named, trouble := !l.fieldOf(&l.KubeletConfig).isDefault(), l.found.Trouble
	if l.Uses(kube.Name) {
		var err error
		if running, source, err = loadFindings(l.found); err != nil {
			trouble = err.Error()
			running, source, _ = loadFindings(kubelet.Findings{Configz: l.found.FormerConfigz})
		}
		// A kubelet takes files that the agent refuses. Its answer is then worth the wait, as a guess could evict.
		l.Kubelet = kubelet.Paths{Pending: l.found.Pending || l.found.Early && running == nil, RootDir: l.found.RootDir}
	}
	// Flags that could not be seen may name a runtime that the files do not.
	if running != nil && (trouble == "" || running.namesRuntime()) {
		l.Kubelet.CRISocket, l.Kubelet.ImageSocket = running.CRISocket, running.ImageSocket
	}
	switch {
	case named && l.KubeletConfig == "":
		trouble = "--kubelet-config is empty"
		if len(l.lead) == 0 {
			return
		}
	case !named && running != nil:
		l.backstop, l.KubeletSource = running, source
	case named:
		if l.backstop, trouble = l.readKubeletFile(); l.backstop != nil {
			trouble = ""
		}
	case l.Uses(kube.Name) && !l.Kubelet.Pending:
		var failure string
		l.backstop, failure = l.readKubeletFile()
		trouble = cmp.Or(failure, trouble, "no kubelet was looked for")
	}
	l.kubeletTrouble = trouble
}

// readKubeletFile says what failed, unless the default file merely does not exist.
func (l *loader) readKubeletFile() (theirs *loader, failure string) {
	theirs, err := loadKubelet(l.KubeletConfig)
	switch {
	case err == nil:
		l.KubeletSource = l.KubeletConfig
		return theirs, ""
	case l.fieldOf(&l.KubeletConfig).isDefault() && errors.Is(err, fs.ErrNotExist):
		return nil, ""
	}
	return nil, err.Error()
}

// adoptKubeletPaths replaces the default paths with the kubelet's.
func (l *loader) adoptKubeletPaths() {
	if !l.Uses(kube.Name) {
		return
	}
	theirs := l.Kubelet
	if theirs.CRISocket == "" && l.backstop != nil && l.backstop.namesRuntime() {
		theirs.CRISocket, theirs.ImageSocket = l.backstop.CRISocket, l.backstop.ImageSocket
	}
	adopt := func(ours *string, path, usual string) bool {
		f := l.fieldOf(ours)
		if path == "" || !f.isDefault() {
			return false
		}
		*ours, f.origin = kubelet.Local(path, usual), originKubelet
		return true
	}
	adopt(&l.RootDir, theirs.RootDir, kubelet.DefaultRootDir)
	if adopt(&l.CRISocket, theirs.CRISocket, containerdSocket) && theirs.ImageSocket != theirs.CRISocket {
		adopt(&l.ImageSocket, theirs.ImageSocket, l.CRISocket)
	} else if l.fieldOf(&l.ImageSocket).isDefault() {
		l.ImageSocket = l.CRISocket
	}
}

func (l *loader) namesRuntime() bool { return !l.fieldOf(&l.CRISocket).isDefault() }

// loadFindings returns nil if they hold no settings. The kubelet's own word comes before its files, which
// may have been edited since it started.
func loadFindings(found kubelet.Findings) (theirs *loader, source string, err error) {
	if found.Configz != nil {
		if theirs, err = loadStartup(kubelet.Startup{Config: found.Configz}); err == nil {
			return theirs, found.Configz.Source, nil
		}
	}
	if found.Startup != nil {
		if theirs, err = loadStartup(*found.Startup); err == nil {
			return theirs, found.Startup.Source, nil
		}
	}
	return nil, "", err
}

// loadStartup lays a kubelet's files and flags over one another as the kubelet does.
func loadStartup(startup kubelet.Startup) (*loader, error) {
	l := newLoader(0)
	layers := []layer{{kubelet: true}}
	if startup.Config == nil {
		// The default thresholds come with the main file.
		clear(l.hard)
	} else if main, err := l.kubeletLayer(*startup.Config); err != nil {
		return nil, err
	} else {
		layers[0] = main
	}
	for _, file := range startup.DropIns {
		dropIn, err := l.kubeletLayer(file)
		if err != nil {
			return nil, err
		}
		dropIn.dropIn = true
		layers = append(layers, dropIn)
	}
	set := kubelet.NewFlagSet()
	flags := addFieldFlags(set, func(f *field) bool { return f.kubelet })
	err := set.Parse(startup.Args)
	if err = cmp.Or(err, flags.err); err == nil {
		err = l.load(append(layers, flags.layer)...)
	}
	if err != nil {
		return nil, fmt.Errorf("the kubelet's settings: %w", err)
	}
	return l, nil
}

func (l *loader) kubeletLayer(file kubelet.File) (layer, error) {
	documents, err := document.ReadAll(file.Source, bytes.NewReader(file.Text))
	if err != nil {
		return layer{}, err
	}
	y, err := l.layerOf(documents...)
	if err == nil && !y.kubelet {
		err = fmt.Errorf("%q: not a %s", file.Source, kubeletKind)
	}
	return y, err
}

package config

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/evictd/evictd/internal/sys/document"
)

const (
	ownKind     = "EvictdConfiguration"
	kubeletKind = "KubeletConfiguration"

	maxDropIns       = 256
	maxDropInEntries = 4096
	// No real field of the kubelet's is this close to one that evictd reads.
	misspellingEdits = 2
	pipeTimeout      = 3 * time.Second
)

var apiVersions = map[string]string{ownKind: "evictd/v1", kubeletKind: "kubelet.config.k8s.io/v1beta1"}

var dropInExtensions = []string{".conf", ".yaml", ".yml", ".json"}

// readFiles returns a layer for the main file and for each drop-in.
func (l *loader) readFiles(file, dir string) (layers []layer, err error) {
	if file != "" {
		main, err := l.readLayer("--config", file)
		if err := cmp.Or(err, main.misplaced); err != nil {
			return nil, err
		}
		layers = append(layers, main)
	}
	if dir == "" {
		return layers, nil
	}
	paths, err := l.findDropIns(dir)
	if err != nil {
		return nil, fmt.Errorf("--config-dir %q: %w", dir, err)
	}
	for _, path := range paths {
		dropIn, err := l.readLayer("--config-dir", path)
		if err := cmp.Or(err, dropIn.misplaced); err != nil {
			return nil, err
		}
		if dropIn.kubelet && filepath.Ext(path) != ".conf" {
			l.warn("%s is ignored: the kubelet reads only drop-ins that end in .conf", path)
		} else if len(dropIn.values) > 0 {
			dropIn.dropIn = true
			layers = append(layers, dropIn)
		}
	}
	return layers, nil
}

func (l *loader) findDropIns(dir string) (paths []string, err error) {
	entries := 0
	err = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if name == "." || err != nil {
			return err
		}
		path := filepath.Join(dir, name)
		// Editors' lock files and a ConfigMap's second copy of itself are hidden.
		hidden := strings.HasPrefix(entry.Name(), ".")
		switch entries++; {
		case entries > maxDropInEntries:
			return fmt.Errorf("more than %d entries", maxDropInEntries)
		case hidden && entry.IsDir():
			return fs.SkipDir
		case hidden, entry.IsDir():
		case !slices.Contains(dropInExtensions, filepath.Ext(name)):
			l.warn("%q is ignored: a drop-in ends in one of %s", path, strings.Join(dropInExtensions, ", "))
		case len(paths) == maxDropIns:
			return fmt.Errorf("more than %d drop-ins", maxDropIns)
		default:
			paths = append(paths, path)
		}
		return nil
	})
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok && pathErr.Path == "." {
		err = pathErr.Err
	}
	return paths, err
}

func (l *loader) readLayer(flag, path string) (layer, error) {
	// Without O_NONBLOCK, opening a FIFO waits for a writer; see fifo(7).
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return layer{}, fmt.Errorf("%s %q: %w", flag, path, errors.Unwrap(err))
	}
	defer file.Close()
	// Only pipes and terminals take a deadline, and only they need one.
	_ = file.SetReadDeadline(time.Now().Add(pipeTimeout))
	documents, err := document.ReadAll(path, file)
	if err != nil {
		return layer{}, err
	}
	// On a reload, a drained pipe would otherwise undo every setting.
	if info, err := file.Stat(); documents[0].Kind == document.Null && err == nil && info.Mode()&fs.ModeNamedPipe != 0 {
		return layer{}, fmt.Errorf("%s %q: the pipe is empty and has no writer", flag, path)
	}
	return l.layerOf(documents...)
}

// Parse returns the settings of an agent that has no flags, and the text as its only file.
func Parse(source, text string) (*Settings, error) {
	root, err := document.Read(source, strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	l := newLoader(os.Geteuid())
	file, err := l.layerOf(root)
	if err == nil {
		err = l.load(file)
	}
	return new(l.Settings), err
}

// layerOf takes the documents of one file.
func (l *loader) layerOf(documents ...*document.Node) (y layer, err error) {
	y = layer{origin: documents[0].Source, dir: filepath.Dir(documents[0].Source), values: map[string]*document.Node{}}
	if documents[0].Kind == document.Null {
		return y, nil
	}
	found, err := l.findSettings(documents)
	if err != nil {
		return layer{}, err
	}
	if y.kubelet, err = isKubelet(found.root, found.kind); err != nil {
		return layer{}, err
	}
	y.misplaced = l.findMisplaced(slices.Concat(documents, found.embedded), found.root)
	if found.effective {
		// The kubelet has filled in its defaults, and leaves out a map that is empty.
		y.values["evictionHard"] = &document.Node{Source: y.origin, Kind: document.Map}
	}
	if err := l.pickValues(found.root, y); err != nil {
		return layer{}, cmp.Or(y.misplaced, err)
	}
	if found.effective {
		// The merging is done, and a flag may have replaced its result.
		delete(y.values, "mergeDefaultEvictionSettings")
	}
	return y, nil
}

// isKubelet checks a document's kind and version. Without a kind it is of the one given.
func isKubelet(root *document.Node, kind string) (bool, error) {
	err := root.Expect(document.Map)
	if n := root.Get("kind"); n.Kind != document.Null {
		kind, err = document.Parse(n, oneOf(ownKind, kubeletKind))
	}
	switch n := root.Get("apiVersion"); {
	case err != nil, n.Kind == document.Null, strings.TrimSpace(n.Text) == apiVersions[kind]:
		return kind == kubeletKind, err
	case n.Text == apiVersions[kubeletKind]:
		return false, n.Errorf("%q needs the line \"kind: %s\"", n.Text, kubeletKind)
	default:
		return false, n.Errorf("unknown version %.80q of %s; expected %q", n.Text, kind, apiVersions[kind])
	}
}

// pickValues fills a layer from its document. A KubeletConfiguration has many fields that do not
// concern eviction, so there only a near miss is an error.
func (l *loader) pickValues(root *document.Node, y layer) error {
	var known, ignored []string
	for _, f := range l.fields {
		if f.kubelet || !y.kubelet {
			known = append(known, f.name)
		} else if !f.kubeletNamesake {
			ignored = append(ignored, f.name)
		}
	}
	if !y.kubelet {
		for _, n := range root.Children {
			y.values[n.Key] = n
		}
		return root.ExpectKeys("field", append([]string{"apiVersion", "kind"}, known...))
	}
	for _, n := range root.Children {
		switch nearest, edits := document.Nearest(n.Key, known); {
		case n.Key == nearest:
			y.values[n.Key] = n
		case edits <= misspellingEdits:
			return n.Errorf("unknown field; did you mean %q?", nearest)
		case slices.Contains(ignored, n.Key):
			l.warnAt(n, "ignored in a %s; set it with a flag or in a drop-in of evictd's own kind", kubeletKind)
		}
	}
	return nil
}

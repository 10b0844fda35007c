// Package kubelet finds the node's kubelet, and gathers what tells of its settings. Package config
// makes sense of them.
package kubelet

// DefaultRootDir is the directory of a kubelet that has no --root-dir.
const DefaultRootDir = "/var/lib/kubelet"

// Findings is what one look at the kubelet brought. Nothing in it changes afterwards.
type Findings struct {
	// Pending means that the first look is not over.
	Pending bool
	// Early means that the kubelet has yet to be asked for /configz.
	Early bool
	// RootDir is empty if it is unknown.
	RootDir string
	// Configz is the kubelet's answer to /configz, or nil.
	Configz *File
	// FormerConfigz is the answer of an earlier look, for when Startup cannot be understood.
	FormerConfigz *File
	// Startup is what the kubelet was started with, or nil.
	Startup *Startup
	// Trouble says why these may not be the kubelet's settings, or why there are none.
	Trouble string
}

// File is a document of settings. Its Source is a path of the kubelet's, or a URL.
type File struct {
	Source string
	Text   []byte
}

// Startup is the kubelet's flags and files. Later ones override earlier ones.
type Startup struct {
	// Source names it in a sentence.
	Source string
	// Config is nil without --config.
	Config  *File
	DropIns []File
	Args    []string
	// argsHidden means that the kubelet may have flags that cannot be seen.
	argsHidden bool
}

// exact reports whether the findings hold all of the kubelet's settings.
func (f Findings) exact() bool { return f.Configz != nil || f.Startup != nil && !f.Startup.argsHidden }

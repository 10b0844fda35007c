package kubelet

import (
	"cmp"
	"encoding/pem"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"

	"golang.org/x/sys/unix"

	"github.com/evictd/evictd/internal/sys/document"
)

const (
	maxDropIns, maxDropInEntries = 256, 4096
	// defaultCertDir does not move with --root-dir.
	defaultCertDir = DefaultRootDir + "/pki"
)

// view is the files beneath a directory that stands for the root, also to absolute links.
type view string

// Open implements [fs.FS].
func (v view) Open(name string) (fs.File, error) {
	root, err := os.OpenFile(string(v), unix.O_PATH, 0)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	how := unix.OpenHow{Flags: unix.O_RDONLY | unix.O_NONBLOCK | unix.O_NOCTTY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_IN_ROOT}
	fd, err := unix.Openat2(int(root.Fd()), name, &how)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: "/" + name, Err: err}
	}
	// A directory's entries are looked up by this name, where the filesystem does not give their types.
	return os.NewFile(uintptr(fd), path.Join(string(v), name)), nil
}

// readFile takes a clean, absolute path.
func (v view) readFile(name string) (*File, error) {
	file, err := v.Open(name[1:])
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, cmp.Or(err, fmt.Errorf("%q is not a regular file", name))
	}
	return Read(name, file)
}

// Read takes in a document of settings.
func Read(source string, r io.Reader) (*File, error) {
	text, err := io.ReadAll(io.LimitReader(r, document.MaxSize+1))
	if err == nil && len(text) > document.MaxSize {
		err = fmt.Errorf("it is larger than %d bytes", document.MaxSize)
	}
	if err != nil {
		return nil, fmt.Errorf("read %q: %w", source, err)
	}
	return &File{source, text}, nil
}

func (p *process) view() view { return view(p.dir + "/root") }

func (p *process) readFile(name string) (*File, error) { return p.view().readFile(name) }

// startup reads the files that the flags name, as they are now.
func (p *process) startup() (_ *Startup, err error) {
	s := &Startup{Source: "the command line and files of " + p.String(), Args: p.args, argsHidden: p.argsHidden}
	if p.argsHidden {
		s.Source = "the drop-ins of " + p.String()
	}
	if name := p.pathFlag("config"); name != "" {
		s.Config, err = p.readFile(name)
	}
	if dir := p.pathFlag("config-dir"); dir != "" && err == nil {
		s.DropIns, err = p.readDropIns(dir)
	}
	if err != nil {
		return nil, fmt.Errorf("the files of %s: %w", p, err)
	}
	return s, nil
}

// readDropIns takes those that the kubelet takes, in its order.
func (p *process) readDropIns(dir string) (dropIns []File, err error) {
	entries := 0
	err = fs.WalkDir(p.view(), cmp.Or(dir[1:], "."), func(name string, entry fs.DirEntry, err error) error {
		switch entries++; {
		case err != nil:
			return err
		case entries > maxDropInEntries:
			return fmt.Errorf("%q has more than %d entries", dir, maxDropInEntries)
		case entry.IsDir() || path.Ext(name) != ".conf":
			return nil
		case len(dropIns) == maxDropIns:
			return fmt.Errorf("%q has more than %d drop-ins", dir, maxDropIns)
		}
		file, err := p.readFile("/" + name)
		if err == nil {
			dropIns = append(dropIns, *file)
		}
		return err
	})
	return dropIns, err
}

// certificate returns what the kubelet serves unless the cluster has signed another for it, in DER, or nil.
// Without a process it looks in the usual place.
func certificate(p *process) []byte {
	root, name := view("/"), defaultCertDir+"/kubelet.crt"
	if p != nil {
		root, name = p.view(), cmp.Or(p.pathFlag("tls-cert-file"), path.Join(cmp.Or(p.pathFlag("cert-dir"), defaultCertDir), "kubelet.crt"))
	}
	if file, err := root.readFile(name); err == nil {
		if block, _ := pem.Decode(file.Text); block != nil && block.Type == "CERTIFICATE" {
			return block.Bytes
		}
	}
	return nil
}

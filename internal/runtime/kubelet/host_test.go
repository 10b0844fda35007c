package kubelet

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// host is a procfs of plain files, whose processes share one root.
type host struct {
	t          *testing.T
	proc, root string

	mu sync.Mutex
	// configz is what the kubelet answers, if it does. asked counts the attempts.
	configz     string
	asked       int
	certificate []byte
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newHost(t *testing.T) *host {
	h := &host{t: t, proc: t.TempDir(), root: t.TempDir()}
	h.start(1, "systemd")
	return h
}

func (h *host) put(path, text string) {
	check(h.t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(h.t, os.WriteFile(path, []byte(text), 0o644))
}

func (h *host) write(path, text string) { h.put(h.root+path, text) }

func (h *host) dir(pid int) string { return fmt.Sprintf("%s/%d", h.proc, pid) }

// start adds a process of root's on the host. The lower its PID, the older it is.
func (h *host) start(pid int, command string) {
	words, dir := strings.Fields(command), h.dir(pid)
	name := filepath.Base(words[0])
	h.put(dir+"/comm", name+"\n")
	h.put(dir+"/cmdline", strings.Join(words, "\x00")+"\x00")
	h.put(dir+"/stat", fmt.Sprintf("%d (%s) S %s%d%s\n", pid, name, strings.Repeat("0 ", 18), pid, strings.Repeat(" 0", 30)))
	h.put(dir+"/status", fmt.Sprintf("Uid:\t0\t0\t0\t0\nNSpid:\t%d\n", pid))
	h.put(dir+"/cgroup", "0::/system.slice/a.service\n")
	check(h.t, os.Symlink(h.root, dir+"/root"))
	check(h.t, os.Symlink("/opt", dir+"/cwd"))
}

func (h *host) stop(pid int) { check(h.t, os.RemoveAll(h.dir(pid))) }

func (h *host) answer(configz string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.configz = configz
}

func (h *host) attempts() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.asked
}

func (h *host) finder() Finder {
	return Finder{Proc: h.proc, NodeName: "node", Ask: func(_ context.Context, certificate []byte) (*File, error) {
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.asked, h.certificate = h.asked+1, certificate; h.configz == "" {
			return nil, errors.New("it does not answer")
		}
		return &File{"configz", []byte(h.configz)}, nil
	}}
}

func (h *host) look() Findings { return h.finder().Look(h.t.Context()) }

// texts lists the documents of the findings, in the order in which they count.
func texts(f Findings) string {
	var all []string
	add := func(file *File) {
		if file != nil {
			all = append(all, string(file.Text))
		}
	}
	if add(f.Configz); f.Startup != nil {
		add(f.Startup.Config)
		for _, file := range f.Startup.DropIns {
			add(&file)
		}
	}
	return strings.Join(all, " ")
}

func want(t *testing.T, f Findings, rootDir, documents, trouble string) {
	t.Helper()
	if f.RootDir != rootDir || texts(f) != documents || !strings.Contains(f.Trouble, trouble) || trouble == "" && f.Trouble != "" {
		t.Errorf("found %q, %q and the trouble %q, want %q, %q and %q", f.RootDir, texts(f), f.Trouble, rootDir, documents, trouble)
	}
}

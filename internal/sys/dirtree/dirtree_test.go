package dirtree

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// awkwardTree returns a tree with links of both kinds, a sparse file, a FIFO and a
// read-only directory, and a directory outside it that its links lead to.
func awkwardTree(t *testing.T) (tree, outside string) {
	top, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	script := exec.Command("sh", "-ec", `mkdir -p tree/a/b tree/locked outside
		head -c 300000 /dev/zero >outside/precious; head -c 100000 /dev/zero >tree/a/b/data
		ln tree/a/b/data tree/again; ln -s ../outside tree/dir-link; ln -s ../../outside/precious tree/a/file-link
		truncate -s 1G tree/sparse; mkfifo tree/fifo; touch "tree/$(printf 'new\nline')" tree/locked/file; chmod 555 tree/locked`)
	script.Dir = top
	check(t, script.Run())
	t.Cleanup(func() { _ = os.Chmod(top+"/tree/locked", 0o700) })
	return top + "/tree", top + "/outside"
}

func sizeOf(ctx context.Context, t *testing.T, paths ...string) (total Size, err error) {
	var sizer Sizer
	fds, tops := make([]int, len(paths)), make([]unix.Stat_t, len(paths))
	for i, path := range paths {
		fds[i], tops[i], err = Open(path)
		check(t, err)
		defer unix.Close(fds[i])
		sizer.Exclude(&tops[i])
	}
	for i := range paths {
		size, err := sizer.Size(ctx, fds[i], &tops[i])
		if err != nil {
			return total, err
		}
		total.Bytes, total.Inodes = total.Bytes+size.Bytes, total.Inodes+size.Inodes
	}
	return total, nil
}

func du(t *testing.T, path string) Size {
	figure := func(flag string) int64 {
		out, err := exec.Command("du", "-sx", flag, path).Output()
		check(t, err)
		number, err := strconv.ParseInt(strings.Fields(string(out))[0], 10, 64)
		check(t, err)
		return number
	}
	return Size{figure("-B1"), figure("--inodes")}
}

func TestSizeAgreesWithDuEvenWhenTreesOverlap(t *testing.T) {
	tree, _ := awkwardTree(t)
	for _, paths := range [][]string{{tree}, {tree, tree + "/a/b"}} {
		got, err := sizeOf(t.Context(), t, paths...)
		if want := du(t, tree); err != nil || got != want {
			t.Errorf("%q: %+v, %v; want %+v", paths, got, err, want)
		}
	}
}

// largeAwkwardTree has enough files for the worker, each with a name in two directories.
func largeAwkwardTree(t *testing.T) (tree string, names int) {
	tree, _ = awkwardTree(t)
	for i := range 2 * largeTree {
		name := "/" + strconv.Itoa(i)
		check(t, os.WriteFile(tree+"/a"+name, make([]byte, max(1-i%50, 0)), 0o600))
		check(t, os.Link(tree+"/a"+name, tree+"/a/b"+name))
	}
	return tree, 4 * largeTree
}

func TestLargeTree(t *testing.T) {
	tree, names := largeAwkwardTree(t)
	want := du(t, tree)
	size := func() {
		if got, err := sizeOf(t.Context(), t, tree); err != nil || got != want {
			t.Errorf("%+v, %v; want %+v", got, err, want)
		}
	}
	t.Run("agrees with du and leaves nothing held", func(t *testing.T) {
		before, _ := os.ReadDir("/proc/self/fd")
		size()
		if after, _ := os.ReadDir("/proc/self/fd"); len(after) != len(before) || len(workerBusy) > 0 {
			t.Errorf("%d descriptors, were %d; %d assistants", len(after), len(before), len(workerBusy))
		}
	})
	t.Run("does not wait for an worker that is stuck elsewhere", func(*testing.T) {
		workerBusy <- struct{}{}
		defer func() { <-workerBusy }()
		size()
	})
	t.Run("allocates nothing for a name", func(t *testing.T) {
		if count := testing.AllocsPerRun(1, size); count > float64(names/20) {
			t.Errorf("%v allocations for %d names", count, names)
		}
	})
}

func TestSizeCanBeCancelled(t *testing.T) {
	tree, _ := awkwardTree(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := sizeOf(ctx, t, tree); !errors.Is(err, context.Canceled) {
		t.Errorf("error %v", err)
	}
}

func TestRemoveFollowsNoLink(t *testing.T) {
	tree, outside := awkwardTree(t)
	before := du(t, outside)
	if err := Remove(t.Context(), tree+"/dir-link"); err == nil {
		t.Error("removed a link as though it were a directory")
	}
	if _, _, err := Open(tree + "/dir-link"); !errors.Is(err, unix.ELOOP) {
		t.Errorf("opening a link: %v", err)
	}
	check(t, Remove(t.Context(), tree))
	check(t, Remove(t.Context(), tree))
	if _, err := os.Lstat(tree); err == nil || du(t, outside) != before {
		t.Errorf("the tree: %v; outside: %+v, was %+v", err, du(t, outside), before)
	}
}

// deepTree nests directories called "d", with an empty sibling at each level.
func deepTree(t *testing.T, depth int) string {
	tree, _ := awkwardTree(t)
	fd, _, err := Open(tree)
	check(t, err)
	for range depth {
		check(t, errors.Join(unix.Mkdirat(fd, "d", 0o700), unix.Mkdirat(fd, "sibling", 0o700)))
		parent := fd
		fd, _, err = open(parent, "d", forListing, 0)
		check(t, errors.Join(err, unix.Close(parent)))
	}
	_ = unix.Close(fd)
	return tree
}

func TestTreeDeeperThanAnyPathAndTheDescriptorLimit(t *testing.T) {
	tree := deepTree(t, 2500)
	want := du(t, tree)
	var limit unix.Rlimit
	check(t, unix.Getrlimit(unix.RLIMIT_NOFILE, &limit))
	check(t, unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 2 * heldLevels, Max: limit.Max}))
	defer func() { check(t, unix.Setrlimit(unix.RLIMIT_NOFILE, &limit)) }()

	if got, err := sizeOf(t.Context(), t, tree); err != nil || got != want {
		t.Errorf("%+v, %v; want %+v", got, err, want)
	}
	check(t, Remove(t.Context(), tree))
}

// mover moves a directory as the walk enters it.
type mover struct {
	remover
	from, to string
}

func (m *mover) enter(fd int, name string, stat *unix.Stat_t) bool {
	if path, _ := os.Readlink("/proc/self/fd/" + strconv.Itoa(fd)); path == m.from {
		_ = os.Rename(m.from, m.to) // The test checks that it happened.
	}
	return m.remover.enter(fd, name, stat)
}

func TestWalkDoesNotClimbOutThroughADirectoryThatWasMoved(t *testing.T) {
	tree := deepTree(t, 2*heldLevels)
	outside := filepath.Join(filepath.Dir(tree), "outside")
	check(t, os.Mkdir(outside+"/sibling", 0o700))
	fd, _, err := Open(tree)
	check(t, err)
	defer unix.Close(fd)

	check(t, walk(t.Context(), fd, &mover{from: tree + strings.Repeat("/d", heldLevels+10), to: outside + "/d"}))
	for _, name := range []string{"d", "sibling", "precious"} {
		if _, err := os.Stat(filepath.Join(outside, name)); err != nil {
			t.Error(err)
		}
	}
}

func TestResolveTrustedFollowsOnlyRootsLinks(t *testing.T) {
	tree, outside := awkwardTree(t)
	link := tree + "/dir-link"
	if os.Geteuid() == 0 {
		if got := ResolveTrusted(link + "/new"); got != outside+"/new" {
			t.Errorf("root's link resolves to %s", got)
		}
		check(t, os.Lchown(link, 1000, 1000))
	}
	if got := ResolveTrusted(link + "/new"); got != link+"/new" {
		t.Errorf("a user's link resolves to %s", got)
	}
}

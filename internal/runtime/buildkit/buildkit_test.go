package buildkit

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/evictd/evictd/internal/sys/wait"
)

func TestStepIsNamedForItsTagAndCommand(t *testing.T) {
	for _, c := range []struct {
		tag  string
		args []string
		want string
	}{
		{"shop:1", []string{"/bin/sh", "-c", "make \\\n\t-j8"}, "shop:1 RUN make"},
		{"", []string{"/bin/bash", "-o", "pipefail", "-ec", "a | b"}, "RUN a"},
		{"", []string{"python", "-c", "pass"}, "RUN python"},
		{"", []string{"/bin/sh", "-c", "TOKEN=secret npm ci --token secret"}, "RUN npm ci"},
		{"", []string{"/bin/sh", "-c", `TOKEN="a secret b" make`}, "RUN"},
		{"", []string{"/bin/sh", "-c", "echo secret"}, "RUN echo"},
		{"", []string{"bash", "login.sh", "-c", "secret"}, "RUN bash"},
		{"", []string{strings.Repeat("é", 49)}, "RUN " + strings.Repeat("é", 45) + "..."},
		{"", nil, "RUN"},
	} {
		if got := (&step{tag: c.tag, program: programOf(strings.Join(c.args, " "))}).describe().Name; got != c.want {
			t.Errorf("%q is named %q, want %q", c.args, got, c.want)
		}
	}
}

func TestCacheIsDescribedWithoutArguments(t *testing.T) {
	for description, want := range map[string]string{
		"mount / from exec /bin/sh -c curl -u me:secret host": "mount / from exec curl",
		"cached mount /cache from exec /bin/hog --exit":       "cached mount /cache from exec /bin/hog",
		"[2/3] RUN pip install secret":                        "[2/3] RUN pip install",
		"http url https://host/file?token=secret":             "http url",
		"local source for context":                            "local source for context",
	} {
		if got := Redact(description); got != want {
			t.Errorf("%q becomes %q, want %q", description, got, want)
		}
	}
}

func TestStepIsMatchedToTheBuildsThatRunItsCommand(t *testing.T) {
	builds := []build{
		{tag: "shop", running: []string{"[2/3] RUN --mount=type=cache,target=/c make all", `[test 1/2] RUN ["go", "vet"]`}},
		{tag: "docs", running: []string{"[2/2] RUN make -C /src/docs", "[internal] load build context"}},
		{tag: "twin", running: []string{"[2/2] RUN go vet"}},
	}
	for command, want := range map[string]string{
		"make all": "shop", `make -C "$SOURCE"`: "docs", "go vet": "shop twin", "make": "", "context": "",
	} {
		var tags []string
		for _, owner := range ownersOf(command, builds) {
			tags = append(tags, owner.tag)
		}
		if got := strings.Join(tags, " "); got != want {
			t.Errorf("%q is run by %q, want %q", command, got, want)
		}
	}
}

// newExecutor returns one on empty directories, with that of its bundles and a way to fill them.
func newExecutor(t *testing.T) (x *executor, bundles string, write func(path, text string)) {
	x = &executor{states: t.TempDir(), started: wait.NewSignal(), cgroupOf: func(_ int, id string) (string, error) { return "/" + id, nil }}
	bundles = t.TempDir()
	x.bundles.Store(bundles)
	return x, bundles, func(path, text string) {
		t.Helper()
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestStepKeepsItsTagWhenRuncStoresItsStateAgain(t *testing.T) {
	x, bundles, write := newExecutor(t)
	state := x.states + "/step/state.json"
	write(state, "{}")
	write(bundles+"/step/config.json", `{"process": {"args": ["make"]}}`)
	if _, err := x.List(t.Context()); err != nil {
		t.Fatal(err)
	}
	x.unasked()[0].tag = "shop:1"

	write(state+".new", `{"created": "2026-01-01T00:00:00Z"}`)
	if err := os.Rename(state+".new", state); err != nil {
		t.Fatal(err)
	}
	listing, err := x.List(t.Context())
	if err != nil || len(listing.Pods) != 1 || listing.Pods[0].Started.IsZero() {
		t.Fatalf("the state was not read again: %+v, %v", listing, err)
	}
	if name, again := listing.Pods[0].Name, x.unasked(); name != "shop:1 RUN make" || len(again) > 0 {
		t.Errorf("the name is %q, and %d steps are to be asked for", name, len(again))
	}
}

func TestCacheThatWasSharedIsNotChargedLater(t *testing.T) {
	x, bundles, write := newExecutor(t)
	own, shared := t.TempDir(), t.TempDir()
	for _, id := range []string{"first", "second", "damaged", "no-step"} {
		write(filepath.Join(x.states, id, "state.json"), "{}")
	}
	const mount = `{"destination": "/c", "type": "bind", "source": %q, "options": [%q]}`
	write(bundles+"/first/config.json", fmt.Sprintf(`{"mounts": [`+mount+","+mount+","+mount+"]}", own, "rw", shared, "rw", bundles, "ro"))
	write(bundles+"/second/config.json", fmt.Sprintf(`{"mounts": [`+mount+"]}", shared, "rw"))
	write(bundles+"/damaged/config.json", "{")

	if listing, err := x.List(t.Context()); err != nil || len(listing.Pods) != 2 || len(listing.Warnings) != 1 {
		t.Fatalf("got %+v, %v", listing, err)
	}
	if err := os.RemoveAll(filepath.Join(x.states, "second")); err != nil {
		t.Fatal(err)
	}
	listing, err := x.List(t.Context())
	if err != nil || len(listing.Pods) != 1 {
		t.Fatalf("got %+v, %v", listing, err)
	}
	if got := listing.Pods[0].Directories; len(got) != 1 || got[0].Path != own || !got[0].Kept {
		t.Errorf("charged %+v, want its own cache alone, as kept", got)
	}
}

func encode(number protowire.Number, parts ...[]byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), slices.Concat(parts...))
}

// A field is found again among any others that are well formed, and nothing panics on those that are not.
func FuzzControlMessages(f *testing.F) {
	f.Add(encode(recordExporters, encode(exporterAttrs, encode(mapKey, []byte("name")), encode(mapValue, []byte("docker.io/library/app:1,b")))), "ref")
	f.Add(encode(statusVertices, encode(vertexDigest, []byte("d")), encode(vertexStarted)), "")
	f.Fuzz(func(t *testing.T, rest []byte, ref string) {
		noteVertices(map[string]string{}, rest)
		b := buildOf(slices.Concat(encode(recordRef, []byte(ref)), rest))
		if b.ref != ref {
			t.Fatalf("the ref %q is read as %q", ref, b.ref)
		}
		if name := (&step{tag: b.tag, program: programOf(Redact(ref))}).describe().Name; utf8.RuneCountInString(name) > tagShown+len(" RUN ")+commandShown {
			t.Fatalf("the name %q is too long", name)
		}
	})
}

package daemons

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/evictd/evictd/test/node/nodetest"
)

// RegistryHost is the Registry's address on the node's loopback. Every daemon trusts it.
const RegistryHost = "127.0.0.1:5000"

const manifestType = "application/vnd.oci.image.manifest.v1+json"

// Registry is a read-only OCI registry. The test's own process serves it, so it takes none of
// the node's memory or disk.
type Registry struct {
	t testing.TB
	// documents holds a document for each path of a URL.
	documents sync.Map
	hung      atomic.Bool
}

type document struct {
	mediaType, digest string
	content           []byte
}

// StartRegistry starts the node's registry, empty.
func StartRegistry(t testing.TB, n *nodetest.Node) *Registry {
	t.Helper()
	var listener net.Listener
	nodetest.Check(t, n.Do(func() (err error) {
		listener, err = net.Listen("tcp4", RegistryHost)
		return err
	}))
	r := &Registry{t: t}
	r.documents.Store("/v2/", document{mediaType: "application/json", content: []byte("{}")})
	server := &http.Server{Handler: http.HandlerFunc(r.serve)}
	go func() { _ = server.Serve(listener) }() // Until it is closed.
	t.Cleanup(func() { _ = server.Close() })
	return r
}

// Push offers an image named like "app:1", and returns the reference to pull it by:
// "127.0.0.1:5000/app:1". Pushing another under the same name moves the tag.
func (r *Registry) Push(image Image) string {
	r.t.Helper()
	repository, tag, _ := strings.Cut(image.Name, ":")
	tag = cmp.Or(tag, "latest")
	base := "/v2/" + repository
	store := func(kind, mediaType string, content []byte) document {
		d := document{mediaType, digest(content), content}
		r.documents.Store(base+"/"+kind+"/"+d.digest, d)
		return d
	}
	blob := func(mediaType string, content []byte) object {
		return object{"mediaType": mediaType, "digest": store("blobs", mediaType, content).digest, "size": len(content)}
	}
	blobs := image.build(r.t)
	var layers []object
	for _, layer := range blobs.layers {
		layers = append(layers, blob("application/vnd.oci.image.layer.v1.tar+gzip", r.gzipped(layer)))
	}
	r.documents.Store(base+"/manifests/"+tag, store("manifests", manifestType, encode(r.t, object{
		"schemaVersion": 2, "mediaType": manifestType,
		"config": blob("application/vnd.oci.image.config.v1+json", blobs.config), "layers": layers,
	})))
	return RegistryHost + "/" + repository + ":" + tag
}

// manifest takes what Push returned. The path lacks only a tag or digest.
func (r *Registry) manifest(reference string) (path string, manifest document) {
	r.t.Helper()
	repository, tag, _ := strings.Cut(strings.TrimPrefix(reference, RegistryHost), ":")
	path = "/v2" + repository + "/manifests/"
	found, ok := r.documents.Load(path + tag)
	if !ok {
		r.t.Fatalf("the registry lacks %s", reference)
	}
	return path, found.(document)
}

// Digest returns that of the manifest of what Push returned.
func (r *Registry) Digest(reference string) string {
	r.t.Helper()
	_, manifest := r.manifest(reference)
	return manifest.digest
}

// Tag offers what Push returned under another tag as well.
func (r *Registry) Tag(reference, tag string) {
	r.t.Helper()
	path, manifest := r.manifest(reference)
	r.documents.Store(path+tag, manifest)
}

// Withdraw stops offering anything in the repository of what Push returned.
func (r *Registry) Withdraw(reference string) {
	r.t.Helper()
	path, _ := r.manifest(reference)
	for key := range r.documents.Range {
		if strings.HasPrefix(key.(string), path) {
			r.documents.Delete(key)
		}
	}
}

// Hang leaves every request from now on unanswered.
func (r *Registry) Hang() { r.hung.Store(true) }

// gzipped gives a layer the format that it has in a real registry, and keeps its size.
func (r *Registry) gzipped(layer []byte) []byte {
	r.t.Helper()
	var packed bytes.Buffer
	w, err := gzip.NewWriterLevel(&packed, gzip.NoCompression)
	nodetest.Check(r.t, err)
	_, err = w.Write(layer)
	nodetest.Check(r.t, cmp.Or(err, w.Close()))
	return packed.Bytes()
}

func (r *Registry) serve(w http.ResponseWriter, request *http.Request) {
	found, _ := r.documents.Load(request.URL.Path)
	d, ok := found.(document)
	switch {
	case r.hung.Load():
		<-request.Context().Done()
	case request.Method != http.MethodGet && request.Method != http.MethodHead:
		http.Error(w, "read-only", http.StatusMethodNotAllowed)
	case !ok:
		http.NotFound(w, request)
	default:
		w.Header().Set("Content-Type", d.mediaType)
		w.Header().Set("Docker-Content-Digest", d.digest)
		w.Header().Set("Docker-Distribution-Api-Version", "registry/2.0")
		http.ServeContent(w, request, "", time.Time{}, bytes.NewReader(d.content))
	}
}

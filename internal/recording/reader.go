package recording

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/stats"
)

// The limits of a recording once it is unpacked. The agent writes a tenth of that.
const (
	maxLine     = 64 << 20
	maxUnpacked = 1 << 30
)

var errForeign = errors.New("it is not a recording of evictd's; those are in the state directory, under recordings")

// reader puts the frames of a recording together again.
type reader struct {
	header   Header
	lines    *bufio.Scanner
	unpacked *io.LimitedReader
	// broken says why the frames ended before the recording did, if they did.
	broken error

	settings Settings
	pods     []pod.Pod
	usage    map[string]stats.Pod
}

func newReader(file io.Reader) (*reader, error) {
	decompressor, err := gzip.NewReader(file)
	switch {
	case errors.Is(err, io.EOF):
		return nil, errors.New("it is empty")
	case errors.Is(err, gzip.ErrHeader), errors.Is(err, io.ErrUnexpectedEOF):
		return nil, fmt.Errorf("%w, and are read without unpacking", errForeign)
	case err != nil:
		return nil, err
	}
	r := &reader{unpacked: &io.LimitedReader{R: decompressor, N: maxUnpacked}, usage: map[string]stats.Pod{}}
	r.lines = bufio.NewScanner(r.unpacked)
	r.lines.Buffer(nil, maxLine)
	r.lines.Scan()
	switch err := json.Unmarshal(r.lines.Bytes(), &r.header); {
	case err != nil && errors.Is(r.lines.Err(), io.ErrUnexpectedEOF):
		return nil, errors.New("it is cut off before its first step")
	case r.header.Format != formatName:
		return nil, errForeign
	case r.header.Version != formatVersion:
		return nil, fmt.Errorf("it has format version %d, and this evictd reads version %d; use evictd %.40s or later", r.header.Version, formatVersion, r.header.Agent)
	}
	return r, nil
}

// next returns a frame with its whole input, which is valid until the next call.
func (r *reader) next() (f frame, input eviction.Input, ok bool) {
	if ok = r.lines.Scan(); ok {
		r.broken = json.Unmarshal(r.lines.Bytes(), &f)
	}
	if !ok || r.broken != nil {
		r.broken = cmp.Or(r.lines.Err(), r.broken)
		if r.unpacked.N == 0 {
			r.broken = fmt.Errorf("it unpacks to more than %d bytes", maxUnpacked)
		}
		return f, input, false
	}

	if f.Settings != nil {
		r.settings = *f.Settings
	}
	if f.Pods != nil {
		r.pods = *f.Pods
	}
	maps.Copy(r.usage, f.Usage)
	for _, uid := range f.Untracked {
		delete(r.usage, uid)
	}
	input = f.Input
	input.Pods, input.Summary.Pods = r.pods, r.usage
	return f, input, true
}

package recording

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"reflect"
	"testing"
)

// The input is the unpacked text, since hardly any change to a gzip stream leaves it valid.
func FuzzReplay(f *testing.F) {
	file, err := os.ReadFile("testdata/recording-v1.jsonl.gz")
	if err != nil {
		f.Fatal(err)
	}
	decompressor, err := gzip.NewReader(bytes.NewReader(file))
	if err != nil {
		f.Fatal(err)
	}
	text, err := io.ReadAll(decompressor)
	if err != nil {
		f.Fatal(err)
	}
	lines := bytes.SplitAfter(text, []byte("\n"))
	for i, line := range lines {
		if i == 2 || bytes.Contains(line, []byte(`"actions"`)) {
			f.Add(bytes.Join([][]byte{lines[0], lines[1], line}, nil))
		}
	}
	f.Add(append(bytes.Clone(lines[0]), `{"pods":[{},null],"usage":{"":null},"state":{},"outline":{"verdicts":["a"],"codes":["b","c"]}}`...))

	f.Fuzz(func(t *testing.T, text []byte) {
		var file bytes.Buffer
		compressor, _ := gzip.NewWriterLevel(&file, gzip.NoCompression)
		_, err := compressor.Write(text)
		check(t, errors.Join(err, compressor.Close()))
		result, err := Replay(bytes.NewReader(file.Bytes()), nil)
		if err != nil {
			return
		}
		if result.Steps < 1 || result.Steps > bytes.Count(text, []byte("\n")) {
			t.Errorf("%d steps", result.Steps)
		}
		if again, err := Replay(&file, nil); err != nil || !reflect.DeepEqual(again.Replayed, result.Replayed) {
			t.Errorf("a second replay gives %+v, %v; the first gave %+v", again, err, result)
		}
	})
}

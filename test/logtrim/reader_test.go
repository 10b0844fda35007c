package logtrim

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/evictd/evictd/internal/sys/logtrim"
	"github.com/evictd/evictd/test/node/nodetest"
)

// kinds has a log for each way of cutting.
var kinds = map[string]logtrim.Log{
	"json": {Format: logtrim.JSON}, "mirrored json": {Format: logtrim.JSON, FixedOffsets: true},
	"local": {Format: logtrim.Local, FixedOffsets: true}, "cri": {Format: logtrim.CRI},
}

func onEachKind(t *testing.T, test func(*testing.T, logtrim.Log)) {
	for name, log := range kinds {
		t.Run(name, func(t *testing.T) {
			log.Directory, log.Path = t.TempDir(), "id/log"
			test(t, log)
		})
	}
}

func pathOf(l logtrim.Log) string { return filepath.Join(l.Directory, l.Path) }

// lineOf varies the length, so that cuts fall anywhere.
func lineOf(number int) string { return fmt.Sprint(number, " ", strings.Repeat("x", 300+number%701)) }

func encode(format logtrim.Format, line string) []byte {
	switch format {
	case logtrim.JSON:
		return fmt.Appendf(nil, `{"log":"%s\n","stream":"stdout","time":"2026-01-02T03:04:05Z"}`+"\n", line)
	case logtrim.CRI:
		return fmt.Appendf(nil, "2026-01-02T03:04:05.000000000+00:00 stdout F %s\n", line)
	default:
		body := protowire.AppendString([]byte("\x0a\x06stdout\x1a"), line)
		length := binary.BigEndian.AppendUint32(nil, uint32(len(body)))
		return bytes.Join([][]byte{length, body, length}, nil)
	}
}

// writer appends numbered lines, and like dockerd counts only the writes that succeed.
type writer struct {
	*os.File
	format logtrim.Format
	next   int
	count  int64
}

func openWriter(l logtrim.Log) (*writer, error) {
	if err := os.MkdirAll(filepath.Dir(pathOf(l)), 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(pathOf(l), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	return &writer{File: file, format: l.Format}, err
}

func startWriter(t *testing.T, l logtrim.Log, bytes int64) *writer {
	t.Helper()
	w, err := openWriter(l)
	nodetest.Check(t, err)
	t.Cleanup(func() { _ = w.Close() })
	nodetest.Check(t, w.add(bytes))
	return w
}

func (w *writer) add(bytes int64) error {
	for end := w.count + bytes; w.count < end; w.next++ {
		n, err := w.Write(encode(w.format, lineOf(w.next)))
		if err != nil {
			return err
		}
		w.count += int64(n)
	}
	return nil
}

// decode returns the lines that a daemon would show, and why it would stop short.
func decode(format logtrim.Format, text []byte) (lines []string, err error) {
	switch format {
	case logtrim.JSON:
		for decoder := json.NewDecoder(bytes.NewReader(text)); ; {
			var record struct{ Log, Stream string }
			if err := decoder.Decode(&record); err == io.EOF {
				return lines, nil
			} else if err != nil {
				return lines, err
			} else if record.Stream != "" {
				lines = append(lines, strings.TrimSuffix(record.Log, "\n"))
			}
		}
	case logtrim.CRI:
		var part string
		for record := range strings.Lines(string(text)) {
			fields := strings.SplitN(strings.TrimSuffix(record, "\n"), " ", 4)
			if len(fields) < 4 || fields[1] != "stdout" {
				return lines, fmt.Errorf("a bad record: %.60q", record)
			}
			if part += fields[3]; fields[2] == "F" {
				lines, part = append(lines, part), ""
			}
		}
		return lines, nil
	default:
		return decodeLocal(text)
	}
}

func decodeLocal(text []byte) (lines []string, err error) {
	for len(text) > 0 {
		length := int(binary.BigEndian.Uint32(text))
		if length == 0 || length > 1e6 || length+8 > len(text) || !bytes.Equal(text[:4], text[length+4:length+8]) {
			return lines, fmt.Errorf("a bad length: %d", length)
		}
		for body := text[4 : length+4]; len(body) > 0; {
			field, _, n := protowire.ConsumeField(body)
			if n < 0 {
				return lines, protowire.ParseError(n)
			}
			if line, _ := protowire.ConsumeString(body[1:]); field == 3 {
				lines = append(lines, line)
			}
			body = body[n:]
		}
		text = text[length+8:]
	}
	return lines, nil
}

// wantLast wants whole lines without a gap up to the last that was written, and returns the first one's number.
func (w *writer) wantLast(t *testing.T, lines []string) (first int) {
	t.Helper()
	if len(lines) == 0 {
		t.Fatal("the log shows no line")
	}
	first, _ = strconv.Atoi(strings.Fields(lines[0])[0])
	for i, line := range lines {
		if line != lineOf(first+i) {
			t.Fatalf("line %d of %d is %.20q, of %d bytes, and the first is %d", i, len(lines), line, len(line), first)
		}
	}
	if first+len(lines) != w.next {
		t.Fatalf("the log ends with line %d, want %d", first+len(lines)-1, w.next-1)
	}
	return first
}

// wantReadable reads the text from the top, where only the gap of a mirror may stop a reader.
func (w *writer) wantReadable(t *testing.T, text []byte) (first int) {
	t.Helper()
	lines, err := decode(w.format, text)
	if err != nil && !bytes.HasPrefix(text, []byte(`{"log":"","evictd"`)) {
		t.Fatalf("after %d lines: %v", len(lines), err)
	}
	return w.wantLast(t, lines)
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	text, err := os.ReadFile(path)
	nodetest.Check(t, err)
	return text
}

package config

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/evictd/evictd/internal/sys/document"
)

func TestSpellingsReadTheSame(t *testing.T) {
	const clean = "evictionHard:\n  pid.available: 1000\nevictionMaxPodGracePeriod: 20\ndryRun: true\n"
	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(clean)
		must(t, err)
		return text
	}
	want := values(load(t, inFile(clean)))
	for name, content := range map[string]string{
		"CRLF":     strings.ReplaceAll(clean, "\n", "\r\n"),
		"BOM":      "\ufeff" + clean,
		"UTF-16LE": utf16(unicode.LittleEndian),
		"UTF-16BE": utf16(unicode.BigEndian),
		"comments": "# top\n---\n" + strings.ReplaceAll(clean, "\n", " # why\n") + "---\n",
		"quoted":   "evictionHard: {'pid.available': '1000'}\nevictionMaxPodGracePeriod: \"20\"\ndryRun: 'true'",
		"YAML 1.1": "evictionHard: {pid.available: 1e3}\nevictionMaxPodGracePeriod: 020\ndryRun: yes\nevictionSoft:\n",
		"JSON":     "\ufeff{\r\n\t\"evictionHard\":{\"pid.available\":1000},\r\n\t\"evictionMaxPodGracePeriod\":20.0,\"dryRun\":true\r\n}",
	} {
		equal(t, name, values(load(t, inFile(content))), want)
	}
}

func TestEmptyFilesChangeNothing(t *testing.T) {
	want := load(t, nil)
	for _, content := range []string{"", "# nothing\n", "---\n", "{}", "\ufeff", "evictionHard:\n", "evictionHard: {}"} {
		got := load(t, inFile(content))
		got.given = want.given
		equal(t, content, got, want)
	}
}

func TestSizeLimits(t *testing.T) {
	bomb := []byte("a0: &a0 [x, x]\n")
	for i := 1; i < 40; i++ {
		bomb = fmt.Appendf(bomb, "a%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
	}
	many := files{}
	for i := range maxDropIns + 1 {
		many[fmt.Sprintf("conf.d/%d.conf", i)] = ""
	}
	expectError(t, prepare(t, inFile(string(bomb))), "once aliases are expanded")
	expectError(t, prepare(t, inFile("a: &a [*a]")), "once aliases are expanded")
	expectError(t, prepare(t, inFile(strings.Repeat("#", document.MaxSize+1))), "config.yaml: larger than the limit of 1 MiB")
	expectError(t, prepare(t, many), "more than 256 drop-ins")
}

func TestSpecialFilesFailWithoutHanging(t *testing.T) {
	fifo := filepath.Join(t.TempDir(), "fifo")
	must(t, syscall.Mkfifo(fifo, 0o600))
	expectError(t, prepare(t, nil, "--config="+fifo), "has no writer")
	expectError(t, prepare(t, nil, "--config-dir="+fifo), "not a directory")
	expectError(t, prepare(t, nil, "--config=."), "is a directory")
	expectError(t, prepare(t, nil, "--config=/dev/zero"), "larger than the limit")

	silent, err := os.OpenFile(fifo, os.O_RDWR, 0)
	must(t, err)
	defer silent.Close()
	expectError(t, prepare(t, nil, "--config="+fifo), "timeout")
}

func TestAPipeIsRead(t *testing.T) {
	r, w, err := os.Pipe()
	must(t, err)
	defer r.Close()
	_, err = w.WriteString("dryRun: true")
	must(t, err)
	must(t, w.Close())
	equal(t, "dry run", load(t, nil, fmt.Sprintf("--config=/proc/self/fd/%d", r.Fd())).DryRun, true)
}

func TestExampleFile(t *testing.T) {
	data, err := os.ReadFile("../../deploy/config.yaml")
	must(t, err)
	equal(t, "as shipped", values(load(t, inFile(string(data)))), values(load(t, nil)))

	commentedSetting := regexp.MustCompile(`(?m)^( *)# ( *(- )?[a-z][\w.]*:( |$))`)
	s := load(t, inFile(commentedSetting.ReplaceAllString(string(data), "$1$2")))
	equal(t, "thresholds once uncommented", len(s.Thresholds), 9)
	equal(t, "systemd pods once uncommented", len(s.SystemdPods), 2)
}

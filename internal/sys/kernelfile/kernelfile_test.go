package kernelfile

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestFieldMatchesWholeKeys(t *testing.T) {
	text := []byte("file_mapped 1\ninactive_file 2\nfile 3\nMemTotal:    4 kB\nUid:\t5\t6\nbig 99999999999999999999\nempty \n")
	for key, want := range map[string]int64{"file": 3, "MemTotal": 4, "Uid": 5, "big": math.MaxInt64} {
		if got, ok := Field(text, key); !ok || got != want {
			t.Errorf("%s is %d, %t; want %d", key, got, ok, want)
		}
	}
	for _, key := range []string{"active_file", "Mem", "empty"} {
		if got, ok := Field(text, key); ok {
			t.Errorf("%s is %d, want none", key, got)
		}
	}
}

func TestReaderSeesEachVersionOfAnOpenFileWithoutAllocating(t *testing.T) {
	file, err := os.Create(filepath.Join(t.TempDir(), "limit"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	var reader Reader
	for text, want := range map[string]int64{"max\n": math.MaxInt64, "12\n": 12, "7" + strings.Repeat(" ", 10_000): 7, "": -1, "none\n": -1} {
		if err := os.WriteFile(file.Name(), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := reader.Number(file); (err != nil) != (want < 0) || err == nil && got != want {
			t.Errorf("%.10q is %d, %v; want %d", text, got, err, want)
		}
	}
	if allocations := testing.AllocsPerRun(10, func() { _, _ = reader.Read(file) }); allocations > 0 {
		t.Errorf("%v allocations a read", allocations)
	}
}

package container

import (
	"fmt"
	"strings"
	"testing"
)

func FuzzUpperDirSurvivesTheKernelsEscapes(f *testing.F) {
	for _, directory := range []string{"/var/lib/docker/overlay2/a/diff", "/my disk/diff", "/a,upperdir=/b", "/a\tb\n", `/a\040b`} {
		f.Add(directory)
	}
	f.Fuzz(func(t *testing.T, directory string) {
		directory = directory[:min(len(directory), 4096)]
		var escaped strings.Builder
		for _, b := range []byte(directory) {
			if strings.IndexByte(", \t\n\\", b) >= 0 {
				fmt.Fprintf(&escaped, `\%03o`, b)
			} else {
				escaped.WriteByte(b)
			}
		}
		table := "9 1 0:50 / / rw - overlay overlay rw,lowerdir=/l,upperdir=" + escaped.String() + ",workdir=/w\n"
		if got := upperDirOfRoot(strings.NewReader(table)); got != directory {
			t.Errorf("got %q from %q", got, table)
		}
		if got := upperDirOfRoot(strings.NewReader(strings.Replace(table, " / / ", " /part / ", 1))); got != "" {
			t.Errorf("got %q for a part of an overlay", got)
		}
	})
}

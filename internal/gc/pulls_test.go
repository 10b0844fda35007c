package gc

import (
	"os"
	"testing"
)

func TestPullsOutlastARestartButNotTheirImage(t *testing.T) {
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS("testdata")))
	check(t, os.Rename(dir+"/images-v1-pulls.json", dir+"/images.json"))
	u, err := OpenUsage(dir)
	check(t, err)
	pulls := u.Pulls("/run/docker.sock")
	pulls.Note(ago(2), "sha256:bb", "gone:1")
	pulls.Note(noon, "sha256:cc", "new:1")
	pulls.Prune([]Image{{ID: "sha256:aa"}}, ago(1))
	flush(u)

	u, err = OpenUsage(dir)
	check(t, err)
	for pull, want := range map[[2]string]bool{
		{"sha256:aa", "app:1"}: true, {"sha256:cc", "new:1"}: true,
		{"sha256:bb", "gone:1"}: false, {"sha256:aa", "app:2"}: false, {"sha256:cc", "app:1"}: false,
	} {
		if u.Pulls("/run/docker.sock").Seen(pull[0], pull[1]) != want || u.Pulls("/run/other.sock").Seen(pull[0], pull[1]) {
			t.Errorf("%q: want seen to be %t, at that daemon alone", pull, want)
		}
	}
}

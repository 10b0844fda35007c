package gc

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func flush(u *Usage) {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	u.Run(ctx)
}

func TestVersion1UsageLosesNothing(t *testing.T) {
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS("testdata")))
	check(t, os.Rename(dir+"/images-v1.json", dir+"/images.json"))
	day := func(n int) time.Time { return time.Date(2020, 1, n, 0, 0, 0, 0, time.UTC) }
	for range 2 {
		u, err := OpenUsage(dir)
		check(t, err)
		got := u.observe("docker", []Image{{ID: "sha256:aa"}, {ID: "sha256:bb", Names: []string{"app:latest"}}, {ID: "cc", InUse: true}}, noon)
		for i, want := range []times{{FirstSeen: day(1), LastUsed: day(3)}, {day(2), day(4), day(4)}, {FirstSeen: noon, LastUsed: noon}} {
			if got[i].times != want {
				t.Errorf("%+v, want %+v", got[i], want)
			}
		}
		flush(u)
	}
}

func TestDamagedUsageIsSetAside(t *testing.T) {
	for _, text := range []string{"", "{", `{"version":2}`, `{"version":1,"data":{"stores":7}}`} {
		dir := t.TempDir()
		check(t, os.WriteFile(dir+"/images.json", []byte(text), 0o600))
		u, damage := OpenUsage(dir)
		u.Used(noon, "app")
		flush(u)
		u, err := OpenUsage(dir)
		aside, _ := filepath.Glob(dir + "/*.corrupt-*")
		if damage == nil || err != nil || len(aside) != 1 || u.recall("", Image{Names: []string{"app:latest"}}, noon).LastUsed != noon {
			t.Errorf("%q: %v, then %v, with %q set aside", text, damage, err, aside)
		}
	}
}

func TestUsageIsSavedOnceItCanBe(t *testing.T) {
	dir := t.TempDir() + "/absent"
	u, err := OpenUsage(dir)
	check(t, err)
	u.Used(noon, "app")
	if flush(u); u.Check() == nil {
		t.Error("the failure is not reported")
	}
	check(t, os.Mkdir(dir, 0o700))
	flush(u)
	check(t, u.Check())
}

func TestUsageIsBoundedAndSurvivesAClockSetBack(t *testing.T) {
	u, _ := OpenUsage(t.TempDir())
	images := make([]Image, maxImages+1)
	for i := range images {
		images[i].ID = fmt.Sprint(i)
		u.Used(noon.Add(time.Duration(i)), images[i].ID, strings.Repeat("x", maxName+1))
	}
	u.observe("cri", images, noon)
	if len(u.all.Uses) > maxUses || len(u.all.Stores["cri"]) > maxImages {
		t.Errorf("%d uses of %d images", len(u.all.Uses), len(u.all.Stores["cri"]))
	}
	if got := u.observe("cri", images[maxImages-1:], ago(9))[0]; got.times != (times{FirstSeen: ago(9), LastUsed: ago(9)}) || len(u.all.Stores["cri"]) != 2 {
		t.Errorf("%+v, among %d", got, len(u.all.Stores["cri"]))
	}
}

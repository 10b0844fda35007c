package writers

import (
	"maps"
	"testing"

	"github.com/evictd/evictd/internal/sys/process"
	"github.com/evictd/evictd/internal/sys/writes"
	"github.com/evictd/evictd/pod"
	"github.com/evictd/evictd/stats"
)

func TestWritesCountForTheOwnerOfTheirHomeOrElseTheirWriter(t *testing.T) {
	pods := podIndex{byCgroup: map[string]owner{"/app": {Ref: pod.Ref{UID: "app"}}}, byName: map[string]string{"docker/chatty": "chatty"}}
	write := func(cgroup, homeOwner string, bytes int64) writes.Account {
		return writes.Account{Writer: process.Identity{Cgroup: cgroup}, Home: writes.Home{Owner: homeOwner}, Size: writes.Size{Bytes: bytes, Inodes: 1}}
	}
	got := map[string]stats.Written{}
	addByPod(got, []writes.Account{write("/app", "", 1), write("/app/child", "", 2), write("/dockerd", "docker/chatty", 4), write("/cron", "", 8)}, pods)
	if want := map[string]stats.Written{"app": {Bytes: 3, Inodes: 2}, "chatty": {Bytes: 4, Inodes: 1}}; !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

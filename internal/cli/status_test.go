package cli

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/inspect"
	"github.com/evictd/evictd/internal/journal"
	"github.com/evictd/evictd/internal/sys/draw"
	"github.com/evictd/evictd/pod"
)

func mebibytes(count int64) *int64 { return new(count << 20) }

func fillingDisk() inspect.Status {
	disk := inspect.Signal{Available: mebibytes(400), Capacity: mebibytes(1000), Decline: mebibytes(20), Mount: "/var", Device: "8:1"}
	nodefs, imagefs := disk, disk
	nodefs.Signal, imagefs.Signal = eviction.NodeFsAvailable, eviction.ImageFsAvailable
	nodefs.Thresholds = []inspect.Threshold{{Signal: nodefs.Signal, Kind: "soft", Setting: "50%", Value: mebibytes(500), Met: true}}
	imagefs.Thresholds = []inspect.Threshold{{Signal: imagefs.Signal, Kind: "hard", Setting: "250Mi", Value: mebibytes(250), ForecastSeconds: new(7.4)}}
	return inspect.Status{Signals: []inspect.Signal{nodefs, imagefs, {Signal: eviction.PIDAvailable}}}
}

func TestSignalsAtSeveralWidths(t *testing.T) {
	for width, golden := range map[int]string{80: `
nodefs.available  ███████████████│██░░░░┃░░░░░░░  -20Mi/s now, hard in 7s
                  400Mi free of 1000Mi  imagefs hard 250Mi, soft 50% (MET)  /var
                  imagefs: same device as nodefs
pid.available     ??????????????????????????????
                  unknown  no threshold
A rate may be that of a burst. The times beside it hold only if it lasts.
`, 40: `
nodefs.available  -20Mi/s now, hard in
7s
  ███████████████████│███░░░░░┃░░░░░░░░░
  400Mi free of 1000Mi  imagefs hard
  250Mi, soft 50% (MET)  /var
  imagefs: same device as nodefs
pid.available
  ??????????????????????????????????????
  unknown  no threshold
A rate may be that of a burst. The times
beside it hold only if it lasts.
`} {
		page := &draw.Page{Width: width, Unicode: true}
		if drawSignals(page, fillingDisk()); page.String() != golden[1:] {
			t.Errorf("at %d columns, got:\n%swant:%s", width, page, golden)
		}
	}
}

func TestEveryViewFitsEveryWidth(t *testing.T) {
	reason := &eviction.Reason{Signal: eviction.NodeFsAvailable}
	for i := range 30 {
		ref := pod.Ref{Namespace: "名前空間\a", Name: fmt.Sprint(strings.Repeat("long-", i), i)}
		reason.Ranking = append(reason.Ranking, eviction.Rank{Ref: ref, Usage: mebibytes(5), Fate: eviction.FateSpared})
	}
	reason.Ranking[20].Fate = eviction.FateVictim
	status, top := fillingDisk(), newTopView()
	status.Line, status.Pods = &inspect.Line{Signal: reason.Signal, Ranking: reason.Ranking}, []inspect.Pod{{Pod: pod.Pod{Ref: reason.Ranking[9].Ref}}}
	top.update(status, nil)
	past := inspect.PastEviction{Record: journal.Record{Reason: journal.Abridge(reason), LogTail: "\x1b]0;title\a\n"}}

	for width := 4; width <= 130; width++ {
		page := &draw.Page{Width: width, Unicode: true}
		if top.draw(page, 23, time.Now()); width >= 40 && page.Height() > 23 {
			t.Errorf("top takes %d lines:\n%s", page.Height(), page)
		}
		drawStatus(page, status, time.Now())
		drawEviction(page, past, time.Now())
		for _, line := range page.Lines() {
			if draw.Plain.Of(line).Width() > width || draw.Printable(line) != line {
				t.Fatalf("%q does not suit %d columns", line, width)
			}
		}
		if width >= 80 && !strings.Contains(page.String(), "leaves out 19 more") {
			t.Fatalf("the pods left out are not counted:\n%s", page)
		}
	}
}

package owners

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// critical lets a pod start under pressure, and keeps it from being evicted.
const critical = "--priority 2000000000"

func TestHostProcessIsNamedWithItsFile(t *testing.T) {
	n := newNode(t, "ext4")
	n.Run(node.Cmd("mkdir", "-m", "700", shared+"/private"))
	a := startWatching(t, n)
	n.Start(node.Cmd("hog", "--disk", "64Mi", "--disk-rate", "128Mi", "--dir", shared+"/private")).WaitOutput("holding")

	cause := awaitCause(t, a, "hog", 64, 65)
	if cause.Kind != "process" || cause.Signal != signal || !strings.HasPrefix(cause.Path, shared+"/private/hog-") {
		t.Errorf("the cause is %+v", cause)
	}
	for _, command := range []string{"status", "explain", "top"} {
		args := append([]string{"evictd"}, strings.Fields(command)...)
		agenttest.WantText(t, strings.Join(strings.Fields(n.Run(node.Cmd(args...))), " "), "process hog", "gained 64Mi")
	}
	nodetest.Eventually(t, func() error {
		series := `evictd_cause_gained{cause="hog",cause_kind="process",kind="hard",path="` + shared + `/private",signal="` + signal + `"}`
		if gained, _ := a.Metric(series); gained < 64*node.MiB {
			return fmt.Errorf("%s is %v", series, gained)
		}
		return nil
	})
	agenttest.WantText(t, n.Run(node.Cmd("evictd", "events")), "evicting nobody", "process hog gained", shared+"/private/hog-")

	for _, command := range []string{"status", "explain", "events"} {
		if seen := n.Run(node.Cmd("evictd", command, "-o", "json").As(1000)); !strings.Contains(seen, `"hog"`) || strings.Contains(seen, shared) {
			t.Errorf("another user sees in %s:\n%s", command, seen)
		}
	}
}

func TestHostProcessIsNamedForMemoryAndPIDs(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	a := start(t, n, "--eviction-hard=memory.available<99.99%,pid.available<99.99%")
	a.AwaitNobody("memory.available")
	n.Start(node.Cmd("hog", "--memory", "64Mi", "--pids", "40")).WaitOutput("holding")
	for signal, least := range map[string]int64{"memory.available": 64 * node.MiB, "pid.available": 40} {
		nodetest.Eventually(t, func() error {
			causes := a.Status().Causes
			for _, cause := range causes {
				if cause.Signal == signal && cause.Kind == "process" && cause.Name == "hog" && cause.Gained >= least {
					return nil
				}
			}
			return fmt.Errorf("the hog is no cause of %s: %+v", signal, causes)
		})
	}
}

func TestWritersThatTheKernelHardlyShows(t *testing.T) {
	n := newNode(t, "ext4")
	n.Run(node.Shell("truncate -s 32M " + shared + "/sparse"))
	a := startWatching(t, n)

	// Each is gone within a millisecond or two.
	script(a, "brief", critical, "mkdir "+shared+"/many; for i in $(seq 320); do head -c 65536 /dev/zero >"+shared+"/many/$i; done; exec sleep 600")
	if cause := awaitCause(t, a, "brief", 19, 21); cause.Kind != "pod" {
		t.Errorf("the cause is %+v", cause)
	}
	nodetest.Eventually(t, func() error {
		if path := awaitCause(t, a, "brief", 19, 21).Path; path != shared+"/many" {
			return fmt.Errorf("its files are said to be in %s", path)
		}
		return nil
	})

	// This one raises no event at all. The first MiB or so goes by before it is found.
	a.Run("mapper", critical+" -- mapwriter "+shared+"/sparse")
	if cause := awaitCause(t, a, "mapper", 16, 32); cause.Path != shared+"/sparse" {
		t.Errorf("the cause is %+v", cause)
	}
}

// A shell's I/O counters include those of its ended children, so they say nothing of the child whose file it closes.
func TestShellThatClosesAChildsFileIsNoBusyWriter(t *testing.T) {
	n := newNode(t, "ext4")
	a := startWatching(t, n)
	script(a, "shell", critical, `cd `+shared+`; dd if=/dev/zero of=/dev/null bs=1 count=100000
		for i in 1 2 3; do
			exec 3>slow-$i; perl -e 'for (1..40) { syswrite STDOUT, "x"; select undef, undef, undef, 0.005 }' >&3; exec 3>&-
			sleep 0.05; dd if=/dev/zero of=large-$i bs=1M count=8
		done; exec sleep 600`)
	awaitCause(t, a, "shell", 24, 25)
}

func TestTwoWritersOfOneFileAreToldApart(t *testing.T) {
	n := newNode(t, "ext4")
	a := startWatching(t, n)
	log := shared + "/log"
	script(a, "chatty", critical, "echo ready; while :; do echo line >>"+log+"; sleep 0.005; done").WaitOutput("ready")
	perl(a, "flood", `open F, ">>", "`+log+`"; for (1..1024) { syswrite F, "x" x 65536; nap 0.002 }`).WaitOutput("holding")
	awaitCause(t, a, "flood", 32, 65)
	wantNoCause(t, a, "chatty", 4)
}

// Neither the recorder's new files, nor those that are written anew, nor the copy take more of the disk.
func TestWriterThatAddsNothingIsNotBlamed(t *testing.T) {
	// Without allocsize, XFS allocates ahead of a file that is written anew, and the rewriter does take more.
	n := nodetest.New(t, node.Config{Memory: node.GiB, Disks: []node.Disk{{Type: "xfs", Size: 512 * node.MiB, Options: "allocsize=4k"}}})
	n.Run(node.Shell("mkdir " + shared + "; cd " + shared + "; mkdir ring dumps; for i in $(seq 1 16); do head -c 4M /dev/zero | tee dumps/$i >ring/$i; done; head -c 64M /dev/zero >original; sync -f ."))
	a := startWatching(t, n)
	script(a, "recorder", critical, "cd "+shared+"/ring; for i in $(seq 1 16); do head -c 4M /dev/zero >new-$i; rm $i; sleep 0.05; done; echo done; exec sleep 600").WaitOutput("done")
	script(a, "copier", critical, "cd "+shared+"; cp --reflink=always original copy; echo done; exec sleep 600").WaitOutput("done")
	script(a, "rewriter", critical, "cd "+shared+"/dumps; for i in $(seq 1 16); do head -c 4M /dev/zero >$i; sleep 0.05; done; echo done; exec sleep 600").WaitOutput("done")
	a.Hold("writer", critical+" -- hog --disk 32Mi --dir "+shared)
	awaitCause(t, a, "/writer", 32, 65)
	wantNoCause(t, a, "rewriter", 12)
	wantNoCause(t, a, "copier", 0)
	wantNoCause(t, a, "recorder", 12)
}

// A distribution mounts subvolumes, and not the top of the filesystem.
func TestWriterIsSeenWhereOnlySubvolumesAreMounted(t *testing.T) {
	n := nodetest.New(t, node.Config{Disks: []node.Disk{{Path: "/mnt/top", Type: "btrfs", Size: 512 * node.MiB}}})
	n.Run(node.Shell(`cd /mnt; btrfs -q subvolume create top/lib; btrfs -q subvolume create top/home; mkdir home
		mount --bind top/lib /var/lib; mount --bind top/home home; umount top`))
	a := startWatching(t, n)
	a.Hold("writer", critical+" -- hog --disk 32Mi --dir /mnt/home")
	if cause := awaitCause(t, a, "writer", 32, 33); !strings.HasPrefix(cause.Path, "/mnt/home/hog-") {
		t.Errorf("the cause is %+v", cause)
	}
}

func TestWatchEndsWithThePressureAndHoldsNoMount(t *testing.T) {
	t.Parallel()
	n := nodetest.New(t, node.Config{Disks: []node.Disk{{}, {Path: "/mnt/data"}}})
	n.Run(node.Shell("head -c 100M /dev/zero >/mnt/data/file"))
	n.WriteFile("/run/config.yaml", "filesystems: {data: /mnt/data}\nevictionHard: {data.available: 150Mi}\n")
	a := start(t, n, "--config=/run/config.yaml")
	awaitWatched(t, a, 1)
	nodetest.Eventually(t, func() error { _, err := n.Node.Run(node.Cmd("umount", "/mnt/data")); return err })
	awaitWatched(t, a, 0)
	nodetest.Eventually(t, func() error {
		if held := n.Run(node.Shell("ls -l /proc/[0-9]*/fd/ 2>/dev/null || true")); strings.Contains(held, "fanotify") {
			return fmt.Errorf("a group is left open:\n%s", held)
		}
		return nil
	})
}

func TestWatchFollowsAFilesystemThatIsMountedAnew(t *testing.T) {
	n := nodetest.New(t, node.Config{Disks: []node.Disk{{}, {Path: "/mnt/old"}}})
	n.Run(node.Shell("mkdir /mnt/new; mount --bind /mnt/old /mnt/new"))
	a := start(t, n, "--filesystem=data=/mnt/new", "--eviction-hard=data.available<99.99%")
	awaitWatched(t, a, 1)
	nodetest.Check(t, n.Unmount("/mnt/old"))
	a.Hold("writer", critical+" -- hog --disk 32Mi --disk-rate 16Mi --dir /mnt/new")
	if cause := awaitCause(t, a, "writer", 8, 33); !strings.HasPrefix(cause.Path, "/mnt/new/") {
		t.Errorf("the cause is %+v", cause)
	}
}

func TestAgentWithoutThePrivilegeSaysSoAndStillEvicts(t *testing.T) {
	n := newNode(t, "ext4")
	threshold := fmt.Sprintf("--eviction-hard=%s<%d", signal, n.Space("/var/lib").Available-64*node.MiB)
	a := agenttest.StartAs(t, n, "setpriv", "--bounding-set=-sys_admin", "evictd", threshold)
	warnings, _ := json.Marshal(a.Status().Warnings)
	agenttest.WantText(t, string(warnings), "writes cannot be watched", "CAP_SYS_ADMIN")
	agenttest.WantVictim(t, a.Run("writer", "-- hog --disk max --disk-rate 100Mi"), signal)
}

func TestDirectoryThatIsMovedIntoThePodsOwnCountsOnce(t *testing.T) {
	n := newNode(t, "ext4")
	a := startWatching(t, n)
	job := script(a, "job", critical, "mkdir -p "+shared+"/out/bin; head -c 32M /dev/zero >"+shared+"/out/bin/app; until [ -e "+cue+" ]; do sleep 0.05; done; mv "+shared+"/out $TMPDIR; echo moved; exec sleep 600")
	awaitUsage := func(kind string) {
		nodetest.Eventually(t, func() error {
			if ranking := a.AwaitNobody(signal).Ranking; len(ranking) == 0 || ranking[0].UsageByKind[kind] < 32*node.MiB || *ranking[0].Usage > 33*node.MiB {
				return fmt.Errorf("its 32Mi are not all %s: %+v", kind, ranking)
			}
			return nil
		})
	}
	awaitUsage("elsewhere")
	n.WriteFile(cue, "")
	job.WaitOutput("moved")
	awaitUsage("scratch")
}

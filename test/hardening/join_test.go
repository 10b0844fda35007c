package hardening

import (
	"strings"
	"testing"

	"github.com/evictd/evictd/test/agenttest"
	"github.com/evictd/evictd/test/node"
	"github.com/evictd/evictd/test/node/nodetest"
)

// reusePID has a child connect and exit, gives its PID to a stranger, and only then asks for a pod.
// System call 435 is clone3(2), whose set_tid chooses the PID in the node's own namespace.
const reusePID = `use Socket; $| = 1;
socket(my $socket, AF_UNIX, SOCK_STREAM, 0) or die $!;
my $caller = fork() or exit !connect($socket, pack_sockaddr_un($ARGV[0]));
waitpid($caller, 0); $? == 0 or die "cannot connect";
my $set_tid = pack("i", $caller);
my $clone_args = pack("Q8 P4 Q", 0, 0, 0, 0, 17, 0, 0, 0, $set_tid, 1);
my $stranger = syscall(435, $clone_args, length $clone_args) or exec "sleep", "1000";
$stranger == $caller or die "clone3: $!";
my $body = '{"name":"stranger","namespace":"default"}';
syswrite $socket, "POST /v1/pods HTTP/1.0\r\nContent-Length: " . length($body) . "\r\n\r\n$body";
print <$socket>;
open(my $cgroups, "<", "/proc/$stranger/cgroup") or die $!;
print <$cgroups>, "done\n"`

func TestProcessThatWasGivenTheCallersPIDIsNotMadeAPod(t *testing.T) {
	n := nodetest.New(t, node.Config{})
	a := agenttest.Start(t, n)
	output := n.Start(node.Cmd("perl", "-e", reusePID, agenttest.Socket)).WaitOutput("done").Stdout()
	if !strings.Contains(output, "the process that connected has gone") || strings.Contains(output, "evictd.slice") {
		t.Errorf("the answer, and the stranger's cgroups:\n%s", output)
	}
	a.AwaitPods()
	a.Restart().AwaitPods()
}

package rundir

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestClientSocket(t *testing.T) {
	want := func(what, got, want string) {
		t.Helper()
		if got != want {
			t.Errorf("%s: %s, want %s", what, got, want)
		}
	}
	dir := t.TempDir()
	t.Setenv("XDG_RUNTIME_DIR", dir)
	t.Setenv(SocketVariable, "")
	want("no agent of one's own", clientSocket(7), "/run/evictd/evictd.sock")

	own := filepath.Join(dir, "evictd", "evictd.sock")
	if err := errors.Join(os.Mkdir(filepath.Dir(own), 0o700), os.WriteFile(own, nil, 0o600)); err != nil {
		t.Fatal(err)
	}
	want("own agent", clientSocket(7), own)
	want("root", clientSocket(0), "/run/evictd/evictd.sock")

	t.Setenv(SocketVariable, "/absent.sock")
	want("a client's variable", ClientSocket(), "/absent.sock")
	want("an agent's variable", Socket("/run"), "/absent.sock")
}

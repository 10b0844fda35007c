package kubelet

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/evictd/evictd/internal/sys/document"
)

func TestFilesAreReadAsTheKubeletSeesThem(t *testing.T) {
	h := newHost(t)
	h.start(7, "/usr/bin/kubelet --v 2 --fail-swap-on --config k.yaml --root-dir=/old --root_dir /data/k/ --config-dir=/etc/k.d --cert-dir=/certs")
	h.write("/store/real.yaml", "main")
	h.write("/opt/.keep", "")
	check(t, os.Symlink("/store/real.yaml", h.root+"/opt/k.yaml"))
	for name, text := range map[string]string{"20.conf": "third", "10/a.conf": "second", ".0.conf": "first", "30.yaml": "never"} {
		h.write("/etc/k.d/"+name, text)
	}
	h.write("/certs/kubelet.crt", "-----BEGIN CERTIFICATE-----\nb3du\n-----END CERTIFICATE-----\n")
	want(t, h.look(), "/data/k", "main first second third", "")
	if string(h.certificate) != "own" {
		t.Errorf("the certificate to trust is %q", h.certificate)
	}
}

func TestFilesThatCannotBeReadAreNamed(t *testing.T) {
	h := newHost(t)
	h.write("/large", strings.Repeat("#", document.MaxSize+1))
	check(t, syscall.Mkfifo(h.root+"/fifo", 0o600))
	for i := range maxDropIns + 1 {
		h.write(fmt.Sprintf("/many/%d.conf", i), "")
	}
	for flag, trouble := range map[string]string{
		"--config=/absent": "/absent: no such file", "--config=/large": "larger than", "--config=/fifo": "not a regular file",
		"--config-dir=/many": "more than 256 drop-ins", "--config-dir=/absent": "/absent: no such file",
	} {
		h.start(7, "kubelet "+flag)
		want(t, h.look(), DefaultRootDir, "", trouble)
		h.stop(7)
	}
}

func TestNoTenantStandsInForTheKubelet(t *testing.T) {
	for name, disguise := range map[string]func(h *host, dir string){
		"a user":            func(h *host, dir string) { h.put(dir+"/status", "Uid:\t1000\t0\t0\t0\nNSpid:\t5\n") },
		"a nested cluster":  func(h *host, dir string) { h.put(dir+"/status", "Uid:\t0\t0\t0\t0\nNSpid:\t5\t1\n") },
		"a pod":             func(h *host, dir string) { h.put(dir+"/cgroup", "0::/kubepods.slice/kubepods-pod1.slice/a.scope\n") },
		"another node's":    func(h *host, dir string) { h.put(dir+"/cmdline", "kubelet\x00--hostname-override=other\x00") },
		"one that has died": func(h *host, dir string) { h.put(dir+"/stat", "5 (kubelet) Z"+strings.Repeat(" 1", 49)+"\n") },
		"a link to sudo": func(h *host, dir string) {
			h.put(dir+"/exe", "")
			check(h.t, os.Chmod(dir+"/exe", 0o700|os.ModeSetuid))
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t)
			h.start(5, "kubelet --hostname-override=Node --root-dir=/tenant")
			h.start(7, "kubelet --root-dir=/real")
			want(t, h.look(), "/tenant", "", "")
			disguise(h, h.dir(5))
			want(t, h.look(), "/real", "", "")
			h.stop(7)
			want(t, h.look(), "", "", "no kubelet is among the host's processes, and it does not answer")
		})
	}
}

func TestNodeThatRunsInAPodHasItsKubelet(t *testing.T) {
	h := newHost(t)
	h.start(7, "kubelet")
	h.put(h.dir(1)+"/cgroup", "0::/kubepods/pod1/a/init.scope\n")
	h.put(h.dir(7)+"/cgroup", "0::/kubepods/pod1/a/kubelet.service\n")
	want(t, h.look(), DefaultRootDir, "", "")
}

func TestKubeliteHasItsFlagsInAFile(t *testing.T) {
	h := newHost(t)
	h.start(7, "/snap/microk8s/1/kubelite --proxy-args-file=/args/proxy --kubelet-args-file=/args/kubelet")
	h.put(h.dir(7)+"/environ", "SNAP=/snap\x00SNAP_COMMON=/common\x00")
	h.write("/args/kubelet", "--root-dir ${SNAP_COMMON}/kubelet\n\n # --root-dir=/old\n--eviction-hard=\"memory.available<100Mi\"\n")
	found := h.look()
	want(t, found, "/common/kubelet", "", "")
	if !slices.Contains(found.Startup.Args, "--eviction-hard=memory.available<100Mi") {
		t.Errorf("the flags are %q", found.Startup.Args)
	}
}

func TestK3sIsKnownByItsSocketAndInDoubtWithoutConfigz(t *testing.T) {
	h := newHost(t)
	h.start(7, "k3s-server")
	h.write(k3sDropIns+"/00-k3s-defaults.conf", "defaults")
	h.put(h.dir(7)+"/net/unix", "Num RefCount Protocol Flags Type St Inode Path\n"+
		"0: 00000002 00000000 00010000 0001 01 11\n"+
		"0: 00000002 00000000 00010000 0001 01 12 /tenant/pod-resources/1\n"+
		"0: 00000002 00000000 00010000 0001 01 13 /data/kubelet/pod-resources/2\n")
	h.put(h.dir(7)+"/fd/0", "")
	check(t, os.Symlink("socket:[13]", h.dir(7)+"/fd/3"))
	want(t, h.look(), "/data/kubelet", "defaults", "k3s-server (PID 7) hides its flags, and it does not answer")
	h.answer("effective")
	want(t, h.look(), "/data/kubelet", "effective defaults", "")

	h.start(9, "kubelet")
	want(t, h.look(), DefaultRootDir, "effective", "")
}

func TestUsualPathStaysIfItLeadsToTheKubelets(t *testing.T) {
	dir := t.TempDir()
	check(t, os.Mkdir(dir+"/real", 0o700))
	check(t, os.Symlink("real", dir+"/link"))
	for _, c := range [][3]string{
		{dir + "/real", dir + "/link", dir + "/link"}, {dir + "/real", dir, dir + "/real"}, {"/var/run/nowhere/cri.sock", dir, "/run/nowhere/cri.sock"},
	} {
		if got := Local(c[0], c[1]); got != c[2] {
			t.Errorf("for %s with the usual %s: got %s, want %s", c[0], c[1], got, c[2])
		}
	}
}

package writers

import (
	"github.com/evictd/evictd/internal/sys/writes"
	"github.com/evictd/evictd/stats"
)

// ByPod is for [stats.Config]. It returns by UID what each pod has written, or has had written in its own directories.
// It is nil while no watch runs or is starting, and never waits.
func (w *Writers) ByPod() (written map[string]stats.Written) {
	var accounts [][]writes.Account
	w.mu.Lock()
	for _, running := range w.watches {
		if running.failed {
			w.mu.Unlock()
			return nil
		}
		if written = map[string]stats.Written{}; running.Watcher != nil {
			accounts = append(accounts, running.Accounts())
		}
	}
	w.mu.Unlock()
	for _, own := range accounts {
		addByPod(written, own, w.index())
	}
	return written
}

func addByPod(written map[string]stats.Written, accounts []writes.Account, pods podIndex) {
	for _, account := range accounts {
		uid, listed := pods.byName[account.Home.Owner]
		if !listed {
			var writer owner
			writer, listed = pods.ownerOf(account.Writer.Cgroup)
			uid = writer.UID
		}
		if listed {
			written[uid] = stats.Written{Bytes: written[uid].Bytes + account.Bytes, Inodes: written[uid].Inodes + account.Inodes}
		}
	}
}

// WriterOf returns the file or directory that has most of a pod's recent writings, and the process of the same command
// that wrote last. It never waits.
func (w *Writers) WriterOf(uid string) (pid int, path string) {
	pods, most := w.index(), int64(0)
	for _, watcher := range w.watchers() {
		for _, account := range watcher.Accounts() {
			if writer, _ := pods.ownerOf(account.Writer.Cgroup); writer.UID == uid && account.Recent.Bytes > most {
				pid, path, most = account.Writer.PID, account.Path, account.Recent.Bytes
			}
		}
	}
	return pid, path
}

package local

import (
	"errors"
	"os"
	"strings"

	"github.com/google/uuid"

	"github.com/evictd/evictd/cgroups"
	"github.com/evictd/evictd/internal/sys/jsonfile"
	"github.com/evictd/evictd/pod"
)

// recover finds the pods of an earlier agent: by their records, and by scratch
// directories, which also outlast a boot.
func (r *Runtime) recover() error {
	records, err := os.ReadDir(r.recordDir())
	if err != nil {
		return err
	}
	for _, entry := range records {
		uid, isRecord := strings.CutSuffix(entry.Name(), ".json")
		if !isRecord || !isUID(uid) {
			continue
		}
		found, err := jsonfile.Load[record](r.recordPath(uid), recordVersion)
		if err == nil && found.Pod.UID != uid {
			err = jsonfile.SetAside(r.recordPath(uid), errors.New("it is another pod's"))
		}
		if err != nil {
			r.env.Log.Warn("a pod's record is damaged", "error", err)
			found = r.unrecorded(uid)
		}
		r.adopt(found)
	}

	scratches, _ := os.ReadDir(r.scratchDir()) // There is none before the first pod.
	for _, entry := range scratches {
		if uid, ours := strings.CutPrefix(entry.Name(), podPrefix); ours && isUID(uid) && entry.IsDir() && r.pods[uid] == nil {
			r.adopt(r.unrecorded(uid))
		}
	}
	return nil
}

// isUID accepts only the form that Join gives out, so that nothing else is deleted.
func isUID(text string) bool {
	id, err := uuid.Parse(text)
	return err == nil && id.String() == text
}

// unrecorded stands for a pod whose record is lost. It may have been critical, so
// it is protected while it lives.
func (r *Runtime) unrecorded(uid string) record {
	return record{
		Pod:    pod.Pod{Ref: pod.Ref{Name: podPrefix + uid, Namespace: "unknown", UID: uid}, Runtime: Name, QoS: pod.BestEffort, Protected: true},
		Cgroup: r.cgroupPath(uid), Scope: r.bus != nil,
	}
}

func (r *Runtime) adopt(found record) {
	p := &localPod{record: found}
	group, err := r.env.Hierarchy.Open(p.Cgroup)
	if err != nil && !cgroups.Gone(err) {
		r.env.Log.Warn("cannot tell whether a pod still runs; leaving it alone", "pod", p.Pod.String(), "error", err)
		return
	}
	r.mu.Lock()
	r.pods[p.Pod.UID] = p
	if group == nil {
		p.state = ended
	} else {
		r.enrol(p, group)
	}
	r.mu.Unlock()
	r.noticeEnd(p)
}

package evictor

import (
	"path/filepath"

	"github.com/evictd/evictd/internal/journal"
	"github.com/evictd/evictd/pod"
)

// kubernetesVictim is an entry of kubernetes-victims.json, in which release f4a4cba kept the pods
// that it had yet to delete.
type kubernetesVictim struct {
	Pod       pod.Ref `json:"pod"`
	Message   string  `json:"message"`
	Disrupted bool    `json:"disrupted"`
}

func (e *Evictor) takeOverKubernetesVictims() {
	path := filepath.Join(e.RunDir, "kubernetes-victims.json")
	victims, err := load[[]kubernetesVictim](path)
	if err != nil {
		e.Log.Warn("set aside a damaged list of pods to delete", "error", err)
	}
	if victims != nil {
		e.takenOver, e.dirty = path, true
	}
	for _, v := range victims {
		r := e.records[v.Pod.UID]
		if r == nil {
			r = &record{Eviction: Eviction{Record: journal.Record{Ref: v.Pod, Message: v.Message}, Finished: true}}
			r.enter(Confirming)
			e.add(r)
		} else if r.Phase == "" {
			r.enter(Killing)
		}
		r.Runtime, r.Killed, r.Disrupted = "kubernetes", true, v.Disrupted
	}
}

package evictor_test

import (
	"os"
	"strings"
	"testing"

	"github.com/evictd/evictd/test/compat"
	"github.com/evictd/evictd/test/fake"
)

func TestReleasesKubernetesVictimsAreTakenOver(t *testing.T) {
	const file = "cluster/node/run/evictd/*/kubernetes-victims.json"
	compat.EachRelease(t, func(t *testing.T, release compat.Release) {
		if !strings.HasSuffix(t.Name(), "/f4a4cba") {
			return // Later releases have the pods in the checkpoint.
		}
		stored := release.Read(file)
		r := start(t, fake.Options{Dir: plant(t, "kubernetes-victims.json", stored), KeepsDown: true})
		r.Runtimes.All[0].Name = "kubernetes"
		r.act()
		r.Runtime.Await("KeepDown")
		call := r.Runtime.Await("Stop")
		compat.WantWhole(t, stored, map[string]any{"data": []any{map[string]any{"pod": call.Pod, "message": call.Message, "disrupted": call.Disrupted}}}, ".version")
		if _, err := os.Stat(r.Dir + "/kubernetes-victims.json"); err == nil || len(r.stored()) != 1 || !r.Evictor.KeptDown(call.Pod.UID) {
			t.Errorf("the checkpoint has not taken the file's place: %+v", r.stored())
		}
	})
}

package kube

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestCopyOfAVictimsManifestIsNoVictim(t *testing.T) {
	created := time.Date(2026, 12, 25, 12, 0, 0, 0, time.UTC)
	for marked, want := range map[time.Duration]bool{-time.Minute: false, 0: true, time.Minute: true} {
		e, evicted := EvictionIn(&corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{
				CreationTimestamp: metav1.NewTime(created), Annotations: map[string]string{evictedAnnotation: created.Add(marked).Format(time.RFC3339Nano)},
			},
			Status: corev1.PodStatus{Phase: corev1.PodSucceeded},
		})
		if evicted != want || e.ByAgent != want {
			t.Errorf("marked %s after its creation: evicted is %t and ByAgent %t, want %t", marked, evicted, e.ByAgent, want)
		}
	}
}

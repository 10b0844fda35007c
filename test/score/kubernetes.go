package main

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evictd/evictd/test/daemons"
	"github.com/evictd/evictd/test/node"
)

type cluster struct {
	*daemons.Cluster
	trial *trial
}

func startKubernetes(t *trial) platform {
	// Null brings back what the kubelet ships with.
	shipped := map[string]any{"evictionHard": nil, "imageGCHighThresholdPercent": nil}
	return cluster{daemons.StartCluster(t, t.node, daemons.ClusterConfig{Kubelet: shipped}), t}
}

func (c cluster) podSpec(w workload) corev1.PodSpec {
	container := corev1.Container{
		Name: "main", Image: daemons.HogImage, Command: w.args, Env: []corev1.EnvVar{{Name: "PATH", Value: node.Path}},
		SecurityContext: &corev1.SecurityContext{RunAsUser: new(int64(w.uid))},
	}
	if w.request != "" {
		container.Resources.Requests = corev1.ResourceList{corev1.ResourceMemory: resource.MustParse(w.request)}
	}
	spec := corev1.PodSpec{HostNetwork: true}
	for i, m := range c.trial.mounts(w) {
		name := fmt.Sprint("host-", i)
		spec.Volumes = append(spec.Volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: m.path}}})
		container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: name, MountPath: m.path, ReadOnly: m.readOnly})
	}
	spec.Containers = []corev1.Container{container}
	return spec
}

func (c cluster) create(objects []any) {
	var manifests strings.Builder
	for _, object := range objects {
		c.trial.check(json.NewEncoder(&manifests).Encode(object))
	}
	command := c.Command("create", "--validate=false", "--filename", "-")
	command.Stdin = strings.NewReader(manifests.String())
	c.Node.Run(command)
}

func (c cluster) serve(services ...workload) {
	var objects []any
	for _, w := range services {
		labels := map[string]string{"app": w.name}
		objects = append(objects, appsv1.Deployment{
			TypeMeta: metav1.TypeMeta{APIVersion: "apps/v1", Kind: "Deployment"}, ObjectMeta: metav1.ObjectMeta{Name: w.name},
			Spec: appsv1.DeploymentSpec{
				Selector: &metav1.LabelSelector{MatchLabels: labels},
				Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: c.podSpec(w)},
			},
		})
	}
	c.create(objects)
}

func (c cluster) launch(jobs ...workload) (ended []func() bool) {
	var objects []any
	for _, w := range jobs {
		pod := corev1.Pod{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}, ObjectMeta: metav1.ObjectMeta{Name: w.name}, Spec: c.podSpec(w)}
		pod.Spec.RestartPolicy = corev1.RestartPolicyNever
		objects = append(objects, pod)
		ended = append(ended, func() bool {
			if err := c.TryGet(&pod, "pod", w.name); err != nil {
				return strings.Contains(err.Error(), "NotFound")
			}
			return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
		})
	}
	c.create(objects)
	return ended
}

func (c cluster) installAgent() func() string {
	const chart, namespace = "/run/chart", "--namespace=kube-system"
	source, err := filepath.Abs("deploy/helm/evictd")
	c.trial.check(err)
	c.trial.check(c.Node.Share(source, chart))
	c.Containerd.Load(daemons.Image{
		Name: "localhost/evictd:score", Bare: true, Layers: []daemons.Layer{{Programs: []string{"evictd"}}}, Entrypoint: []string{"/bin/evictd"},
	})
	install := c.Command("install", "evictd", chart, namespace, "--set=dryRun=false", "--set=image.tag=score")
	install.Args[0] = "helm"
	c.Node.Run(install)
	c.trial.check(node.Within(2*node.Patience(), func() error {
		time.Sleep(time.Second / 4)
		response, err := c.Node.HTTPClient("tcp", "127.0.0.1:10290").Get("http://evictd/readyz")
		return statusOf(response, err)
	}))
	return func() string {
		log, err := c.TryKubectl("logs", namespace, "daemonset/evictd")
		return fmt.Sprint(log, "\n", err)
	}
}

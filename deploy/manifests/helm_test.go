//go:build daemons

package main

import (
	"bytes"
	"os"
	"os/exec"
	"reflect"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/evictd/evictd/internal/config"
)

// helm is where test/tools puts it, from the module's root.
const helm = ".cache/tools/bin/helm"

type object = map[string]any

func render(values string, flags ...string) (string, error) {
	command := exec.Command(helm, append([]string{"template", "guard", chartDir, "--namespace=agents", "--values=-"}, flags...)...)
	command.Dir, command.Stdin = "../..", strings.NewReader(values)
	output, err := command.CombinedOutput()
	return string(output), err
}

// rendered returns the one object of a template.
func rendered(t *testing.T, template, values string) (found object) {
	t.Helper()
	output, err := render(values, "--show-only=templates/"+template)
	if err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	if err := yaml.Unmarshal([]byte(output), &found); err != nil {
		t.Fatal(err)
	}
	return found
}

func dig(value any, path ...any) any {
	for _, step := range path {
		switch step := step.(type) {
		case string:
			value = value.(object)[step]
		case int:
			value = value.([]any)[step]
		}
	}
	return value
}

func renderedSettings(t *testing.T, values string) string {
	t.Helper()
	return dig(rendered(t, "configmap.yaml", values), "data", "config.yaml").(string)
}

func wantYAML(t *testing.T, what string, got any, want string) {
	t.Helper()
	var wanted any
	if err := yaml.Unmarshal([]byte(want), &wanted); err != nil {
		t.Fatal(err)
	}
	if !reflect.DeepEqual(got, wanted) {
		t.Errorf("%s: got %v, want %v", what, got, wanted)
	}
}

func TestKustomizationFollowsTheChart(t *testing.T) {
	var settings any
	if err := yaml.Unmarshal([]byte(renderedSettings(t, "")), &settings); err != nil {
		t.Fatal(err)
	}
	wantUpToDate(t, func() (files, error) { return kustomizationFiles(helm) })
	shipped, _ := os.ReadFile(kustomizationDir + "/config.yaml")
	wantYAML(t, "the chart's settings, against config.yaml", settings, string(shipped))
	if daemonSet, _ := os.ReadFile(kustomizationDir + "/daemonset.yaml"); bytes.Contains(daemonSet, []byte("dry-run")) {
		t.Error("the kustomization does not enforce")
	}
}

func TestMistakenValuesAreRefused(t *testing.T) {
	for values, want := range map[string]string{
		"dryrun: false":                "'dryrun' not allowed",
		`dryRun: "false"`:              "'/dryRun': got string, want boolean",
		"dryRun: null":                 "dryRun",
		"preset: k8s":                  "'/preset': value must be one of",
		"image: {tag: 1.10}":           "'/image/tag': got number, want string",
		"image: {repository: a/b:1.0}": "'/image/repository'",
		"paths: {kubeletRoot: data}":   "'/paths/kubeletRoot'",
		"resources: {request: {}}":     "'request' not allowed",

		"settings: {evictionhard: {}}":                             "'evictionhard' not allowed",
		"settings: {evictionHard: {memroy.available: 1Gi}}":        "memroy.available",
		"settings: {evictionHard: {memory.available: 300MB}}":      "'/settings/evictionHard/memory.available'",
		"settings: {evictionSoftGracePeriod: {pid.available: 30}}": "pid.available': got number",
		"settings: {evictedPods: kept}":                            "'delete', 'keep'",
		"settings: {hooks: [{name: a, comand: [b]}]}":              "'comand' not allowed",
		"settings: {dryRun: false}":                                "set dryRun at the top level",
		"settings: {rootDir: /data}":                               "set paths.kubeletRoot",
	} {
		if output, err := render(values); err == nil || !strings.Contains(output, want) {
			t.Errorf("%s: got %v and %.300q, want a refusal with %q", values, err, output, want)
		}
	}
}

func TestPolicyNeedsARecentKubernetes(t *testing.T) {
	const old, oldest = "--kube-version=1.31.9", "--kube-version=v1.32.0-eks-5ca49cb"
	if output, err := render("", old); err == nil || !strings.Contains(output, "needs Kubernetes 1.32") {
		t.Errorf("on 1.31: got %v and %.300q", err, output)
	}
	if output, err := render("admissionPolicy: {enabled: false}", old); err != nil || strings.Contains(output, "ValidatingAdmissionPolicy") {
		t.Errorf("on 1.31 without the policy: got %v and %.300q", err, output)
	}
	if output, err := render("", oldest); err != nil || !strings.Contains(output, "ValidatingAdmissionPolicy") {
		t.Errorf("on 1.32: got %v and %.300q", err, output)
	}
}

func TestSettingsReachTheAgentAsWritten(t *testing.T) {
	text := renderedSettings(t, `
preset: eks
settings:
  autoscalerTaints: false
  filesystems: {data: /data}
  evictionHard: {memory.available: 1000000000, data.available: "10%:20Gi", memory.stall: null}
  evictionMinimumReclaim: {memory.available: null}
  evictionSoft: {nodefs.inodesFree: 2000000}
  evictionSoftGracePeriod: {nodefs.inodesFree: 1m30s}
  evictionMaxPodGracePeriod: -1
  imageGCHighThresholdPercent: 90%
  reserveSize: 1073741824
  hooks:
    - {name: chat, when: [eviction], url: "https://chat.example/{{ x }}", timeout: 5s}
    - {name: prune, reclaims: nodefs.available, command: [/prune, 1000000]}
`)
	if _, err := config.Parse("config.yaml", text); err != nil {
		t.Errorf("%v, in:\n%s", err, text)
	}
	for _, want := range []string{"autoscalerTaints: false", "memory.available: 1000000000\n", "reserveSize: 1073741824\n", "- 1000000\n", "{{ x }}", "nodefs.available: 1%"} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
	if strings.Contains(text, "memory.available: 100Mi") {
		t.Errorf("null did not remove a default:\n%s", text)
	}
}

func TestOnlyAChangeOfSettingsChangesTheChecksum(t *testing.T) {
	checksum := func(values string) any {
		return dig(rendered(t, "daemonset.yaml", values), "spec", "template", "metadata", "annotations", "checksum/settings")
	}
	if before := checksum(""); before == checksum("settings: {logLevel: debug}") || before != checksum("dashboard: {enabled: true}") {
		t.Error("the checksum does not follow the settings")
	}
}

func TestValuesReachThePod(t *testing.T) {
	digest := "sha256:" + strings.Repeat("a", 64)
	template := dig(rendered(t, "daemonset.yaml", `
image: {repository: "example.com:5000/evictd", tag: "1", digest: "`+digest+`"}
imagePullSecrets: [{name: registry}]
resources: {requests: {memory: 1000000000}}
nodeSelector: {pool: "7"}
affinity: {nodeAffinity: {}}
tolerations: [{key: gpu, operator: Exists}]
labels: {team: "no", app.kubernetes.io/name: other}
podLabels: {tier: node}
metrics: {port: 10291}
extraArgs: [--log-level=debug]
extraVolumes: [{name: data, hostPath: {path: /data}}]
extraVolumeMounts: [{name: data, mountPath: /data}]
preset: k0s
paths: {runtimeSocket: "unix:///run/other/cri.sock"}
`), "spec", "template")
	spec := dig(template, "spec")
	agent := dig(spec, "containers", 0)
	wantYAML(t, "labels", dig(template, "metadata", "labels"),
		`{team: "no", tier: node, app.kubernetes.io/name: evictd, app.kubernetes.io/instance: guard, app.kubernetes.io/managed-by: Helm}`)
	wantYAML(t, "pull secrets", dig(spec, "imagePullSecrets"), "[{name: registry}]")
	wantYAML(t, "node selector", dig(spec, "nodeSelector"), `{kubernetes.io/os: linux, pool: "7"}`)
	wantYAML(t, "affinity", dig(spec, "affinity"), "nodeAffinity: {}")
	wantYAML(t, "tolerations", dig(spec, "tolerations"), "[{key: gpu, operator: Exists}]")
	wantYAML(t, "image", dig(agent, "image"), "example.com:5000/evictd@"+digest)
	wantYAML(t, "resources", dig(agent, "resources"), "requests: {cpu: 50m, memory: 1000000000}")
	wantYAML(t, "probe", dig(agent, "readinessProbe", "httpGet"), "{host: 127.0.0.1, port: 10291, path: /readyz}")
	wantYAML(t, "arguments", dig(agent, "args"), `[--config=/etc/evictd/config.yaml, --runtime=kubernetes, --hostname-override=$(NODE_NAME),
  --daemonset=agents/guard-evictd, --dry-run, "--listen=127.0.0.1:10291", --log-level=debug]`)

	var onHost, inside []any
	for i, volume := range dig(spec, "volumes").([]any)[4:] {
		onHost, inside = append(onHost, dig(volume, "hostPath", "path")), append(inside, dig(agent, "volumeMounts", 4+i, "mountPath"))
	}
	const paths = "[/var/lib/k0s/kubelet, /var/log/pods, /var/lib/k0s/containerd, /run/other, /data]"
	wantYAML(t, "host paths", onHost, paths)
	wantYAML(t, "mounts", inside, paths)
}

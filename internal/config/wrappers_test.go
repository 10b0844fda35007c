package config

import (
	"strconv"
	"strings"
	"testing"
)

const (
	kubeletBody   = "evictionHard:\n  memory.available: 700Mi\n"
	configMapHead = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: kubelet-config}\ndata:\n  notes: \"a: [\"\n  kubelet: |\n"
	openShiftHead = "apiVersion: machineconfiguration.openshift.io/v1\nkind: KubeletConfig\nspec:\n  kubeletConfig:\n"
	kubeadmHead   = "apiVersion: kubeadm.k8s.io/v1beta4\nkind: InitConfiguration\n"
	configz       = `{"kubeletconfig":{"enableServer":true,"imageMaximumGCAge":"0s","evictionHard":{"memory.available":"700Mi"}}}`
)

func indented(text string) string {
	return "    " + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n    ") + "\n"
}

func TestWrappedKubeletSettingsAreRead(t *testing.T) {
	bare := kubeletHeader + kubeletBody
	for name, text := range map[string]string{
		"configz":                  configz,
		"configz with a kind":      strings.Replace(configz, "{", `{"kind": "KubeletConfiguration", `, 1),
		"a ConfigMap":              configMapHead + indented(bare),
		"a ConfigMap as JSON":      `{"kind": "ConfigMap", "data": {"kubelet": ` + strconv.Quote(bare) + `}}`,
		"a ConfigMap, kind edited": strings.Replace(configMapHead, "ConfigMap", kubeletKind, 1) + indented(bare),
		"kubeadm":                  kubeadmHead + "---\n" + bare + "---\nkind: KubeProxyConfiguration\n",
		"OpenShift":                openShiftHead + indented(kubeletBody),
		"a List":                   "kind: List\nitems:\n- kind: Secret\n-\n" + indented(openShiftHead+indented(kubeletBody)),
	} {
		t.Run(name, func(t *testing.T) {
			s := load(t, inFile(text))
			equal(t, "thresholds", listed(s), []string{"memory.available hard 700Mi config.yaml", "allocatableMemory.available hard 700Mi config.yaml"})
			equal(t, "working set", s.WorkingSet, true)
			s = load(t, files{"kubelet.yaml": text}, "--runtime=kubernetes", "--kubelet-config=kubelet.yaml")
			equal(t, "the kubelet's threshold", s.Thresholds[0].Backstop, "700Mi")
		})
	}
}

func TestConfigzWithoutThresholdsMeansNone(t *testing.T) {
	equal(t, "thresholds", listed(load(t, inFile(`{"kubeletconfig": {"maxPods": 110}}`))), nil)
}

func TestOwnSettingsAreReadFromTheirConfigMap(t *testing.T) {
	equal(t, "dry run", load(t, inFile(configMapHead+indented("kind: EvictdConfiguration\ndryRun: true"))).DryRun, true)
}

func TestWrappersNameWhatIsWrongWithItsLine(t *testing.T) {
	const flat = "evictionHard:\nmemory.available: 700Mi\n"
	for text, want := range map[string]string{
		flat:                 `:2: "memory.available": this threshold is misplaced`,
		kubeletHeader + flat: `:4: "memory.available": this threshold is misplaced`,
		kubeletHeader + "logging:\n" + indented(kubeletBody):                             ":4: logging.evictionHard: this field is misplaced",
		configMapHead + indented(kubeletHeader+flat):                                     `:10: data.kubelet["memory.available"]: this threshold is misplaced`,
		configMapHead + indented(kubeletHeader+"evictionHard: {memory.available: 7mb}"):  `:9: data.kubelet.evictionHard["memory.available"]: "7mb" is not`,
		configMapHead + indented(kubeletHeader) + "  evictionHard: {pid.available: 5%}":  ":9: data.evictionHard: this field is misplaced",
		configMapHead + indented(kubeletHeader+"---\n"+kubeletBody):                      ":10: data.kubelet.evictionHard: this field is misplaced",
		configMapHead + indented(kubeletHeader+"a: ["):                                   ":6: data.kubelet: not valid YAML",
		configMapHead + indented(kubeletBody):                                            ":2: kind: this ConfigMap holds no settings",
		openShiftHead + "    maxPods: 5\n  evictionHard: {pid.available: 5%}":            ":6: spec.evictionHard: this field is misplaced",
		openShiftHead + "  evictionHard: {pid.available: 5%}":                            ":5: spec.evictionHard: this field is misplaced",
		strings.Replace(configz, "{", `{"dryRun": true, `, 1):                            ":1: dryRun: this field is outside",
		kubeadmHead + "---\nkind: ClusterConfiguration":                                  ": none of the 2 documents is a KubeletConfiguration",
		kubeletHeader + "---\n" + kubeletBody:                                            ":4: a second document",
		kubeadmHead + kubeletBody + "---\n" + kubeletHeader:                              ":3: evictionHard: this field is misplaced",
		kubeadmHead + "kubeletExtraArgs: {eviction-hard: a}\n---\n" + kubeletHeader:      ":3: kubeletExtraArgs.eviction-hard: the flag --eviction-hard is not read",
		kubeadmHead + "kubeletExtraArgs: [{name: eviction-soft}]\n---\n" + kubeletHeader: ":3: kubeletExtraArgs[0].name: the flag --eviction-soft is not read",
	} {
		if _, err := prepare(t, inFile(text)).Load(); err == nil || !strings.Contains(err.Error(), "config.yaml"+want) {
			t.Errorf("%s\ngot %v, want %s", text, err, want)
		}
	}
}

package kubelet

import (
	"errors"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

const k3sDropIns = "/var/lib/rancher/k3s/agent/etc/kubelet.conf.d"

// NewFlagSet returns a set that reads a kubelet's command line, and passes over the flags that it lacks.
func NewFlagSet() *pflag.FlagSet {
	set := pflag.NewFlagSet("kubelet", pflag.ContinueOnError)
	set.ParseErrorsAllowlist.UnknownFlags, set.Usage = true, func() {}
	set.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(strings.ReplaceAll(name, "_", "-"))
	})
	return set
}

// flag returns the value of a flag that takes one, or "".
func (p *process) flag(name string) string {
	set := NewFlagSet()
	value := set.String(name, "", "")
	_ = set.Parse(p.args) // A kubelet that runs has taken them.
	return *value
}

// pathFlag is flag for a path, which it makes absolute.
func (p *process) pathFlag(name string) string {
	value := p.flag(name)
	if value == "" {
		return ""
	}
	if !path.IsAbs(value) {
		dir, _ := p.Cwd()
		return path.Join("/", dir, value)
	}
	return path.Clean(value)
}

func (p *process) readArgs() error {
	words, err := p.CmdLine()
	if err == nil && len(words) == 0 {
		return errors.New("its command line is empty")
	} else if err == nil {
		p.args = words[1:]
	}
	return err
}

// readKubeliteArgs reads MicroK8s's file of flags as kubelite does: it drops comments and quotes, splits at
// spaces, and expands variables.
func (p *process) readKubeliteArgs() error {
	if err := p.readArgs(); err != nil {
		return err
	}
	name := p.pathFlag("kubelet-args-file")
	if name == "" {
		return errors.New("it has no --kubelet-args-file")
	}
	file, err := p.readFile(name)
	if err != nil {
		return err
	}
	environment, err := p.Environ()
	lookUp := func(variable string) string {
		if i := slices.IndexFunc(environment, func(entry string) bool { return strings.HasPrefix(entry, variable+"=") }); i >= 0 {
			return environment[i][len(variable)+1:]
		}
		return ""
	}
	p.args = nil
	for line := range strings.Lines(strings.NewReplacer(`"`, "", "'", "").Replace(string(file.Text))) {
		if strings.HasPrefix(strings.TrimSpace(line), "#") {
			continue
		}
		for word := range strings.FieldsSeq(line) {
			p.args = append(p.args, os.Expand(word, lookUp))
		}
	}
	return err
}

// assumeK3sArgs stands in for flags that exist only in the memory of k3s.
func (p *process) assumeK3sArgs() error {
	p.args, p.argsHidden = []string{"--config-dir=" + k3sDropIns}, true
	return nil
}

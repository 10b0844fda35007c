package config

import (
	"cmp"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/sys/document"
)

// syntax is how a flag spells its value.
type syntax int

const (
	single         syntax = iota // the last use wins
	boolean                      // the same, and the value is optional
	list                         // a,b; uses add up
	pairs                        // key=value,...; uses add up
	thresholdPairs               // signal<value,...; uses add up
)

// Flags holds the agent's command line, in the shape of a file. Values are kept as typed
// and judged by Load, so that flags and files give the same errors.
type Flags struct {
	config, configDir string
	uid               int
	layer             layer
	err               error // of the first flag with a malformed pair
}

// AddFlags registers the agent's flags.
func AddFlags(set *pflag.FlagSet) *Flags {
	f := addFieldFlags(set, func(*field) bool { return true })
	set.StringVar(&f.config, "config", "", "settings `file`: an EvictdConfiguration or a KubeletConfiguration, in YAML or JSON")
	set.StringVar(&f.configDir, "config-dir", "", "`directory` of drop-in files, applied after --config in lexical order")
	return f
}

// addFieldFlags registers the flags of the wanted fields.
func addFieldFlags(set *pflag.FlagSet, wanted func(*field) bool) *Flags {
	f := &Flags{uid: os.Geteuid(), layer: layer{origin: originFlag, values: map[string]*document.Node{}}}
	for _, field := range newLoader(f.uid).fields {
		if field.flag == "" || !wanted(field) {
			continue
		}
		flag := set.VarPF(flagValue{f, field, &document.Node{Source: "--" + field.flag}}, field.flag, "", field.help)
		if field.initial != "false" {
			flag.DefValue = field.initial
		}
		if field.syntax == boolean {
			flag.NoOptDefVal = "true"
		}
	}
	return f
}

// flagValue is a pflag.Value that adds each use of a flag to its node.
type flagValue struct {
	flags *Flags
	field *field
	node  *document.Node
}

func (v flagValue) String() string { return v.node.Text }

func (v flagValue) Set(text string) error {
	switch n, form := v.node, v.field.syntax; {
	case form == pairs, form == thresholdPairs:
		v.flags.err = cmp.Or(v.flags.err, addPairs(n, text, form))
	case form == list && n.Kind == document.Scalar:
		n.Text += "," + text
	default:
		n.Kind, n.Text = document.Scalar, text
	}
	v.flags.layer.values[v.field.name] = v.node
	return nil
}

func (v flagValue) Type() string {
	if v.field.syntax == boolean {
		return "bool"
	}
	return "string"
}

// addPairs makes n a map, and adds the items of one use of a flag.
func addPairs(n *document.Node, text string, form syntax) error {
	n.Kind = document.Map
	seen := map[string]bool{}
	for _, item := range splitList(text) {
		at := strings.IndexAny(item, "<>=")
		if at < 0 && form == thresholdPairs {
			return n.Errorf(`%.80q is not SIGNAL<VALUE; in a shell, quote it: 'memory.available<500Mi'`, item)
		} else if at < 0 {
			return n.Errorf("%.80q is not NAME=VALUE", item)
		}
		key := strings.TrimSpace(item[:at])
		value := strings.TrimLeft(item[at:], "<>=")
		operator := item[at : len(item)-len(value)]
		child := n.Add(key, value)
		if want, why := operatorFor(key, form); operator != want {
			return child.Errorf("takes %q, not %.80q%s; write %.200q", want, operator, why, key+want+value)
		}
		if seen[key] {
			return child.Errorf("duplicate key")
		}
		seen[key] = true
	}
	return nil
}

func operatorFor(key string, form syntax) (operator, why string) {
	switch {
	case form != thresholdPairs:
		return "=", ""
	case eviction.Signal(key).Unit() == eviction.TimeShare:
		return ">", ", as it is met when the stall is above the value"
	default:
		return "<", ", as it is met when less than the value is left (only memory.stall takes \">\")"
	}
}

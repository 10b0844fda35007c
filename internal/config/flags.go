package config

import (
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

// Flags holds the agent's command line. Values are kept as typed and judged by
// Load, so that flags and files give the same errors.
type Flags struct {
	config, configDir string
	uses              map[string]*flagUses
	uid               int
}

// AddFlags registers the agent's flags.
func AddFlags(set *pflag.FlagSet) *Flags {
	f := &Flags{uses: map[string]*flagUses{}, uid: os.Geteuid()}
	set.StringVar(&f.config, "config", "", "settings `file`: an EvictdConfiguration or a KubeletConfiguration, in YAML or JSON")
	set.StringVar(&f.configDir, "config-dir", "", "`directory` of drop-in files, applied after --config in lexical order")
	for _, field := range newLoader(f.uid).fields {
		if field.flag == "" {
			continue
		}
		uses := &flagUses{boolean: field.syntax == boolean}
		f.uses[field.name] = uses
		flag := set.VarPF(uses, field.flag, "", field.help)
		if field.initial != "false" {
			flag.DefValue = field.initial
		}
		if uses.boolean {
			flag.NoOptDefVal = "true"
		}
	}
	return f
}

// flagUses is a pflag.Value that records each use of a flag.
type flagUses struct {
	texts   []string
	boolean bool
}

func (u *flagUses) String() string { return strings.Join(u.texts, ",") }

func (u *flagUses) Set(text string) error {
	u.texts = append(u.texts, text)
	return nil
}

func (u *flagUses) Type() string {
	if u.boolean {
		return "bool"
	}
	return "string"
}

// layer returns the command line in the shape of a file.
func (f *Flags) layer(fields ...*field) (layer, error) {
	flags := layer{origin: originFlag, values: map[string]*document.Node{}}
	for _, field := range fields {
		uses := f.uses[field.name]
		if uses == nil || len(uses.texts) == 0 {
			continue
		}
		n := &document.Node{Source: "--" + field.flag, Kind: document.Scalar}
		switch field.syntax {
		case single, boolean:
			n.Text = uses.texts[len(uses.texts)-1]
		case list:
			n.Text = uses.String()
		case pairs, thresholdPairs:
			n.Kind = document.Map
			for _, text := range uses.texts {
				if err := addPairs(n, text, field.syntax); err != nil {
					return layer{}, err
				}
			}
		}
		flags.values[field.name] = n
	}
	return flags, nil
}

// addPairs adds the items of one use of a flag to a map.
func addPairs(n *document.Node, text string, form syntax) error {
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

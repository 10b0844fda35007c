package config

import (
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/runtime/kube"
	"github.com/evictd/evictd/internal/sys/document"
)

// Schema is a JSON Schema.
type Schema = map[string]any

const (
	durationPattern = `^(0|([0-9]*\.?[0-9]+(ns|us|ms|s|m|h))+)$`
	amountPattern   = `[0-9]*\.?[0-9]+([KMGTPE]i|[kMGTPE]|[eE]\+?[0-9]+)?`
	sharePattern    = `^(` + amountPattern + `|[0-9]*\.?[0-9]+%(:` + amountPattern + `)?)$`
)

// KubernetesSchema describes the settings that count on a Kubernetes node, for the Helm chart. It
// holds their names and forms, and leaves ranges to the loader. A list of records is left out.
func KubernetesSchema() Schema {
	properties, builtInOnly := Schema{}, Schema{}
	for _, f := range newLoader(0).fields {
		if f.readBy != nil && !slices.Contains(f.readBy, kube.Name) && !f.periodicGC || f.rows != nil && f.syntax != pairs {
			continue
		}
		properties[f.name] = f.schema()
		if f.isBySignal() {
			builtInOnly[f.name] = Schema{"propertyNames": Schema{"enum": builtInSignals}}
		}
	}
	// Further filesystems bring signals of their own.
	return Schema{"properties": properties, "if": Schema{"required": []string{"filesystems"}}, "else": Schema{"properties": builtInOnly}}
}

func (f *field) schema() Schema {
	duration := Schema{"type": "string", "pattern": durationPattern}
	switch _, isDuration := f.target.(*time.Duration); {
	case f.isBySignal():
		value := Schema{"type": []string{"string", "integer"}, "pattern": sharePattern, "minimum": 0}
		if _, ofDurations := f.target.(*entries[eviction.Signal, time.Duration]); ofDurations {
			value = duration
		}
		return Schema{"type": "object", "additionalProperties": value}
	case f.syntax == pairs:
		return Schema{"type": "object", "additionalProperties": Schema{"type": "string"}}
	case f.syntax == boolean:
		return Schema{"type": "boolean"}
	case f.syntax == list:
		return Schema{"type": []string{"array", "string"}, "items": Schema{"type": "string"}}
	case f.choices != nil:
		return Schema{"enum": f.choices}
	case isDuration && f.takes("30"):
		seconds := maps.Clone(duration)
		seconds["type"] = []string{"string", "integer"}
		return seconds
	case isDuration:
		return duration
	case f.value().Kind() == reflect.String:
		return Schema{"type": "string"}
	case f.takes("1Mi"), f.takes("1%"):
		return Schema{"type": []string{"string", "integer"}, "pattern": sharePattern, "minimum": 0}
	default:
		return Schema{"type": "integer"}
	}
}

func (f *field) takes(text string) bool {
	return f.set(&document.Node{Kind: document.Scalar, Text: text}) == nil
}

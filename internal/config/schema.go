package config

import (
	"reflect"
	"slices"
	"time"

	"github.com/evictd/evictd/eviction"
	"github.com/evictd/evictd/internal/runtime/kube"
	"github.com/evictd/evictd/internal/sys/document"
)

// Schema is a JSON Schema.
type Schema = map[string]any

// Helm's refusal quotes the pattern, so each is kept easy to read.
const (
	durationPattern = `^(0|([0-9.]+(ms|s|m|h))+)$`
	sharePattern    = `^[0-9.]+(Ki|Mi|Gi|Ti|Pi|k|M|G|T|P|%|%:.+)?$`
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
	switch _, isDuration := f.target.(*time.Duration); {
	case f.isBySignal():
		// Helm leaves a null in place where it has no default to remove.
		value := Schema{"type": []string{"string", "integer", "null"}, "pattern": sharePattern, "minimum": 0}
		if _, ofDurations := f.target.(*entries[eviction.Signal, time.Duration]); ofDurations {
			value = Schema{"type": []string{"string", "null"}, "pattern": durationPattern}
		}
		return Schema{"type": []string{"object", "null"}, "additionalProperties": value}
	case f.syntax == pairs:
		return Schema{"type": "object", "additionalProperties": Schema{"type": "string"}}
	case f.syntax == boolean:
		return Schema{"type": "boolean"}
	case f.syntax == list:
		return Schema{"type": []string{"array", "string"}, "items": Schema{"type": "string"}}
	case f.choices != nil:
		return Schema{"enum": f.choices}
	case isDuration && f.takes("30"):
		return Schema{"type": []string{"string", "integer"}, "pattern": durationPattern}
	case isDuration:
		return Schema{"type": "string", "pattern": durationPattern}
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

package manifest

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/evictd/evictd/internal/sys/document"
	"github.com/evictd/evictd/internal/sys/quantity"
)

// enums are the closed sets in which a misspelling would change the verdict.
var enums = map[reflect.Type][]string{
	reflect.TypeFor[corev1.Protocol]():               {"TCP", "UDP", "SCTP"},
	reflect.TypeFor[corev1.TaintEffect]():            {"NoSchedule", "PreferNoSchedule", "NoExecute"},
	reflect.TypeFor[corev1.TolerationOperator]():     {"Exists", "Equal", "Lt", "Gt"},
	reflect.TypeFor[corev1.ContainerRestartPolicy](): {"Always", "Never", "OnFailure"},
}

// convert checks a node against the API type that it is meant for, and returns
// the value to decode as JSON. The decoder alone would name no line and suggest
// no field, and would spend hours on the quantity 1e-999999999.
func convert(n *document.Node, t reflect.Type) (any, error) {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch {
	case n.Kind == document.Null, t == reflect.TypeFor[metav1.FieldsV1]():
		return nil, nil
	case t == reflect.TypeFor[resource.Quantity]():
		return convertQuantity(n)
	case reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()):
		return document.Parse(n, func(text string) (string, error) { return text, recode(text, reflect.New(t).Interface()) })
	}
	switch t.Kind() {
	case reflect.Struct, reflect.Map:
		return convertMap(n, t)
	case reflect.Slice:
		return convertList(n, t.Elem())
	case reflect.Bool:
		return document.Parse(n, document.Bool)
	case reflect.Int32, reflect.Int64:
		return document.Parse(n, func(text string) (int64, error) {
			number, err := strconv.ParseInt(text, 0, t.Bits())
			if err != nil {
				return 0, fmt.Errorf("%.80q is not a whole number that fits in %d bits", text, t.Bits())
			}
			return number, nil
		})
	default:
		if known := enums[t]; known != nil && n.Text != "" && !slices.Contains(known, n.Text) {
			return nil, n.Errorf("unknown value %.80q; %s", n.Text, document.Suggest(n.Text, known))
		}
		return n.Text, n.Expect(document.Scalar)
	}
}

func convertQuantity(n *document.Node) (string, error) {
	return document.Parse(n, func(text string) (_ string, err error) {
		if n.Key == string(corev1.ResourceMemory) || n.Key == string(corev1.ResourceEphemeralStorage) {
			_, err = quantity.Bytes(text)
		} else {
			_, err = quantity.Parse(text)
		}
		return text, err
	})
}

func convertList(n *document.Node, item reflect.Type) (_ []any, err error) {
	if err := n.Expect(document.List); err != nil {
		return nil, err
	}
	values := make([]any, len(n.Children))
	for i, child := range n.Children {
		if values[i], err = convert(child, item); err != nil {
			return nil, err
		}
	}
	return values, nil
}

func convertMap(n *document.Node, t reflect.Type) (map[string]any, error) {
	if err := n.Expect(document.Map); err != nil {
		return nil, err
	}
	values := map[string]any{}
	for _, child := range n.Children {
		childType, err := typeOf(child, t)
		if err != nil {
			return nil, err
		}
		if values[child.Key], err = convert(child, childType); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// typeOf returns the type of one entry of a struct or map.
func typeOf(n *document.Node, parent reflect.Type) (reflect.Type, error) {
	if parent.Kind() == reflect.Struct {
		fields := jsonFields(parent)
		if t, ok := fields[n.Key]; ok {
			return t, nil
		}
		return nil, n.Errorf("unknown field; %s", document.Suggest(n.Key, slices.Sorted(maps.Keys(fields))))
	}
	standard := []string{"cpu", "memory", "ephemeral-storage", "storage"}
	extended := strings.Contains(n.Key, "/") || strings.HasPrefix(n.Key, corev1.ResourceHugePagesPrefix)
	if parent == reflect.TypeFor[corev1.ResourceList]() && !extended && !slices.Contains(standard, n.Key) {
		return nil, n.Errorf("unknown resource; %s", document.Suggest(n.Key, standard))
	}
	return parent.Elem(), nil
}

func jsonFields(t reflect.Type) map[string]reflect.Type {
	fields := map[string]reflect.Type{}
	for field := range t.Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			fields[name] = field.Type
		} else if field.Anonymous {
			maps.Copy(fields, jsonFields(field.Type))
		}
	}
	return fields
}

package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"

	"go.yaml.in/yaml/v3"

	"github.com/evictd/evictd/internal/config"
)

const schemaSource = "deploy/helm/schema.yaml"

// chartFiles copies the alerts and the dashboard, as Helm warns of each symbolic link in a chart.
func chartFiles() (_ files, err error) {
	derived := files{}
	for _, name := range []string{"alerts.yaml", "dashboard.json"} {
		if derived[chartDir+"/files/"+name], err = os.ReadFile("deploy/monitoring/" + name); err != nil {
			return nil, err
		}
	}
	derived[chartDir+"/values.schema.json"], err = valuesSchema()
	return derived, err
}

func valuesSchema() ([]byte, error) {
	source, err := os.ReadFile(schemaSource)
	if err != nil {
		return nil, err
	}
	var schema config.Schema
	if err := yaml.Unmarshal(source, &schema); err != nil {
		return nil, fmt.Errorf("%s: %w", schemaSource, err)
	}
	// They only hold anchors, which have been expanded.
	delete(schema, "definitions")
	schema["$comment"] = `Made from ` + schemaSource + ` by "make manifests".`

	settings, fromTable := propertiesOf(schema)["settings"].(config.Schema), config.KubernetesSchema()
	maps.Copy(propertiesOf(fromTable), propertiesOf(settings))
	maps.Copy(settings, fromTable)
	encoded, err := json.MarshalIndent(schema, "", "  ")
	return append(encoded, '\n'), err
}

func propertiesOf(schema config.Schema) config.Schema { return schema["properties"].(config.Schema) }

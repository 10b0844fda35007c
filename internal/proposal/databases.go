package proposal

import (
	"path"
	"slices"
	"strings"

	"github.com/evictd/evictd/internal/runtime/docker"
)

// These are matched whole, so that postgres-exporter and mongo-express are no databases.
var (
	// databaseNames are the last parts of images' names, and the words that people end a container's name with.
	databaseNames = strings.Fields(`arangodb cassandra clickhouse clickhouse-server cockroach consul couchbase couchdb database db elasticsearch etcd
		influxdb kafka cp-kafka keydb mariadb meilisearch minio mongo mongodb mongodb-community-server mssql mysql mysql-server neo4j opensearch
		percona percona-server pgvector postgis postgres postgresql qdrant rabbitmq redis redis-stack redis-stack-server rethinkdb scylla
		timescaledb timescaledb-ha valkey zookeeper`)
	databasePrograms = strings.Fields(`clickhouse-server cockroach etcd influxd mariadbd mongod mysqld mysqld_safe patroni postgres redis-server sqlservr valkey-server`)
	dataDirectories  = strings.Fields(`/data/db /var/lib/cassandra /var/lib/clickhouse /var/lib/mysql /var/lib/pgsql/data /var/lib/postgresql
		/var/lib/postgresql/data /var/opt/mssql /opt/oracle/oradata /usr/share/elasticsearch/data`)
)

// whyDatabase returns the sign that a container is a database, or "". It errs towards yes, since a protected container
// is no worse off than it was without the agent.
func whyDatabase(c docker.ContainerFacts) string {
	repository, _, _ := strings.Cut(c.Image, "@")
	if image, _, _ := strings.Cut(path.Base(repository), ":"); slices.Contains(databaseNames, image) {
		return "its image is " + repository
	}
	// The program may follow a script that prepares for it.
	for _, word := range c.Command[:min(len(c.Command), 2)] {
		if program := path.Base(word); slices.Contains(databasePrograms, program) {
			return "it runs " + program
		}
	}
	for _, mount := range c.Mounts {
		if slices.Contains(dataDirectories, path.Clean(mount)) {
			return "it keeps data in " + path.Clean(mount)
		}
	}
	// Compose ends a name with the number of the replica.
	words := strings.FieldsFunc(strings.ToLower(strings.TrimRight(c.Name, "0123456789")), func(r rune) bool { return strings.ContainsRune("-_.", r) })
	if len(words) > 0 && slices.Contains(databaseNames, words[len(words)-1]) {
		return "it is named like one"
	}
	return ""
}

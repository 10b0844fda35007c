# A new cluster, a bulk load, transactions, a pause, and a second load over the first.
initdb --no-sync --auth=trust data
pg_ctl --pgdata=data --options='-k /tmp' --log=server.log --wait start
export PGHOST=/tmp PGDATABASE=postgres
pgbench --initialize --scale=10
pgbench --client=8 --time=25
sleep 5
pgbench --initialize --scale=20
exec pgbench --client=16 --time=3600

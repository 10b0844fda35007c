export GOCACHE=$PWD/cache CGO_ENABLED=0
exec go build -p 4 std cmd

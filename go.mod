module github.com/oncrpc/oncrpc

go 1.26.0

require golang.org/x/sys v0.50.0

tool github.com/oncrpc/oncrpc/cmd/rpcgen

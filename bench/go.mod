module github.com/oncrpc/oncrpc/bench

go 1.26.0

require (
	github.com/buildbarn/go-xdr v0.0.0-20261005144839-a2095890273e
	github.com/calmh/xdr v1.2.0
	github.com/rasky/go-xdr v0.0.0-20170124162913-1a41d1a06c93
	github.com/oncrpc/oncrpc v0.0.0
)

require (
	github.com/antlr/antlr4/runtime/Go/antlr v1.4.10 // indirect
	golang.org/x/sys v0.50.0 // indirect
)

replace github.com/oncrpc/oncrpc => ../

tool (
	github.com/buildbarn/go-xdr/cmd/xdr_compiler
	github.com/calmh/xdr/cmd/genxdr
)

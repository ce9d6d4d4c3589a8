module github.com/oncrpc/oncrpc/bench

go 1.26.0

require (
	github.com/rasky/go-xdr v0.0.0-20170124162913-1a41d1a06c93
	github.com/oncrpc/oncrpc v0.0.0
)

replace github.com/oncrpc/oncrpc => ../

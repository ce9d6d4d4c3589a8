// Browser serves a web page whose Go code, compiled to WebAssembly, calls the
// rmin service through a WebSocket with the ordinary generated client. Run it
// inside the module, since it compiles the page when it starts.
package main

import (
	"context"
	_ "embed"
	"flag"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/coder/websocket"

	rmin "github.com/oncrpc/oncrpc/examples/rmin/specialized"
	"github.com/oncrpc/oncrpc/rpc"
)

//go:embed index.html
var index []byte

type service struct{ rmin.UnimplementedRminServer }

func (service) Min(_ context.Context, p *rmin.Pair) (int32, error) { return min(p.A, p.B), nil }

func main() {
	addr := flag.String("addr", "127.0.0.1:8080", "where to listen")
	flag.Parse()
	site, err := newSite()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("Open http://%s/\n", *addr)
	log.Fatal(http.ListenAndServe(*addr, site))
}

func newSite() (http.Handler, error) {
	page, loader, err := compilePage()
	if err != nil {
		return nil, err
	}
	var server rpc.Server
	rmin.RegisterRminServer(&server, service{})

	site := http.NewServeMux()
	site.HandleFunc("GET /rpc", func(w http.ResponseWriter, r *http.Request) {
		if socket, err := websocket.Accept(w, r, nil); err == nil {
			_ = server.ServeConn(websocket.NetConn(r.Context(), socket, websocket.MessageBinary))
		}
	})
	site.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(index) })
	site.HandleFunc("GET /page.wasm", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(page) })
	site.HandleFunc("GET /wasm_exec.js", func(w http.ResponseWriter, r *http.Request) { http.ServeFile(w, r, loader) })
	return site, nil
}

// compilePage returns the page's WebAssembly, and the path of Go's loader for it.
func compilePage() (page []byte, loader string, err error) {
	dir, err := os.MkdirTemp("", "browser")
	if err != nil {
		return nil, "", err
	}
	defer os.RemoveAll(dir)
	output := filepath.Join(dir, "page.wasm")
	build := exec.Command("go", "build", "-o", output, "github.com/oncrpc/oncrpc/examples/browser/page")
	build.Env, build.Stderr = append(os.Environ(), "GOOS=js", "GOARCH=wasm"), os.Stderr
	if err := build.Run(); err != nil {
		return nil, "", err
	}
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		return nil, "", err
	}
	page, err = os.ReadFile(output)
	return page, filepath.Join(strings.TrimSpace(string(root)), "lib", "wasm", "wasm_exec.js"), err
}

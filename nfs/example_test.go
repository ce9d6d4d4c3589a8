package nfs_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/http"
	"os"
	"time"

	"github.com/oncrpc/oncrpc/nfs"
)

func Example() {
	ctx := context.Background()
	fsys, err := nfs.Dial(ctx, "nfs://filer.example/export/projects")
	if err != nil {
		log.Fatal(err)
	}
	defer fsys.Close()

	if err := fsys.WriteFile("hello.txt", []byte("hello\n"), 0o644); err != nil {
		log.Fatal(err)
	}
	err = fs.WalkDir(fsys, ".", func(name string, _ fs.DirEntry, err error) error {
		fmt.Println(name)
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
}

func ExampleFS_WithContext() {
	upload := func(ctx context.Context, fsys *nfs.FS, name string, src io.Reader) error {
		ctx, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		f, err := fsys.WithContext(ctx).Create(name)
		if err != nil {
			return err
		}
		_, err = io.Copy(f, src)
		return errors.Join(err, f.Close()) // nil: the data is on stable storage
	}

	fsys, name, err := nfs.DialExport(context.Background(), "nfs://filer.example/export/backup.tar")
	if err != nil {
		log.Fatal(err)
	}
	defer fsys.Close()
	if err := upload(context.Background(), fsys, name, os.Stdin); err != nil {
		log.Print(err)
	}
}

func Example_fileServer() {
	fsys, err := nfs.Dial(context.Background(), "nfs://filer.example/export/www")
	if err != nil {
		log.Fatal(err)
	}
	defer fsys.Close()

	http.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		http.FileServerFS(fsys.WithContext(r.Context())).ServeHTTP(w, r)
	})
	log.Print(http.ListenAndServe("localhost:8080", nil))
}

func ExampleFS_Entries() {
	fsys, err := nfs.Dial(context.Background(), "nfs://filer.example/export")
	if err != nil {
		log.Fatal(err)
	}
	defer fsys.Close()

	for entry, err := range fsys.Entries("logs") {
		if err != nil {
			log.Fatal(err)
		}
		if info, err := entry.Info(); err == nil {
			fmt.Println(info.Name(), info.Size(), info.Sys().(*nfs.Attr).UID)
		}
	}
}

func ExampleStatusOf() {
	var err error = &fs.PathError{Op: "open", Path: "f", Err: nfs.Status(10006)}
	fmt.Println(uint32(nfs.StatusOf(err)), err)
	// Output: 10006 open f: the server reports NFS3ERR_SERVERFAULT
}

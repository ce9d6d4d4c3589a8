package nis_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/oncrpc/oncrpc/nis"
)

func Example() {
	ctx := context.Background()
	c, err := nis.Dial(ctx, "example.org", "nis1.example.org", "nis2.example.org")
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()

	line, err := c.Match(ctx, "passwd", "alice")
	switch {
	case errors.Is(err, nis.ErrNoKey):
		fmt.Println("no such user")
	case err != nil:
		log.Fatal(err)
	default:
		fmt.Println(line)
	}

	for entry, err := range c.All(ctx, "hosts") {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(entry.Key, entry.Value)
	}
}

func ExampleClient_Next() {
	ctx := context.Background()
	c, err := nis.Dial(ctx, "") // this machine's domain and server
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()

	entry, err := c.First(ctx, "group")
	for ; err == nil; entry, err = c.Next(ctx, "group", entry) {
		fmt.Println(entry.Key)
	}
	if err != nis.ErrNoMore {
		log.Fatal(err)
	}
}

func ExampleStatus() {
	err := fmt.Errorf("looking up alice: %w", nis.ErrNoKey)
	if status, ok := errors.AsType[nis.Status](err); ok {
		fmt.Println(int(status), status)
	}
	// Output: -3 no such key
}

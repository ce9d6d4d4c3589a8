//go:build !linux

package main

import "io"

func widenPipe(io.Writer) {}

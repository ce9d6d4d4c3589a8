package specialized

import (
	"os"
	"syscall"
	"testing"
)

// A kernel that reads or writes outside its n bytes faults on the pages that
// fence this buffer.
func TestSwapStaysInsideItsPages(t *testing.T) {
	page := os.Getpagesize()
	mem, err := syscall.Mmap(-1, 0, 3*page, syscall.PROT_NONE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = syscall.Munmap(mem) }()
	fenced := mem[page : 2*page]
	if err := syscall.Mprotect(fenced, syscall.PROT_READ|syscall.PROT_WRITE); err != nil {
		t.Fatal(err)
	}
	for _, k := range swapKernels {
		for n := 0; n <= page/2; n += k.word {
			k.swap.run(fenced, fenced[page-n:], n)
			k.swap.run(fenced[page-n:], fenced, n)
		}
	}
}

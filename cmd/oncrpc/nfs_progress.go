package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/term"

	"github.com/oncrpc/oncrpc/internal/fscopy"
)

// redrawEvery is also how long a copy runs before it gets a bar.
const redrawEvery = 200 * time.Millisecond

// An amount is some bytes in some files.
type amount struct{ bytes, files int64 }

// A progressBar keeps the last line of a terminal up to date. The zero value shows
// nothing.
type progressBar struct {
	mu       sync.Mutex
	terminal *os.File
	line     string // that is shown
}

// start shows a copy's progress until stop is called, and leaves the last line.
func (p *progressBar) start(ctx context.Context, terminal *os.File, c *fscopy.Copier, sources []fscopy.Place) (stop func()) {
	p.terminal = terminal
	ctx, cancel := context.WithCancel(ctx)
	began, stopped := time.Now(), make(chan struct{})
	var total atomic.Pointer[amount]
	measure := func() {
		if bytes, files := c.Measure(ctx, sources); ctx.Err() == nil {
			total.Store(&amount{bytes, files})
		}
	}
	if c.Recursive {
		time.AfterFunc(redrawEvery/2, measure) // a short copy is spared the second walk
	} else {
		measure()
	}
	draw := func(ended bool) {
		width, _, err := term.GetSize(int(terminal.Fd()))
		if err != nil || width <= 0 {
			width = 80
		}
		width = max(width-len("^C "), 1) // the echo of Ctrl-C must not wrap the line
		p.show(progressLine(amount{c.Bytes.Load(), c.Files.Load()}, total.Load(), time.Since(began), ended, width))
	}
	go func() {
		defer close(stopped)
		for tick := time.Tick(redrawEvery); ; draw(false) {
			select {
			case <-tick:
			case <-ctx.Done():
				return
			}
		}
	}()
	return func() {
		cancel()
		if <-stopped; p.line != "" {
			draw(true)
			fmt.Fprintln(terminal)
		}
	}
}

func (p *progressBar) show(line string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.line = line
	fmt.Fprint(p.terminal, "\r", line)
}

// above runs print, whose lines then stand above the bar.
func (p *progressBar) above(print func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.line != "" {
		fmt.Fprintf(p.terminal, "\r%*s\r", len(p.line), "")
		defer fmt.Fprint(p.terminal, p.line)
	}
	print()
}

// progressLine returns a line of exactly that width. total is nil while unknown.
func progressLine(done amount, total *amount, elapsed time.Duration, ended bool, width int) string {
	size, files := humanSize(uint64(done.bytes)), fmt.Sprint(done.files)
	rate := humanSize(uint64(float64(done.bytes)/max(elapsed.Seconds(), 0.001))) + "/s"
	fit := func(line string) string { return fmt.Sprintf("%-*.*s", width, width, line) }
	if total == nil || total.bytes < done.bytes || total.files == 0 { // as from a pipe
		return fit(fmt.Sprintf("%s in %s files  %s", size, files, rate))
	}
	// A file takes time whatever its size, and is not done before it has its name.
	const fileWeight = 64 << 10
	work := func(a amount) float64 { return float64(a.bytes) + float64(a.files)*fileWeight }
	share := min(work(done)/work(*total), 1)
	clock := "-:--"
	if ended {
		clock = minutes(elapsed.Seconds())
	} else if share > 0 {
		clock = minutes(elapsed.Seconds()*(1-share)/share) + " left"
	}
	text := fmt.Sprintf("%3d%%  %4s/%s", int(100*share), size, humanSize(uint64(total.bytes)))
	if all := fmt.Sprint(total.files); total.files > 1 {
		text += fmt.Sprintf("  %*s/%s files", len(all), files, all)
	}
	text += fmt.Sprintf("  %6s  %9s", rate, clock)
	if cells := min(width-len(text)-len("[] "), 40); cells >= 5 {
		text = fmt.Sprintf("[%-*s] %s", cells, strings.Repeat("#", int(share*float64(cells))), text)
	}
	return fit(text)
}

func minutes(seconds float64) string {
	return fmt.Sprintf("%d:%02d", int64(seconds)/60, int64(seconds)%60)
}

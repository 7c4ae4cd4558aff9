package cli

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/berth/berth/internal/output"
)

const (
	// A run that ends sooner than this never shows progress, so nothing flickers.
	progressDelay    = 300 * time.Millisecond
	progressInterval = 100 * time.Millisecond
)

// statusLine is stderr. On a terminal its last line shows progress, which any
// other write wipes first.
type statusLine struct {
	out io.Writer
	// columns is the terminal's width, and 0 where there is no terminal.
	columns int

	mu      sync.Mutex
	notYet  time.Time
	showing bool
}

func newStatusLine(out io.Writer) *statusLine {
	return &statusLine{out: out, columns: terminalWidth(out), notYet: time.Now().Add(progressDelay)}
}

func (s *statusLine) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.showing {
		s.showing = false
		fmt.Fprint(s.out, "\r\x1b[K")
	}
	return s.out.Write(p)
}

func (s *statusLine) clear() { _, _ = s.Write(nil) }

// progress says what berth is doing. It may be called often, from any goroutine.
func (s *statusLine) progress(format string, args ...any) {
	if s.columns == 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Now().Before(s.notYet) {
		return
	}
	s.showing, s.notYet = true, time.Now().Add(progressInterval)
	// A line that wrapped could not be wiped.
	fmt.Fprintf(s.out, "\r\x1b[K%.*s", s.columns-1, output.Plain(fmt.Sprintf(format, args...)))
}

// waiting shows a text during work that reports no progress of its own, until done is called.
func (s *statusLine) waiting(text string) (done func()) {
	shown := make(chan struct{})
	timer := time.AfterFunc(progressDelay, func() {
		defer close(shown)
		s.progress("%s", text)
	})
	return func() {
		if !timer.Stop() {
			<-shown
			s.clear()
		}
	}
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// printYAML spells out control characters for a terminal. A file or a pipe gets the text as it is.
func (a *app) printYAML(text []byte) error {
	if isTerminal(a.stdout) {
		text = []byte(output.PlainDiff(string(text)))
	}
	_, err := a.stdout.Write(text)
	return err
}

// terminalWidth is 0 unless w is a terminal that understands ANSI sequences.
func terminalWidth(w io.Writer) int {
	file, ok := w.(*os.File)
	oldConsole := runtime.GOOS == "windows" && os.Getenv("WT_SESSION") == "" && os.Getenv("TERM") == ""
	if !ok || oldConsole || os.Getenv("TERM") == "dumb" || !term.IsTerminal(int(file.Fd())) {
		return 0
	}
	if columns, _, err := term.GetSize(int(file.Fd())); err == nil && columns > 0 {
		return columns
	}
	return 80
}

func wantsColor(w io.Writer) bool { return os.Getenv("NO_COLOR") == "" && terminalWidth(w) > 0 }

package cli_test

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/berth/berth/internal/cli"
)

// openTerminal returns the two ends of a pseudo-terminal.
func openTerminal(t *testing.T) (screen, terminal *os.File) {
	t.Helper()
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Skip(err)
	}
	t.Cleanup(func() { _ = screen.Close() })
	if err := unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0); err != nil {
		t.Fatal(err)
	}
	number, err := unix.IoctlGetUint32(int(screen.Fd()), unix.TIOCGPTN)
	if err != nil {
		t.Fatal(err)
	}
	if terminal, err = os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0); err != nil {
		t.Fatal(err)
	}
	return screen, terminal
}

func TestAdaptSpellsOutControlsOnlyForATerminal(t *testing.T) {
	const text = "# \u202eback\napiVersion: v1\nkind: Namespace\nmetadata: {name: a}\n"
	adapt := func(stdout io.Writer) {
		if status := cli.Main([]string{"berth", "adapt", "-"}, strings.NewReader(text), stdout, io.Discard); status != 0 {
			t.Fatalf("the exit status is %d", status)
		}
	}
	var piped bytes.Buffer
	if adapt(&piped); piped.String() != text {
		t.Errorf("a pipe gets %q, want %q", piped.String(), text)
	}
	screen, terminal := openTerminal(t)
	adapt(terminal)
	_ = terminal.Close()
	shown, _ := io.ReadAll(screen) // It ends in an error once the other end is closed.
	if bytes.ContainsRune(shown, '\u202e') || !bytes.Contains(shown, []byte("202eback")) {
		t.Errorf("a terminal gets %q", shown)
	}
}

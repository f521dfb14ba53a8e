package terminal

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"
)

// Prompt reads the user's messages: with editing and history on a terminal, and line by line otherwise.
type Prompt struct {
	lines  *bufio.Reader
	editor *term.Terminal

	mu      sync.Mutex
	reading bool
	held    bytes.Buffer // what is to be shown at the next prompt
}

// NewPrompt keeps its history in the file at historyPath.
func NewPrompt(historyPath string) *Prompt {
	if !IsInteractive() {
		return &Prompt{lines: bufio.NewReader(os.Stdin)}
	}
	editor := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{&editorInput{keys: os.Stdin}, os.Stdout}, "")
	editor.History = loadHistory(historyPath)
	return &Prompt{editor: editor}
}

// Read returns the next message, or io.EOF. Pasted lines make one message.
func (p *Prompt) Read() (string, error) {
	if p.editor == nil {
		line, err := p.lines.ReadString('\n')
		if line != "" {
			return line, nil
		}
		return "", err
	}
	cooked, err := term.MakeRaw(int(os.Stdin.Fd()))
	if err != nil {
		return "", err
	}
	defer func() { _ = term.Restore(int(os.Stdin.Fd()), cooked) }()
	p.editor.SetBracketedPasteMode(true)
	defer p.editor.SetBracketedPasteMode(false)
	_ = p.editor.SetSize(Size())
	p.editor.SetPrompt(Bold("> "))
	p.setReading(true)
	line, err := p.editor.ReadLine()
	p.setReading(false)
	if errors.Is(err, term.ErrPasteIndicator) {
		err = nil
	} else if err != nil {
		os.Stdout.WriteString("\r\n")
	}
	return strings.NewReplacer(pastedNewline, "\n", pastedTab, "\t").Replace(line), err
}

func (p *Prompt) setReading(reading bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.reading = reading
	p.flush()
}

// flush writes through the editor, which draws the line that is being typed again. The caller holds p.mu.
func (p *Prompt) flush() {
	if p.reading {
		_, _ = p.held.WriteTo(p.editor)
	}
}

// Show prints a reply above a terminal's prompt: now, or when that is next shown. Any goroutine may call it.
func (p *Prompt) Show(reply string) {
	reply = strings.TrimSpace(reply)
	if reply == "" {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	textWriter(&p.held)(reply + "\n")
	p.flush()
}

// Hint is like Show, for a line that is of use only while the prompt waits.
func (p *Prompt) Hint(line string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.reading {
		fmt.Fprintln(p.editor, Faint(line))
	}
}

// The editor handles only one line, so these symbols stand in for pasted newlines and tabs.
const (
	pastedNewline = "␤"
	pastedTab     = "␉"
)

// editorInput adapts standard input to the line editor, which would otherwise exit at Ctrl-C and submit at each pasted newline.
type editorInput struct {
	keys    io.Reader
	pasting bool
	partial string // the start of a paste's marker, at which the last read ended
	pending []byte
}

func (k *editorInput) Read(p []byte) (int, error) {
	const pasteStart, pasteEnd, ctrlC, clearLine = "\x1b[200~", "\x1b[201~", "\x03", "\x05\x15"
	if len(k.pending) == 0 {
		buf := make([]byte, 64<<10)
		n, err := k.keys.Read(buf)
		if err != nil {
			return 0, err
		}
		input := k.partial + string(buf[:n])
		k.partial = ""
		if i := strings.LastIndexByte(input, '\x1b'); i >= 0 && len(input)-i < len(pasteEnd) &&
			(strings.HasPrefix(pasteStart, input[i:]) || strings.HasPrefix(pasteEnd, input[i:])) {
			input, k.partial = input[:i], input[i:]
		}
		for rest := input; rest != ""; k.pasting = !k.pasting {
			marker, replacer := pasteStart, strings.NewReplacer(ctrlC, clearLine)
			if k.pasting {
				marker, replacer = pasteEnd, strings.NewReplacer("\r\n", pastedNewline, "\r", pastedNewline, "\n", pastedNewline, "\t", pastedTab)
			}
			part, after, found := strings.Cut(rest, marker)
			k.pending, rest = append(k.pending, replacer.Replace(part)...), after
			if !found {
				break
			}
		}
	}
	n := copy(p, k.pending)
	k.pending = k.pending[n:]
	return n, nil
}

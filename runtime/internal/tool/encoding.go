package tool

import (
	"bufio"
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const howToConvert = "If it is text in another encoding, such as WINDOWS-1252, WINDOWS-1251, SHIFT_JIS or UTF-16, " +
	"see which one gives sensible words with: iconv -f ENCODING -t UTF-8 FILE"

var errNotUTF8 = errors.New("the file is not UTF-8 text, and this change could damage it. " + howToConvert)

// decodeMarked converts a file that starts with a byte-order mark to UTF-8, and leaves any other as it is.
// For UTF-16 it also returns a note for the model.
func decodeMarked(file io.Reader) (_ *bufio.Reader, note string) {
	stored := bufio.NewReader(file)
	if mark, _ := stored.Peek(2); string(mark) == "\xff\xfe" || string(mark) == "\xfe\xff" {
		note = "[The file is UTF-16. edit and apply_patch keep that, and write does not.]"
	}
	return bufio.NewReaderSize(transform.NewReader(stored, unicode.BOMOverride(transform.Nop)), maxContent), note
}

// decodeUTF16 returns content as UTF-8, and the encoding that turns that into the same bytes again.
// Content that is not UTF-16 with a byte-order mark is returned as it is, with a nil encoding.
func decodeUTF16(content string) (string, encoding.Encoding) {
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		utf16 := unicode.UTF16(order, unicode.ExpectBOM)
		text, err := utf16.NewDecoder().String(content)
		if again, _ := utf16.NewEncoder().String(text); err == nil && content != "" && again == content {
			return text, utf16
		}
	}
	return content, nil
}

// checkEncoding refuses a change that could damage a file that is not UTF-8.
// A change in ASCII is safe, except in binary files and unmarked UTF-16, which have NUL bytes.
func checkEncoding(content, change string) error {
	if strings.Contains(content, "\x00") || !utf8.ValidString(content) && utf8.RuneCountInString(change) != len(change) {
		return errNotUTF8
	}
	return nil
}

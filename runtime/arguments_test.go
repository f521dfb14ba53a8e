package runtime_test

import (
	"encoding/base64"
	"fmt"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/corf-dev/corf/internal/testenv"
)

func TestNoArgumentIsDropped(t *testing.T) {
	a := start(t, unjudged)
	a.exec("mkdir sub; touch out.txt sub/out.txt")
	a.call("exec", args{"command": "rm out.txt", "cwd": "sub"})
	testenv.Equal(t, a.exec("find . -name out.txt"), "./out.txt\n")

	for _, tool := range a.Tools(mainSession) {
		testenv.Contains(t, a.call(tool.Name, args{"action": "list", "dryRun": true}), "there is no member", "the nearest is")
	}
	testenv.Contains(t, a.call("write", args{"path": "a", "file_path": "b", "content": ""}), "path is given twice")
	testenv.Contains(t, a.call("process", args{"action": "poll", "sessionId": "a", "data": "y"}), "does not use data")
}

func TestInvalidUTF8IsReported(t *testing.T) {
	a := start(t, unjudged)
	a.exec(`printf 'a\n\xcf\xf0\xe8\xe2\xe5\xf2\n' > ru.txt; printf 'a\0' > wide.txt; printf '\xff\xfea\0\x00\xd8' > broken.txt`)
	testenv.Contains(t, a.call("read", args{"path": "ru.txt"}), "not UTF-8", "iconv")
	testenv.Contains(t, a.call("read", args{"path": "wide.txt"}), "not UTF-8", "iconv")
	testenv.Contains(t, a.exec("cat ru.txt"), "not UTF-8", "iconv")
	testenv.Contains(t, a.call("edit", args{"path": "ru.txt", "oldText": "Привет", "newText": "x"}), "not UTF-8")
	testenv.Contains(t, a.call("edit", args{"path": "ru.txt", "oldText": "a", "newText": "я"}), "not UTF-8")
	a.call("edit", args{"path": "ru.txt", "oldText": "a", "newText": "b"}) // ASCII is the same in both
	testenv.Equal(t, a.read("ru.txt"), "b\n\xcf\xf0\xe8\xe2\xe5\xf2\n")
	a.exec(`printf '\x83A\n' > ja.txt`) // one character in Shift JIS
	for name, oldText := range map[string]string{"wide.txt": "a", "broken.txt": "a", "ja.txt": "A"} {
		testenv.Contains(t, a.call("edit", args{"path": name, "oldText": oldText, "newText": "BB"}), "could damage it")
	}
	testenv.Equal(t, a.exec("echo Привет"), "Привет\n")
}

func TestMarkedUTF16IsReadAndStaysUTF16(t *testing.T) {
	a := start(t, unjudged)
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		saved := func(text string) string {
			encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
			return encoded
		}
		a.exec(fmt.Sprintf("base64 -d > MEMORY.md <<< %s", base64.StdEncoding.EncodeToString([]byte(saved("Café\r\ntea\r\n")))))
		testenv.Contains(t, a.call("read", args{"path": "MEMORY.md"}), "Café\r\ntea\r\n[The file is UTF-16.")
		a.call("edit", args{"path": "MEMORY.md", "oldText": "Café", "newText": "Чай\n🍵"})
		a.call("apply_patch", args{"input": "*** Begin Patch\n*** Update File: MEMORY.md\n@@\n-tea\n+thé\n*** End Patch"})
		testenv.Equal(t, a.read("MEMORY.md"), saved("Чай\r\n🍵\r\nthé\r\n"))
	}
}

func TestMissingFileNamesTheNearest(t *testing.T) {
	a := start(t, unjudged)
	a.write("shots/a\u202fb.txt", "text")
	for _, name := range []string{"1", "2", "3", "4"} {
		a.write("shots/other"+name, "")
	}
	testenv.Contains(t, a.call("read", args{"path": "shots/a b.txt"}), `["shots/a\u202fb.txt" `)
	testenv.Contains(t, a.call("edit", args{"path": "shot/a b.txt", "oldText": "a", "newText": "b"}), `["shots"]`)
}

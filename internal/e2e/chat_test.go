package e2e

import (
	"strings"
	"testing"

	"github.com/corf-dev/corf/internal/testenv"
	"github.com/corf-dev/corf/internal/testenv/fakemodel"
)

func TestAgentWritesTestsAndMendsAProjectInItsContainer(t *testing.T) {
	t.Parallel()
	const runTests = "cd calc && python3 -B -m unittest 2>&1 | tee /tmp/test.log"
	project := fakemodel.Steps(
		fakemodel.Call("write", fakemodel.Args{"path": "calc/calc.py", "content": "def add(a, b):\n    return a - b\n"}),
		fakemodel.Call("write", fakemodel.Args{"path": "calc/test_calc.py", "content": `import unittest, calc
class Add(unittest.TestCase):
    def test_add(self):
        self.assertEqual(calc.add(2, 3), 5)
`}),
		fakemodel.Exec(runTests),
		fakemodel.Call("read", fakemodel.Args{"path": "calc/calc.py"}),
		fakemodel.Call("edit", fakemodel.Args{"path": "calc/calc.py", "oldText": "a - b", "newText": "a + b"}),
		fakemodel.Exec(runTests),
	)
	model := fakemodel.Start(t, project)
	in := install(t, setup{kind: "docker", model: model})
	in.ok("approvals", "rules", "add", "python3")

	result := in.run("chat", "Write a calculator, and test it")
	testenv.Contains(t, model.Requests()[3].Last(), "AssertionError: -1 != 5", "FAILED")
	testenv.Contains(t, result.stdout, "Ran 1 test", "\nOK")
	testenv.Contains(t, result.stderr, "● exec "+runTests, "● edit calc/calc.py")
	testenv.Contains(t, in.read("workspace/calc/calc.py"), "a + b")

	testenv.Contains(t, in.ok("exec", "ls /tmp"), "test.log")
	testenv.Equal(t, in.ok("exec", "--session", "second", "ls -A /tmp"), "")
}

func TestInteractiveChat(t *testing.T) {
	t.Parallel()
	in := install(t, setup{model: fakemodel.Start(t, func(r fakemodel.Request) fakemodel.Answer {
		return map[string]func(fakemodel.Request) fakemodel.Answer{
			"hello": fakemodel.Steps(fakemodel.Say("# Title\n- **bold** point\x1b]0;title\a\n")),
			"wait":  fakemodel.Steps(fakemodel.Exec("echo up > up; sleep 999")),
			"eval":  fakemodel.Steps(fakemodel.Exec("eval echo $((6 * 7))")),
		}[r.Question()](r)
	})})
	chat := in.onTerminal("chat")
	chat.shows("> ")
	chat.types("hello\r")
	chat.shows("• bold point", "> ")
	testenv.Contains(t, chat.raw(), "\x1b[1mbold")
	testenv.Equal(t, strings.Contains(chat.raw(), "\x1b]0;"), false)

	chat.types("wait\r")
	chat.shows("● exec echo up")
	in.await("up")
	chat.types("\x03")
	chat.shows("Stopped.", "> ")
	chat.types("!cat /proc/[0-9]*/comm | grep -c ^sleep\r")
	chat.shows("\n0\r\n", "> ")

	chat.types("eval\r")
	chat.shows("Allow this script?", "[n] deny: ")
	chat.types("y\r")
	chat.shows("42", "> ")
	chat.types("\x04")
	testenv.Equal(t, chat.wait(), 0)

	again := in.onTerminal("chat")
	again.shows("> ")
	again.types("\x1b[A")
	again.shows("eval")
}

func TestAnOpenChatShowsTurnsThatItDidNotStart(t *testing.T) {
	t.Parallel()
	in := install(t, setup{model: fakemodel.Start(t, func(r fakemodel.Request) fakemodel.Answer {
		switch r.Question() {
		case "long":
			return fakemodel.Steps(fakemodel.Exec("seq 50; exit 3"), fakemodel.Say("It failed."))(r)
		case "job":
			return fakemodel.Steps(fakemodel.Call("exec", fakemodel.Args{"command": "until test -e go; do sleep 0.1; done", "background": true}), fakemodel.Say("Begun."))(r)
		}
		return fakemodel.Steps(fakemodel.Exec("eval echo the answer is $((6 * 7))"))(r)
	})})
	chat := in.onTerminal("chat")
	chat.shows("> ")
	chat.types("long\r")
	chat.shows("more lines", "50", "[Exit code 3.]", "It failed.", "> ")
	chat.types("job\r")
	chat.shows("Begun.", "> ")
	in.write("workspace/go", "")
	chat.shows("press Enter")
	chat.types("\r")
	chat.shows("Allow this script?", "[n] deny: ")
	chat.types("y\r")
	chat.shows("the answer is 42")
	testenv.Equal(t, strings.Count(chat.raw(), "It failed.\r\n"), 1)
}

func TestChatWithoutAProviderNamesTheKeysAndStillRunsScripts(t *testing.T) {
	t.Parallel()
	in := install(t, setup{})
	in.fails(1, "OPENAI_API_KEY", "chat", "hello")
	result := in.pipe(strings.NewReader("hello\n!echo works\n"), "chat")
	testenv.Equal(t, result.stdout, "works\n")
	testenv.Contains(t, result.stderr, "ANTHROPIC_API_KEY")
}

func TestOneMessageNamesTheJobsThatItLeavesRunning(t *testing.T) {
	t.Parallel()
	in := install(t, setup{model: fakemodel.Start(t, func(r fakemodel.Request) fakemodel.Answer {
		if r.Question() != "job" {
			return fakemodel.Say("Nothing to do.")
		}
		return fakemodel.Steps(fakemodel.Call("exec", fakemodel.Args{"command": "sleep 999", "background": true}), fakemodel.Say("Begun."))(r)
	})})
	result := in.run("chat", "job")
	testenv.Equal(t, result.stdout, "Begun.\n")
	testenv.Contains(t, result.stderr, "is still running: sleep 999", "another turn", "corf sessions show main")
	testenv.Equal(t, in.run("chat", "hello"), outcome{stdout: "Nothing to do.\n"})
}

func TestAnAttachmentPastTheLimitIsRefusedByName(t *testing.T) {
	t.Parallel()
	in := installBare(t)
	in.write("half", strings.Repeat("a", 10<<20))
	in.write("rest", strings.Repeat("a", 10<<20))
	in.fails(1, "rest does not fit in a message", "chat", "--attach", in.path("half"), "--attach", in.path("rest"))
}

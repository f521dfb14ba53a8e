package console

import (
	"bytes"
	"errors"
	"regexp"
	"strings"
	"sync"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	htmlrenderer "github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"

	"github.com/corf-dev/corf/gateway/api"
)

// markdown has goldmark's default parsers except two kinds. Without those for HTML, it stays text. Without link
// definitions, a short text cannot expand to a huge one.
var markdown = sync.OnceValue(func() goldmark.Markdown {
	blocks := prioritized(parser.NewSetextHeadingParser(), parser.NewThematicBreakParser(), parser.NewListParser(), parser.NewListItemParser(),
		parser.NewCodeBlockParser(), parser.NewATXHeadingParser(), parser.NewFencedCodeBlockParser(), parser.NewBlockquoteParser(), parser.NewParagraphParser())
	inlines := prioritized(parser.NewCodeSpanParser(), parser.NewLinkParser(), parser.NewAutoLinkParser(), parser.NewEmphasisParser())
	// By default, a bare address is a link only if its host has a dot, which leaves out a sandbox's localhost.
	linkify := extension.NewLinkify(extension.WithLinkifyURLRegexp(regexp.MustCompile(`^https?://[\w.-]+(?::\d+)?(?:[/#?][-\w@:%+.~#$!?&/=();,'^{}\[\]]*)?`)))
	return goldmark.New(
		goldmark.WithParser(parser.NewParser(parser.WithBlockParsers(blocks...), parser.WithInlineParsers(inlines...))),
		goldmark.WithParserOptions(parser.WithASTTransformers(prioritized(fileLinks{})...)),
		goldmark.WithExtensions(linkify, extension.Strikethrough, extension.TaskList,
			extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute))),
		goldmark.WithRendererOptions(htmlrenderer.WithHardWraps()),
	)
})

// fileLinks turns file:// addresses into paths, which the console opens in the sandbox. The renderer would drop them.
type fileLinks struct{}

func (fileLinks) Transform(document *ast.Document, _ text.Reader, _ parser.Context) {
	_ = ast.Walk(document, func(node ast.Node, _ bool) (ast.WalkStatus, error) {
		switch node := node.(type) {
		case *ast.Link:
			node.Destination = bytes.TrimPrefix(node.Destination, []byte("file://"))
		case *ast.Image:
			node.Destination = bytes.TrimPrefix(node.Destination, []byte("file://"))
		}
		return ast.WalkContinue, nil
	})
}

func prioritized(parsers ...any) (list []util.PrioritizedValue) {
	for i, p := range parsers {
		list = append(list, util.Prioritized(p, 100*(i+1)))
	}
	return list
}

// ParseMarkdown parses a document into a flat list of nodes, from which the console builds its elements.
func ParseMarkdown(source string) ([]api.Mark, error) {
	if isTooComplex(source) {
		return nil, errors.New("the text has too much markup to be parsed quickly")
	}
	var rendered bytes.Buffer
	if err := markdown().Convert([]byte(source), &rendered); err != nil {
		return nil, err
	}
	nodes, err := html.ParseFragment(&rendered, &html.Node{Type: html.ElementNode, Data: "div", DataAtom: atom.Div})
	marks := []api.Mark{}
	for _, node := range nodes {
		marks = appendMarks(marks, node, 0)
	}
	return marks, err
}

// isTooComplex detects the inputs on which goldmark is slow: huge tables, deep nesting, and many unmatched delimiters.
func isTooComplex(source string) bool {
	const maxCells, maxNesting, maxMarks = 20_000, 200, 4000
	var cells, columns, marks int
	for line := range strings.Lines(source) {
		if strings.TrimSpace(line) == "" {
			columns, marks = 0, 0
		}
		columns = max(columns, strings.Count(line, "|"))
		cells += columns
		for _, mark := range "*_~[]`<" {
			marks += strings.Count(line, string(mark))
		}
		if nesting := len(line) - len(strings.TrimLeft(line, " \t>-+*.)0123456789")); cells > maxCells || marks > maxMarks || nesting > maxNesting {
			return true
		}
	}
	return false
}

func appendMarks(marks []api.Mark, node *html.Node, depth int) []api.Mark {
	if node.Type == html.TextNode {
		return append(marks, api.Mark{Depth: depth, Text: node.Data})
	}
	mark := api.Mark{Depth: depth, Tag: node.Data, Attributes: map[string]string{}}
	for _, attribute := range node.Attr {
		mark.Attributes[attribute.Key] = attribute.Val
	}
	marks = append(marks, mark)
	for child := range node.ChildNodes() {
		marks = appendMarks(marks, child, depth+1)
	}
	return marks
}

package shellguard

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Bash evaluates a variable in arithmetic as an expression, and a[$(command)] is one.
// So a variable counts as a number only if all that the script ever gives it are numbers.

// shellNumbers are the parameters that Bash keeps as numbers.
const shellNumbers = "? # $ ! RANDOM SRANDOM SECONDS EPOCHSECONDS LINENO UID EUID PPID BASHPID"

// A variable is what is known of one that the script sets.
type variable struct {
	plain bool // its name has already been judged harmless
	text  bool // it may hold something other than a number
	// copies are the variables that were given its value.
	copies []*variable
	// reliedOnFor is set once it has been used as a number, at reliedOnAt. It is the
	// reason to ask with if the variable is later given text.
	reliedOnFor string
	reliedOnAt  span
}

// arithmetic judges an expression, or nil, that stands within whole.
func (j *judge) arithmetic(expr syntax.ArithmExpr, whole span) {
	if expr == nil || !j.enter(whole) {
		return
	}
	defer j.leave()
	switch expr := expr.(type) {
	case *syntax.ParenArithm:
		j.arithmetic(expr.X, whole)
	case *syntax.UnaryArithm:
		if expr.Op == syntax.Inc || expr.Op == syntax.Dec {
			j.arithmeticTarget(expr.X, true, whole)
		} else {
			j.arithmetic(expr.X, whole)
		}
	case *syntax.BinaryArithm:
		if assigns(expr) {
			j.arithmetic(expr.Y, whole)
			j.arithmeticTarget(expr.X, expr.Op != syntax.Assgn, whole)
		} else {
			j.operation(expr, whole)
		}
	case *syntax.Word:
		j.word(expr)
		n, numeric := asNumber(expr.Parts)
		if name := expr.Lit(); syntax.ValidName(name) {
			n, numeric = number{variables: []string{name}}, true
		}
		if !numeric || !j.relyOnNumber(n, spanOf(expr), evaluatesData) {
			j.ask(spanOf(expr), evaluatesData)
		}
	default:
		j.ask(whole, unknownSyntax)
	}
}

func assigns(expr *syntax.BinaryArithm) bool {
	op := expr.Op.String()
	return strings.HasSuffix(op, "=") && !hasWord("== != <= >=", op)
}

// operation judges a + b + c. It does not recurse, since a long sum would exceed maxDepth.
func (j *judge) operation(last *syntax.BinaryArithm, whole span) {
	operands := []syntax.ArithmExpr{last.Y, last.X}
	for {
		left, ok := operands[len(operands)-1].(*syntax.BinaryArithm)
		if !ok || assigns(left) {
			break
		}
		operands = append(operands[:len(operands)-1], left.Y, left.X)
	}
	for _, operand := range slices.Backward(operands) {
		j.arithmetic(operand, whole)
	}
}

const evaluatesData = "arithmetic on a value that is not known to be a number can run a command"

func (j *judge) arithmeticTarget(expr syntax.ArithmExpr, isRead bool, whole span) {
	word, ok := expr.(*syntax.Word)
	if !ok || !syntax.ValidName(word.Lit()) {
		j.ask(whole, "arithmetic assigns to something other than a plain variable")
		j.arithmetic(expr, whole)
		return
	}
	if isRead {
		j.arithmetic(expr, whole)
	}
	j.set(word.Lit(), spanOf(word))
}

// relyOnNumber reports whether n's variables have held only numbers so far. If the
// script later gives one of them text, the script asks, with reason.
func (j *judge) relyOnNumber(n number, at span, reason string) bool {
	for _, name := range n.variables {
		if hasWord(shellNumbers, name) {
			continue
		}
		v := j.variables.byName[name]
		if v == nil || v.text {
			return false
		}
		v.reliedOnFor, v.reliedOnAt = reason, j.locate(at)
	}
	j.checkOutputs(n.outputs)
	return true
}

// markText records that a variable, and each that was assigned from it, may hold something other than a number.
func (j *judge) markText(v *variable) {
	for todo := []*variable{v}; len(todo) > 0; {
		v, todo = todo[0], todo[1:]
		if v.reliedOnFor != "" {
			j.note(Ask, v.reliedOnAt, v.reliedOnFor, nil)
		}
		todo = append(todo, v.copies...)
		v.text, v.copies = true, nil
	}
}

// A number is a word that expands to a number, provided that its sources do.
type number struct {
	variables []string
	// outputs are the command substitutions that are expected to print a number.
	outputs []span
}

// asNumber reports whether parts expand to a number, and what that depends on.
func asNumber(parts []syntax.WordPart) (n number, ok bool) {
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.ArithmExp:
			ok = true
		case *syntax.Lit:
			ok = len(parts) == 1 && isNumber(part.Value) || consistsOf(part.Value, digits+"#")
		case *syntax.DblQuoted:
			var inner number
			inner, ok = asNumber(part.Parts)
			n = number{append(n.variables, inner.variables...), append(n.outputs, inner.outputs...)}
		case *syntax.CmdSubst:
			n.outputs, ok = append(n.outputs, spanOf(part)), usuallyPrintsNumbers(part)
		case *syntax.ParamExp:
			ok = isCount(part) || listsIndexes(part)
			if name := plainName(part); !ok && name != "" {
				n.variables, ok = append(n.variables, name), true
			}
		default:
			ok = false
		}
		if !ok {
			return number{}, false
		}
	}
	return n, ok
}

// listsIndexes reports whether exp is ${!name[@]}. Only Bash's own arrays can have keys that are not numbers.
func listsIndexes(exp *syntax.ParamExp) bool {
	index, ok := exp.Index.(*syntax.Word)
	return ok && exp.Excl && index.Lit() == "@" && exp.Param != nil && !strings.HasPrefix(exp.Param.Value, "BASH")
}

// isNumber reports whether text is an integer, or a range of them in braces.
func isNumber(text string) bool {
	if hex, ok := strings.CutPrefix(text, "0x"); ok {
		return consistsOf(hex, digits+"abcdefABCDEF")
	}
	return consistsOf(text, digits+"-") || consistsOf(text, digits+"-{.}") && strings.Contains(text, "..")
}

package kernelname

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/ianlancetaylor/demangle"
)

// maxSymbol bounds the symbols that are taken apart, and log2MaxDemangled what one may
// expand to. A symbol can refer to its own parts, so a short one can stand for gigabytes.
const (
	maxSymbol        = 1 << 14
	log2MaxDemangled = 14
)

var (
	// spellings evens out the ways in which demanglers write the same thing.
	spellings = strings.NewReplacer("(anonymous namespace)::", "", "<unnamed>::", "", "(bool)1", "true", "(bool)0", "false",
		"(int)", "", " >", ">", " *", "*", " &", "&", " [clone .kd]", "")
	// leadingConst matches a parameter such as "const float", which most demanglers write as "float const".
	leadingConst = regexp.MustCompile(`([(<]|, )const ((?:unsigned |long )*[\w:]+)([*&])`)
	// lambda matches what is left of a lambda's name once the parameters are gone.
	lambda    = regexp.MustCompile(`::\{lambda#\d+\}|::\[lambda *\]|::operator\b *| ?\bconst\b ?`)
	namespace = regexp.MustCompile(`\b\w+::`)
	word      = regexp.MustCompile(`\b[A-Za-z_]\w*`)
)

// Identity returns the form of a symbol that is the same whether or not the tracer
// demangled it. Two symbols are of one kernel if their identities are equal.
func Identity(symbol string) string {
	if len(symbol) > maxSymbol {
		return symbol
	}
	name := strings.TrimSuffix(symbol, ".kd") // ROCm names a kernel by its descriptor.
	if strings.HasPrefix(name, "_Z") {
		full, err := demangle.ToString(name, demangle.MaxLength(log2MaxDemangled))
		if err != nil {
			// The demangler does not know bfloat16's own code, so it is spelt as a vendor's type.
			full, err = demangle.ToString(strings.ReplaceAll(name, "DF16b", "u6__bf16"), demangle.MaxLength(log2MaxDemangled))
		}
		if err != nil || len(full) >= 1<<log2MaxDemangled {
			return name
		}
		name = full
	}
	if !strings.ContainsAny(name, "(<") {
		return name
	}
	even := strings.TrimPrefix(spellings.Replace(name), "void ")
	if head, _ := cutHead(even); head == "" {
		return name
	}
	if strings.Contains(even, "const ") {
		return leadingConst.ReplaceAllString(even, "$1$2 const$3")
	}
	return even
}

// cutHead returns the qualified C++ name that text starts with, and the template's arguments
// and the parameters after it. The head is empty if text is not of that form.
func cutHead(text string) (head, rest string) {
	end := strings.IndexFunc(text, func(r rune) bool { return r != '_' && r != ':' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	if end < 0 {
		end = len(text)
	}
	if head, rest = text[:end], text[end:]; strings.HasSuffix(head, ":") || rest != "" && rest[0] != '(' && rest[0] != '<' {
		return "", text
	}
	return head, rest
}

// A signature is the parts of a kernel's C++ name.
type signature struct {
	scope      string // the namespaces, with the "::" after them
	function   string
	arguments  []string // of its template
	parameters string   // with their parentheses
}

// parse takes an identity apart. A name that is not a C++ function's is all function.
func parse(identity string) signature {
	head, rest := cutHead(identity)
	if head == "" || len(identity) > maxSymbol {
		return signature{function: identity}
	}
	s := signature{function: head, parameters: rest}
	if i := strings.LastIndex(head, "::"); i >= 0 {
		s.scope, s.function = head[:i+2], head[i+2:]
	}
	if strings.HasPrefix(rest, "<") {
		s.arguments, s.parameters = templateArguments(rest)
	}
	return s
}

// templateArguments splits the list that text starts with. Tracers cut long names short, so it may have no end.
func templateArguments(text string) (arguments []string, rest string) {
	depth, start := 0, 1
	for i := range len(text) {
		switch text[i] {
		case '<', '(', '{':
			depth++
		case '>', ')', '}':
			if depth--; depth == 0 {
				return append(arguments, strings.TrimSpace(text[start:i])), text[i+1:]
			}
		case ',':
			if depth == 1 {
				arguments, start = append(arguments, strings.TrimSpace(text[start:i])), i+1
			}
		}
	}
	return append(arguments, strings.TrimSpace(text[start:])), ""
}

// plainArgument returns a template's argument without namespaces, lambdas and lists of parameters.
func plainArgument(argument string) string {
	var out strings.Builder
	depth := 0
	for i := range len(argument) {
		switch c := argument[i]; {
		case c == '(':
			depth++
		case c == ')':
			depth = max(0, depth-1)
		case depth == 0:
			out.WriteByte(c)
		}
	}
	if !strings.Contains(out.String(), "::") && !strings.Contains(out.String(), "const") { // Neither pattern can match.
		return out.String()
	}
	return namespace.ReplaceAllString(lambda.ReplaceAllString(out.String(), ""), "")
}

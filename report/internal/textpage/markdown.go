package textpage

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/tracegap/tracegap/internal/lists"
	"github.com/tracegap/tracegap/internal/plain"
	"github.com/tracegap/tracegap/report/internal/view"
)

// A markdown lays out a report for GitHub.
//
// Escaping with backslashes is not enough there, because GitHub finds mentions,
// references, links and emoji in the rendered text. It does not look for them in
// code, so every word that is not plainly harmless goes in a code span.
type markdown struct{ buffer }

// maxOpWidth keeps a kernel's signature from pushing the figures off the page.
const maxOpWidth = 100

func (m *markdown) block(text string) {
	m.space()
	m.WriteString(text + "\n\n")
}

func (m *markdown) rule() { m.block("---") }

func (m *markdown) answer(text string)  { m.block(prose(text)) }
func (m *markdown) warning(text string) { m.block("> **Warning:** " + prose(text)) }
func (m *markdown) bullet(text string)  { m.block("- " + prose(text)) }

func (m *markdown) paragraph(lead, text string) {
	if lead != "" {
		lead = "**" + strings.TrimSpace(lead) + "** "
	}
	m.block(lead + prose(text))
}

func (m *markdown) finding(number int, heading string, f view.Finding) {
	marker := fmt.Sprintf("%d. ", number)
	fmt.Fprintf(m, "%s**%s**\n", marker, prose(heading))
	for _, part := range [][2]string{{"Saw", f.Saw}, {"Why", f.Cause}, {"Try", f.Try}} {
		fmt.Fprintf(m, "%s- %s: %s\n", pad(len(marker)), part[0], prose(part[1]))
	}
}

// command indents its text, so that there is no fence to break out of.
func (m *markdown) command(text string) { m.code([]string{text}) }

func (m *markdown) code(lines []string) {
	m.block(strings.Join(lists.Map(lines, func(line string) string { return strings.TrimRight("    "+plain.Line(line), " ") }), "\n"))
}

func (m *markdown) table(t *view.Table) {
	headings := t.Headings()
	lines := []string{markdownRow(prose(headings[0]), headings[1:]), "|:--|" + strings.Repeat("--:|", len(t.Columns))}
	for _, r := range t.Rows {
		name := prose(rowName(r))
		switch r.Kind {
		case view.OpRow, view.LineRow:
			name = plain.Line(r.Name)
			if over := width(name) - maxOpWidth; over > 0 {
				name = ansi.TruncateLeft(name, over, "…")
			}
			name = code(name)
		case view.DetailRow:
			name = "&emsp;" + name
		case view.TotalRow:
			name = "**" + name + "**"
		}
		lines = append(lines, markdownRow(name, t.Figures(r)))
	}
	m.block(strings.Join(lines, "\n"))
}

// markdownRow returns one line of a table, given a name that is Markdown already.
func markdownRow(name string, figures []string) string {
	line := "| " + strings.ReplaceAll(name, "|", `\|`) + " |"
	for _, figure := range figures {
		line += " " + strings.ReplaceAll(strings.TrimSpace(figure), "*", `\*`) + " |"
	}
	return line
}

var (
	// proseWord matches a word, or a command that one of our own sentences quotes.
	proseWord     = regexp.MustCompile("`tracegap [a-z -]+`|[^ ]+")
	quotedCommand = regexp.MustCompile("^`(tracegap [a-z -]+)`$")
	// wordParts sets a sentence's punctuation apart from the word.
	wordParts = regexp.MustCompile(`^([("]?)(.*?)((?:[)"]?[.,;:]?))$`)
	harmless  = regexp.MustCompile(`^[\pL\pN.,;()'"/%±×=+?-]*$`)
	// autolinked matches the references that harmless characters can spell: a site,
	// an issue and a commit. A flag reads better as code too.
	autolinked = regexp.MustCompile(`(?i)www\.|gh-\d|[0-9a-f]{7}|^--`)
	// opensBlock matches a first word that would start a list or a rule.
	opensBlock = regexp.MustCompile(`^([-+=]+|\d+[.)])$`)
)

// prose writes sentences in which any word may come from a trace.
func prose(text string) string {
	var out []string
	for i, word := range proseWord.FindAllString(plain.Line(text), -1) {
		parts := wordParts.FindStringSubmatch(word)
		before, core, after := parts[1], parts[2], parts[3]
		if strings.HasPrefix(after, ")") && strings.Count(core, "(") > strings.Count(core, ")") {
			core, after = core+")", after[1:]
		}
		switch {
		case quotedCommand.MatchString(word):
		case word == "*":
			word = `\*`
		case i == 0 && opensBlock.MatchString(word):
			word = code(word)
		case !harmless.MatchString(core) || autolinked.MatchString(core):
			word = before + code(core) + after
		}
		out = append(out, word)
	}
	return strings.Join(out, " ")
}

// maxTicks is well under the 80 backticks that GitHub accepts around a code span.
const maxTicks = 8

// code writes printable text as a code span.
func code(text string) string {
	if strings.Contains(text, strings.Repeat("`", maxTicks)) {
		text = strings.ReplaceAll(text, "`", `\x60`)
	}
	ticks := "`"
	for strings.Contains(text, ticks) {
		ticks += "`"
	}
	if ticks != "`" || text != strings.Trim(text, " ") {
		text = " " + text + " " // The renderer strips these spaces.
	}
	return ticks + text + ticks
}

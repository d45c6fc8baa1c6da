package main

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "rewrite the goldens, and the reports that the docs show")

// shown matches a console block: a command, perhaps with a sed script that cuts it, and its output.
var shown = regexp.MustCompile("(?s)(```console\n\\$ (?:go run ./cmd/)?tracegap ((?:[^\n|\\\\]|\\\\\n)+)(?:\\| sed ([^\n]+))?\n).*?```")

// sedScript matches the two scripts that the docs use: one that prints up to a line that
// matches, and one that prints from one such line to another.
var sedScript = regexp.MustCompile(`^'/(.+)/q'$|^-n '/(.+)/,/(.+)/p'$`)

// cut returns what sed prints of text, without a blank line at its end.
func cut(t *testing.T, text, script string) string {
	t.Helper()
	if script == "" {
		return text
	}
	m, lines := sedScript.FindStringSubmatch(script), strings.Split(text, "\n")
	if m == nil {
		t.Fatalf("the docs' test cannot run sed %s", script)
	}
	from := slices.IndexFunc(lines, regexp.MustCompile(m[2]).MatchString)
	length := slices.IndexFunc(lines[from+1:], regexp.MustCompile(m[1]+m[3]).MatchString)
	if from < 0 || length < 0 {
		t.Fatalf("sed %s finds no such lines in:\n%s", script, text)
	}
	return strings.TrimRight(strings.Join(lines[from:from+length+2], "\n"), "\n") + "\n"
}

// TestDocs runs each command whose report the docs show.
func TestDocs(t *testing.T) {
	t.Chdir("../..")
	pages, _ := filepath.Glob("docs/*.md")
	blocks := 0
	for _, page := range append(pages, "README.md") {
		old, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		current := shown.ReplaceAllStringFunc(string(old), func(block string) string {
			blocks++
			m := shown.FindStringSubmatch(block)
			var out, errs strings.Builder
			if code := run(t.Context(), strings.Fields(strings.ReplaceAll(m[2], "\\\n", " ")), &out, &errs); code != 0 {
				t.Errorf("%s: tracegap %s: %s", page, m[2], &errs)
			}
			return m[1] + cut(t, out.String(), m[3]) + "```"
		})
		if *update {
			err = os.WriteFile(page, []byte(current), 0o666)
		} else if diff := cmp.Diff(string(old), current); diff != "" {
			t.Errorf("%s is out of date; check the change, and run with -update:\n%s", page, diff)
		}
		if err != nil {
			t.Fatal(err)
		}
		if got, want := len(shown.FindAllString(current, -1)), strings.Count(current, "```console"); got != want {
			t.Errorf("%s: %d of its %d console blocks can be run", page, got, want)
		}
	}
	if blocks == 0 {
		t.Error("the docs show no report")
	}
}

package capture

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/tracegap/tracegap/capture/internal/machine"
	"github.com/tracegap/tracegap/internal/lists"
	"github.com/tracegap/tracegap/internal/plain"
)

// maxNameLength keeps two names and a verdict within a line or so.
const maxNameLength = 32

var (
	assignment = regexp.MustCompile(`^\w+=`)
	// preparation matches what a shell does before the program of a command, such as "cd app && ".
	preparation = regexp.MustCompile(`^(?:\s*(?:cd|source|\.|export|ulimit|conda activate)\s[^;&]*(?:&&|;))+`)
	// redirection matches one of a command's input or output, such as " > out.log" or " 2>&1".
	redirection = regexp.MustCompile(`\s+[\d&]?(?:>>?|<)\s*\S+`)
)

// commandsToName returns the text that each job is named from. That is without secrets and,
// unless those tell the commands apart, without what the shell does around the program.
func commandsToName(jobs []Job) []string {
	full := lists.Map(jobs, func(job Job) string { return plain.WithoutSecrets(job.Runner.spec) })
	bare := lists.Map(full, func(command string) string {
		return redirection.ReplaceAllString(preparation.ReplaceAllString(command, ""), "")
	})
	if countDistinct(bare) < countDistinct(full) || slices.Contains(bare, "") {
		return full
	}
	return bare
}

func countDistinct(texts []string) int {
	return len(slices.Compact(slices.Sorted(slices.Values(texts))))
}

// sideNames returns a name for each job. A command's is as much of its words as tells it from the others.
func sideNames(jobs []Job) []string {
	var commands [][]string
	texts := commandsToName(jobs)
	for i, job := range jobs {
		if job.Runner.isCommand {
			commands = append(commands, strings.Fields(texts[i]))
		}
	}
	inAll := func(word string) bool {
		return !slices.ContainsFunc(commands, func(words []string) bool { return !slices.Contains(words, word) })
	}
	// Each way of naming is tried in turn, until one is short enough and keeps the commands apart.
	// A variable that all the commands set is always left out, since it may be a secret.
	whole := func(words []string) []string {
		return lists.Map(slices.DeleteFunc(slices.Clone(words), func(word string) bool { return assignment.MatchString(word) && inAll(word) }), withoutSecret)
	}
	withoutFolders := func(words []string) []string { return lists.Map(whole(words), lastElement) }
	ownWords := func(words []string) (kept []string) {
		words = whole(words)
		program := slices.IndexFunc(words, func(word string) bool { return !assignment.MatchString(word) })
		for i, word := range words {
			isFlagOfNext := strings.HasPrefix(word, "-") && i+1 < len(words) && !inAll(words[i+1]) && !strings.HasPrefix(words[i+1], "-")
			if i == program || !inAll(word) || isFlagOfNext {
				kept = append(kept, word)
			}
		}
		return kept
	}
	ownWordsWithoutFolders := func(words []string) []string { return lists.Map(ownWords(words), lastElement) }

	namesBy := func(way func([]string) []string) []string {
		names := make([]string, len(jobs))
		for i, job := range jobs {
			if names[i] = job.Runner.String(); job.Runner.isCommand {
				names[i] = strings.Join(way(strings.Fields(texts[i])), " ")
			}
		}
		return names
	}
	for _, way := range []func([]string) []string{whole, withoutFolders, ownWordsWithoutFolders, ownWords} {
		names := namesBy(way)
		if countDistinct(names) == countDistinct(namesBy(whole)) && !slices.ContainsFunc(names, func(name string) bool { return len(name) > maxNameLength }) {
			return numbered(withOptions(names, jobs))
		}
	}
	cut := lists.Map(namesBy(ownWordsWithoutFolders), func(name string) string { return ansi.Truncate(name, maxNameLength, "…") })
	return numbered(withOptions(cut, jobs))
}

// withOptions adds to the name of each command the settings that are imposed on it.
func withOptions(names []string, jobs []Job) []string {
	for i, job := range jobs {
		if job.Runner.isCommand {
			names[i] += job.Runner.describeOptions()
		}
	}
	return names
}

// describeOptions returns words such as " with threads=2", or "" if r has no option that may change its speed.
func (r Runner) describeOptions() string {
	options := r.recordedOptions()
	if len(options) == 0 {
		return ""
	}
	return " with " + options.String()
}

// maxPlainValue is the length up to which a variable's value is too short to be a secret.
const maxPlainValue = 5

// withoutSecret hides the value of an assignment, unless it is short or of a variable that tunes a runtime.
func withoutSecret(word string) string {
	name, value, _ := strings.Cut(word, "=")
	if assignment.MatchString(word) && len(value) > maxPlainValue && !slices.Contains(machine.Variables(), name) {
		return name + "=…"
	}
	return word
}

func lastElement(word string) string {
	if assignment.MatchString(word) {
		return word
	}
	return path.Base(word)
}

// numbered adds its place to each name that another job has too.
func numbered(names []string) []string {
	out := slices.Clone(names)
	for i, name := range names {
		if lists.Count(names, func(other string) bool { return other == name }) > 1 {
			out[i] = fmt.Sprintf("%s #%d", name, i+1)
		}
	}
	return out
}

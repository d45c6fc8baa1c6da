package view

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tracegap/tracegap/analyze"
	"github.com/tracegap/tracegap/internal/drilldown"
)

// This file chooses what sentences call the two sides of a gap.

// sideNames returns short names for A and B that tell them apart: their runners or commands,
// or else the parts of their paths that differ. Only if nothing differs are they "A" and "B".
func sideNames(g *analyze.Gap) (a, b string) {
	if g.A.Name != g.B.Name && (g.A.Rounds != nil || g.B.Rounds != nil) {
		return asSideNames(shortenApart(ownName(g.A), ownName(g.B)))
	}
	return asSideNames(namesOfPaths(pathOf(g.A), pathOf(g.B)))
}

func asSideNames(a, b string) (string, string) {
	if a == b || a == "" || b == "" {
		return "A", "B"
	}
	return quotedIfWords(a), quotedIfWords(b)
}

// ownName returns a bundle's runner or command, or the name of a bare trace's file.
func ownName(a *analyze.Analysis) string {
	if a.Rounds == nil {
		return stem(filepath.Base(a.Name))
	}
	return a.Name
}

func pathOf(a *analyze.Analysis) string {
	if a.Rounds != nil {
		if run := drilldown.RunOf(a); run != nil {
			return run.Path
		}
	}
	return a.Name
}

// quotedIfWords sets off a name that a reader could take for a part of the sentence.
func quotedIfWords(name string) string {
	if strings.Contains(name, " ") && !strings.HasPrefix(name, "recorded ") {
		return `"` + name + `"`
	}
	return name
}

var (
	// extensions matches those at the end of a trace's name.
	extensions = regexp.MustCompile(`(?i)(\.(json|gz|zst|xz|bz2|zip|tar|tgz|tgap|pb|pbtxt|xplane|pt|trace|sqlite|db|nvvp|log|txt|csv))+$`)
	// nameWord matches a word of a file's name, with the punctuation after it.
	nameWord = regexp.MustCompile(`[^-_. ]+[-_. ]*|[-_. ]+`)
	// meaningful matches a part of a name that can stand for it. A letter or a number alone cannot.
	meaningful = regexp.MustCompile(`^\pL[\pL\pN]{2}`)
)

func stem(file string) string {
	if name := extensions.ReplaceAllString(file, ""); name != "" {
		return name
	}
	return file
}

// namesOfPaths returns the words in which two files' names differ, as "workers0" of
// "resnet50-workers0.json". If they have one name, it takes the last folders that differ.
func namesOfPaths(pathA, pathB string) (a, b string) {
	partsA, partsB := strings.Split(filepath.ToSlash(filepath.Clean(pathA)), "/"), strings.Split(filepath.ToSlash(filepath.Clean(pathB)), "/")
	fileA, fileB := partsA[len(partsA)-1], partsB[len(partsB)-1]
	if a, b = stem(fileA), stem(fileB); a == b && fileA != fileB {
		return shortenApart(fileA, fileB)
	}
	if a == b {
		_, same := commonEnds(partsA, partsB)
		return shortenApart(strings.Join(partsA[max(0, len(partsA)-same-1):], "/"), strings.Join(partsB[max(0, len(partsB)-same-1):], "/"))
	}
	// A full stop after each makes the last words compare as the others do.
	wordsA, wordsB := nameWord.FindAllString(a+".", -1), nameWord.FindAllString(b+".", -1)
	front, back := commonEnds(wordsA, wordsB)
	middle := func(words []string) string {
		return strings.Trim(strings.Join(words[front:len(words)-back], ""), "-_. ")
	}
	if ownA, ownB := middle(wordsA), middle(wordsB); meaningful.MatchString(ownA) && meaningful.MatchString(ownB) && ownA != ownB {
		a, b = ownA, ownB
	}
	return shortenApart(a, b)
}

// commonEnds returns how many items two lists share at the front, and then at the back.
func commonEnds[T comparable](a, b []T) (front, back int) {
	shorter := min(len(a), len(b))
	for front < shorter && a[front] == b[front] {
		front++
	}
	for front+back < shorter && a[len(a)-1-back] == b[len(b)-1-back] {
		back++
	}
	return front, back
}

// maxNameLength is the most characters of a side's name, so that two leave room in a headline.
const maxNameLength = 36

// shortenApart cuts two names to maxNameLength, and keeps the place where they first differ.
func shortenApart(a, b string) (string, string) {
	differsAt, _ := commonEnds([]rune(a), []rune(b))
	shorten := func(name string) string {
		runes := []rune(name)
		if from := min(differsAt-maxNameLength/3, len(runes)-maxNameLength+1); len(runes) > maxNameLength && from > 1 {
			runes = slices.Concat([]rune("…"), runes[from:])
		}
		return clip(string(runes), maxNameLength)
	}
	return shorten(a), shorten(b)
}

// clip cuts text to a number of characters, the last of which is then an ellipsis.
func clip(text string, length int) string {
	if runes := []rune(text); len(runes) > length {
		return string(runes[:length-1]) + "…"
	}
	return text
}

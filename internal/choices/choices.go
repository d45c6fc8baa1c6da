// Package choices lets the command complete what package capture parses,
// without the lists becoming part of the public API.
package choices

// Runners maps each runner's name to its options, and each of those to its
// values, or to none if it takes a number or a path. Package capture sets it.
var Runners func() map[string]map[string][]string

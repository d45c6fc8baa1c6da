// Package remote captures and records on another machine, which it reaches through the user's own ssh.
//
// Only the measuring happens on the host. The bundles come home, and the analysis, the report and
// the gate then run as they do for a local capture. Three processes take part:
//
//   - On the user's machine, a [Host] starts `ssh HOST sh`. A short script there takes a copy
//     of tracegap unless it has one, and replaces itself by that.
//   - That copy is the agent. It stores the files that it is sent, starts a worker for each
//     run, and sends the bundles back. When a run ends or the connection does, it kills every
//     process that the worker left.
//   - The worker is the same program again, and calls package capture.
//
// No shell ever sees an argument or a path of the user's: they travel in messages, over ssh's
// standard input and output. The host never chooses where a local file goes.
//
// A program that uses the package must call [Serve] first thing in main.
package remote

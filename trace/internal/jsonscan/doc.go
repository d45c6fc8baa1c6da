// Package jsonscan streams a large JSON document that consists mostly of one array of
// similar objects, which it calls records.
//
// A [Schema] names the array and the keys that the caller wants. [Scan] validates the
// input and hands over one [Record] at a time, without allocating for it:
//
//	schema := &jsonscan.Schema{Array: "orders"}
//	schema.Values[0] = "customer"
//	doc, err := jsonscan.Scan(r, schema, nil, func(r *jsonscan.Record) error {
//		fmt.Println(r.String(0))
//		return nil
//	})
//
// It differs from a general JSON decoder in three ways:
//
//   - It is faster. It parses blocks of the input on several cores, and predicts each
//     record, or else each key, from the one before it. BenchmarkScan compares it with
//     package jsontext.
//   - Input that ends early is not an error. The [Document] says where it ended.
//   - It accepts the mistakes of programs that print their JSON by hand: a comma after
//     the last record, inf and nan, decimal commas, and bare quotes, backslashes or control
//     characters in strings.
package jsonscan

// Package kernelname turns the symbols of GPU kernels into names that people can read.
//
// [Identity] says which symbols are of the same kernel. [Shorten] gives each of a set of
// kernels the shortest name that says what it does, and tells it from the others.
package kernelname

import (
	"slices"
	"strings"

	"github.com/tracegap/tracegap/internal/lists"
)

// launchers are the endings of the templates that run whatever their arguments say, so
// that their own names say nothing of the work.
var launchers = []string{"elementwise_kernel", "elementwise_kernel_with_index", "reduce_kernel", "multi_tensor_apply_kernel",
	"Kernel2", "device_kernel", "kentry", "EigenMetaKernel"}

// plumbing are the words in such a template's arguments that say nothing of the work either.
var plumbing = strings.Fields(`array Array gpu_kernel_impl gpu_kernel_impl_nocast AUnaryFunctor BUnaryFunctor BinaryFunctor ReduceOp
	func_wrapper_t TensorListMetadata TensorListScalarListMetadata TensorEvaluator TensorAssignOp TensorMap Tensor MakePointer GpuDevice
	TensorCwiseBinaryOp TensorCwiseUnaryOp TensorCwiseNullaryOp scalar_left scalar_right`)

// scalars are the types and values that tell variants apart, but name no operation.
var scalars = strings.Fields(`true false unsigned signed int long short char bool float double void half Half BFloat16 complex`)

// Function returns the name of a kernel's function, which its variants share. For a generic
// launcher that includes the operation, as in "elementwise_kernel<MulFunctor>".
func Function(identity string) string { return parse(identity).brief() }

func (s signature) brief() string {
	if s.function != "Kernel" && !slices.ContainsFunc(launchers, func(end string) bool { return strings.HasSuffix(s.function, end) }) {
		return s.function
	}
	for _, argument := range s.arguments {
		for _, w := range word.FindAllString(plainArgument(argument), -1) {
			switch {
			case slices.Contains(plumbing, w), slices.Contains(scalars, w):
			case strings.HasPrefix(w, "cutlass"): // This is the kernel's whole name.
				return w
			default:
				return s.function + "<" + w + ">"
			}
		}
	}
	return s.function
}

// Shorten returns a name for each of some distinct identities. No two are the same.
func Shorten(identities []string) []string {
	const minNamesInPart = 1000
	names := slices.Concat(lists.InParts(identities, minNamesInPart, func(part []string) []string { return lists.Map(part, Function) })...)
	// Each round says more of the kernels whose names are still shared.
	for _, rename := range []func(alike []signature, names []string){byWords, byArguments, byScope} {
		groups := clashes(names)
		if len(groups) == 0 {
			return names
		}
		for _, group := range groups {
			if len(group) > maxVariants {
				continue
			}
			alike, longer := make([]signature, len(group)), make([]string, len(group))
			for k, i := range group {
				alike[k], longer[k] = parse(identities[i]), names[i]
				for j, argument := range alike[k].arguments {
					alike[k].arguments[j] = plainArgument(argument)
				}
			}
			rename(alike, longer)
			for k, i := range group {
				names[i] = longer[k]
			}
		}
	}
	for groups := clashes(names); len(groups) > 0; groups = clashes(names) {
		changed := false
		for _, i := range slices.Concat(groups...) {
			names[i], changed = identities[i], changed || names[i] != identities[i]
		}
		if !changed {
			break
		}
	}
	return names
}

// maxVariants is the most kernels of one name that are compared with each other, which
// takes quadratic time. More than that keep their whole names.
const maxVariants = 500

// clashes returns the indexes of each name that occurs more than once.
func clashes(names []string) (groups [][]int) {
	first, groupOf := make(map[string]int, len(names)), map[int]int{}
	for i, name := range names {
		j, seen := first[name]
		if !seen {
			first[name] = i
			continue
		}
		if _, ok := groupOf[j]; !ok {
			groupOf[j], groups = len(groups), append(groups, []int{j})
		}
		groups[groupOf[j]] = append(groups[groupOf[j]], i)
	}
	return groups
}

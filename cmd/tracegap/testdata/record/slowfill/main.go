// Slowfill links TensorFlow with cgo, as tfgo does. It allocates each input, and
// then takes its time over filling it.
package main

/*
#include <stdlib.h>
#include "tensorflow/c/c_api.h"
*/
import "C"

import (
	"flag"
	"log"
	"strconv"
	"strings"
	"time"
	"unsafe"
)

func main() {
	feed := flag.String("feed", "serving_default_x", "the input's operation")
	fetch := flag.String("fetch", "StatefulPartitionedCall", "the output's operation")
	shape := flag.String("shape", "1,8", "the input's shape")
	calls := flag.Int("calls", 60, "how many to make")
	fill := flag.Duration("fill", 20*time.Millisecond, "how long filling an input takes")
	pause := flag.Duration("pause", 0, "how long to do nothing before allocating it")
	flag.Parse()

	status, graph, tag := C.TF_NewStatus(), C.TF_NewGraph(), C.CString("serve")
	check := func() {
		if C.TF_GetCode(status) != C.TF_OK {
			log.Fatal(C.GoString(C.TF_Message(status)))
		}
	}
	session := C.TF_LoadSessionFromSavedModel(C.TF_NewSessionOptions(), nil, C.CString(flag.Arg(0)), &tag, 1, graph, nil, status)
	check()
	in := C.TF_Output{oper: C.TF_GraphOperationByName(graph, C.CString(*feed))}
	out := C.TF_Output{oper: C.TF_GraphOperationByName(graph, C.CString(*fetch))}

	var dims []C.int64_t
	size := 1
	for text := range strings.SplitSeq(*shape, ",") {
		n, _ := strconv.Atoi(text)
		dims, size = append(dims, C.int64_t(n)), size*n
	}
	for range *calls {
		time.Sleep(*pause)
		x := C.TF_AllocateTensor(C.TF_FLOAT, &dims[0], C.int(len(dims)), C.size_t(4*size))
		values := unsafe.Slice((*float32)(C.TF_TensorData(x)), size)
		for start := time.Now(); ; {
			for i := range values {
				values[i] = 0.5
			}
			if time.Since(start) >= *fill {
				break
			}
		}
		var y *C.TF_Tensor
		C.TF_SessionRun(session, nil, &in, &x, 1, &out, &y, 1, nil, 0, nil, status)
		check()
		C.TF_DeleteTensor(x)
		C.TF_DeleteTensor(y)
	}
}

"""Ask Holistic Trace Analysis where the time of a folder's trace goes."""

import sys

from hta.trace_analysis import TraceAnalysis

breakdown = TraceAnalysis(trace_dir=sys.argv[1]).get_temporal_breakdown(visualize=False)
if not breakdown["compute_time(us)"].sum() > 0:
    sys.exit("it found no kernels")

"""Ask Holistic Trace Analysis for its nearest answer to a ledger, of a folder's trace."""

import sys

from hta.trace_analysis import TraceAnalysis

breakdown = TraceAnalysis(trace_dir=sys.argv[1]).get_temporal_breakdown(visualize=False)
if not breakdown["compute_time(us)"].sum() > 0:
    sys.exit("it found no kernels")

-- Ends wrk's output with the fields of calls.Load. It adds nothing to a call.
function done(summary, latency)
  local errors = summary.errors
  io.write(string.format(
    '{"calls": %d, "failures": %d, "seconds": %f, "median_micros": %d}\n',
    summary.requests - errors.status, errors.status + errors.connect + errors.read + errors.write,
    summary.duration / 1e6, latency:percentile(50)))
end

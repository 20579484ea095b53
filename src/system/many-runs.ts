const MANY = 5

let isTuned = false

/**
 * Call as a process takes on runs. A fan-out is seconds of varied code that waits a lot. V8 would answer it by compiling
 * thousands of functions that never repay that, and by growing its young heap to tens of megabytes. This waits for one
 * because code that was cached under other flags is compiled afresh, which would slow every start.
 */
export function tuneForRuns(count: number): void {
  if (isTuned || count < MANY) return
  isTuned = true
  process
    .getBuiltinModule('node:v8')
    .setFlagsFromString(
      '--semi-space-growth-factor=1 --invocation-count-for-maglev=5000 --invocation-count-for-turbofan=40000',
    )
}

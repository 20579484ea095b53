import { beforeEach, TestRunner } from 'vitest'
import { needs } from './needs'

/** Skips the running test on a system that lacks one of these `needs`. Outside a test, it skips all in the file. */
export function skipWithout(...names) {
  const unknown = names.find((name) => !(name in needs))
  if (unknown) throw new Error(`There is no need called ${unknown}.`)
  const lacking = names.filter((name) => !needs[name])
  if (lacking.length === 0) return
  const skip = (context) => context.skip(`needs ${lacking.join(' and ')}`)
  const running = TestRunner.getCurrentTest()
  if (running) skip(running.context)
  else beforeEach(({ task }) => skip(task.context))
}

import type { Client } from '../../protocol/api'
import type { Parts } from '../runtime/runtime'

const DAY_MS = 86_400_000

/** Work for when the engine is idle: bringing the search index up to date, and pruning, if the person turned that on. */
export async function doHousekeeping(
  { store, config, drivers }: Parts<'store' | 'config' | 'drivers'>,
  call: Client['call'],
): Promise<void> {
  if (drivers.busy) return
  await store.search.catchUp()
  const { keepDays } = config.settings().history
  if (!keepDays) return
  const cutOff = Date.now() - keepDays * DAY_MS
  for (const run of store.conversations.restingSince(cutOff)) {
    // The person may have gone back to it while earlier ones were deleted.
    if (!store.conversations.restingSince(cutOff, run).length) continue
    // One with unapplied work in a worktree refuses, and so stays.
    await call('delete', { run }).catch(() => {})
  }
}

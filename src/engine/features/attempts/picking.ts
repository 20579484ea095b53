import { type Picking, passes } from '../../../protocol/attempts'
import { type RunKey, runKey } from '../../../protocol/ids'
import type { PickRun, Run } from '../../../protocol/runs'
import type { Records, Tx } from '../../store/store'

export function updatePicking(tx: Tx, key: RunKey, patch: Partial<Picking>): void {
  tx.runs.update(key, { picking: { ...tx.runs.ofKind('pick', key).picking, ...patch } })
}

/** Those of its attempts that can be picked, in launch order. */
export function passing(store: Records, pick: Run): Run[] {
  return store.runs.attemptsOf(pick).filter(passes)
}

export function judgeOf(store: Records, { tree, picking }: PickRun): Run | undefined {
  return picking.judge ? store.runs.get(runKey(tree, picking.judge)) : undefined
}

/** The runs with all below them, parents first. */
export function withDescendants(store: Records, runs: Run[]): Run[] {
  return runs.flatMap((run) => [run, ...store.runs.descendants(run.key)])
}

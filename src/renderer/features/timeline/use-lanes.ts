import { useMemo } from 'react'
import { type RunKey, treeOf } from '../../../protocol/ids'
import { isLive } from '../../../protocol/runs'
import { useQuery } from '../../client/use-query'
import { useTree } from '../../state/tree'
import { useNow } from '../runs/elapsed'
import type { RunLane } from './lane-row'
import { isWork, lengthOf, timeScale } from './time-scale'

const THROTTLE_MS = 500

/** A conversation's lanes on one scale. A live run's bar grows by the second, since a stuck run announces no change. */
export function useLanes(conversation: RunKey) {
  const { data, error } = useQuery(
    'timeline',
    { run: conversation },
    ({ trees }) => trees.includes(treeOf(conversation)),
    {
      throttleMs: THROTTLE_MS,
    },
  )
  const runs = useTree((tree) => data?.map(({ run }) => tree.runs.get(run)) ?? [])
  const now = useNow(runs.some((run) => run && isLive(run)))

  return useMemo(() => {
    const lanes = (data ?? []).flatMap((lane, index): RunLane[] => {
      const run = runs[index]
      // A workflow only waits for its steps, which have lanes of their own.
      if (!run || run.kind === 'workflow') return []
      const last = lane.spans.at(-1)
      const spans = last && isLive(run) ? lane.spans.with(-1, { ...last, to: Math.max(last.to, now) }) : lane.spans
      return [{ run, spans, worked: lengthOf(spans.filter(isWork)) }]
    })
    return { lanes, scale: timeScale(lanes.flatMap(({ spans }) => spans)), error }
  }, [data, error, runs, now])
}

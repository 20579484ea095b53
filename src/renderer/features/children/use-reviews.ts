import { useEffect, useRef, useState } from 'react'
import type { RunKey } from '../../../protocol/ids'
import type { Run } from '../../../protocol/runs'
import { engine } from '../../client/client'
import { showFailure } from '../../ui/toast'
import { asReview, type Review } from './results'

/** The latest reviews of those runs that returned one. Each report is read once. */
export function useReviews(runs: Run[]): Map<RunKey, Review | undefined> {
  const [reviews, setReviews] = useState(new Map<RunKey, Review | undefined>())
  const read = useRef(new Map<RunKey, number | null>())
  useEffect(() => {
    for (const { key, status, profile, endedAt } of runs) {
      if (status !== 'completed' || !profile.outputSchema || read.current.get(key) === endedAt) continue
      read.current.set(key, endedAt)
      engine
        .call('reports', { run: key })
        .then(
          (reports) => setReviews((known) => new Map(known).set(key, asReview(reports.at(-1)?.result))),
          showFailure,
        )
    }
  }, [runs])
  return reviews
}

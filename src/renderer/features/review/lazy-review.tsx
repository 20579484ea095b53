import { type ComponentType, useEffect, useState } from 'react'
import type { RunKey } from '../../../protocol/ids'
import { showFailure } from '../../ui/toast'

export const loadReview = () => import('./review')

/** Not `lazy`: React holds back what replaces a fallback for 300 ms. */
export function LazyReview({ conversation }: { conversation: RunKey }) {
  const [loaded, setLoaded] = useState<{ Review: ComponentType<{ conversation: RunKey }> }>()
  useEffect(() => void loadReview().then(setLoaded, showFailure), [])
  return loaded && <loaded.Review conversation={conversation} />
}

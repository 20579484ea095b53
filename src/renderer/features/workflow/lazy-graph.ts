import { lazy } from 'react'

export const Graph = lazy(() => import('./graph'))

import { onDemand } from '../../ui/on-demand'

export const loadReview = async () => (await import('./review')).Review

export const LazyReview = onDemand(loadReview)
